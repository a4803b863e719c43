/* The runtime's entries for per-thread default streams. */
#include "standin/twins.h"

__thread bool call_is_per_thread;

TWIN(cudaMemcpy, _ptds)
TWIN(cudaMemset, _ptds)

TWIN(__cudaLaunchKernel, _ptsz)
TWIN(cudaMemcpyAsync, _ptsz)
TWIN(cudaMemsetAsync, _ptsz)
TWIN(cudaStreamSynchronize, _ptsz)
TWIN(cudaStreamWaitEvent, _ptsz)
TWIN(cudaEventRecord, _ptsz)
