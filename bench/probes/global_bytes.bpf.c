/* Adds up the bytes of every access to global memory. */
#include <warpbee/probe.h>

__u64 bytes;

SEC("gpu/mem/*")
int count_bytes(struct wbee_site_context *site)
{
    if (site->space == WBEE_GLOBAL)
        __sync_fetch_and_add(&bytes, site->size);
    return 0;
}
