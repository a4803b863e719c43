/* A filter that each site's shape decides. */
#include <warpbee/probe.h>

__u64 wide_bytes;

SEC("gpu/mem/*")
int count_wide_writes(struct wbee_site_context *site)
{
    if (site->space == WBEE_SHARED && site->access == WBEE_WRITE && site->size == 16)
        __sync_fetch_and_add(&wide_bytes, site->size);
    return 0;
}
