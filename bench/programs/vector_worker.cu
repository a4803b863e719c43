/* Answers "ELEMENTS LAUNCHES REPLAYS" with the microseconds that one vector add takes: the median
 * over the replays of a graph of that many launches, which hides the cost of launching. */
#include "worker.cuh"

enum { MAX_ELEMENTS = 1 << 26, BLOCK = 256 };

__global__ void vector_add(const float *left, const float *right, float *sum, int count)
{
    add_one_element(left, right, sum, count);
}

static std::vector<float> time_replays(cudaGraph_t graph, int replays, cudaStream_t stream)
{
    std::vector<float> milliseconds(replays);
    cudaGraphExec_t executable;
    cudaEvent_t start, end;

    check(cudaGraphInstantiate(&executable, graph));
    check(cudaGraphUpload(executable, stream));
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    for (float &time : milliseconds) {
        check(cudaEventRecord(start, stream));
        check(cudaGraphLaunch(executable, stream));
        check(cudaEventRecord(end, stream));
        check(cudaStreamSynchronize(stream));
        check(cudaEventElapsedTime(&time, start, end));
    }
    check(cudaEventDestroy(start));
    check(cudaEventDestroy(end));
    check(cudaGraphExecDestroy(executable));
    return milliseconds;
}

static void answer(float *vectors, int count, int launches, int replays, cudaStream_t stream)
{
    int blocks = (count + BLOCK - 1) / BLOCK;
    float *sum = vectors + 2ll * count;
    cudaGraph_t graph;

    check(cudaMemsetAsync(vectors, FILL_BYTE, 3 * sizeof(float) * count, stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < launches; i++)
        vector_add<<<blocks, BLOCK, 0, stream>>>(vectors, vectors + count, sum, count);
    check(cudaStreamEndCapture(stream, &graph));
    std::vector<float> times = time_replays(graph, replays, stream);

    check(cudaGraphDestroy(graph));
    check_last_sums(vectors, sum, count);
    for (float &time : times)
        time *= 1e3f / launches;
    answer_times(times, 1ll * blocks * BLOCK * launches * replays);
}

int main()
{
    cudaStream_t stream;
    float *vectors;
    int count, launches, replays;

    check(cudaMalloc(&vectors, 3 * sizeof(float) * MAX_ELEMENTS));
    check(cudaStreamCreate(&stream));
    answer_ready();
    while (scanf("%d %d %d", &count, &launches, &replays) == 3) {
        if (count < 1 || count > MAX_ELEMENTS || launches < 1 || replays < 1)
            fail("a number is out of range");
        answer(vectors, count, launches, replays, stream);
    }
}
