/* Reads the address, size, space and value of every memory access. */
#include <warpbee/probe.h>

__u64 accesses, bytes, noise;

SEC("gpu/mem/*")
int count_access(struct wbee_site_context *site)
{
    __sync_fetch_and_add(&accesses, 1);
    __sync_fetch_and_add(&bytes, site->size);
    if ((site->address ^ site->value ^ site->words[3] ^ site->space) == 0x5eed5eed5eed5eed)
        __sync_fetch_and_add(&noise, 1);
    return 0;
}
