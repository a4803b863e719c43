/* A probe as large as heavy_sites.bpf.c, for programs with billions of accesses. Its registers are
 * saved and restored at each one, and the timer picks one in 16 for the work itself. */
#include "../heavy_work.h"

enum { TIMER_STEP_NS = 32, PERIOD = 16 };

__u64 heavy_accesses;

SEC("gpu/mem/*")
int work_at_times(void)
{
    if (bpf_get_globaltimer() / TIMER_STEP_NS % PERIOD == 0)
        work();
    __sync_fetch_and_add(&heavy_accesses, 1);
    return 0;
}
