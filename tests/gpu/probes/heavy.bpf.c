/* Counts like the `count` tool, after heavy work. */
#include "../heavy_work.h"

__u64 entered, left;

SEC("gpu/entry/*")
int heavy_entry(void)
{
    work();
    __sync_fetch_and_add(&entered, 1);
    return 0;
}

SEC("gpu/exit/*")
int heavy_exit(void)
{
    work();
    __sync_fetch_and_add(&left, 1);
    return 0;
}
