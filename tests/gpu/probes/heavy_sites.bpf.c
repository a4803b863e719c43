/* Heavy work before every memory access. */
#include "../heavy_work.h"

__u64 heavy_accesses;

SEC("gpu/mem/*")
int work_at_access(void)
{
    work();
    __sync_fetch_and_add(&heavy_accesses, 1);
    return 0;
}
