/* Counts the global accesses of each site. */
#include <warpbee/probe.h>

WBEE_SITE_ARRAY(visits, __u64, 4096);

SEC("gpu/mem/*")
int count_by_site(struct wbee_site_context *site)
{
    wbee_site_id id = site->site_id;

    if (site->space != WBEE_GLOBAL)
        return 0;
    __u64 *count = bpf_map_lookup_elem(&visits, &id);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}
