#include <warpbee/probe.h>

#include "../ledger.h"

WBEE_KERNEL_ARRAY(ledgers, struct ledger, 32);

__u64 bulk_copies, unknown;

SEC("gpu/mem/*")
int enter_access(struct wbee_site_context *site)
{
    wbee_kernel_id kernel = site->kernel_id;
    struct ledger *ledger = bpf_map_lookup_elem(&ledgers, &kernel);
    __u64 space = site->space, access = site->access;
    __u64 low = site->value, high = (__u64)site->words[3] << 32 | site->words[2];

    if (site->site_class == WBEE_CLASS_BULK) {
        __sync_fetch_and_add(&bulk_copies, 1);
        return 0;
    }
    if (!ledger || space >= LEDGER_SPACES || access >= LEDGER_ACCESSES) {
        __sync_fetch_and_add(&unknown, 1);
        return 0;
    }
    struct sums *sums = &ledger->of[space][access];

    __sync_fetch_and_add(&sums->lanes, 1);
    __sync_fetch_and_add(&sums->bytes, site->size);
    __sync_fetch_and_add(&sums->addresses, LEDGER_MIX(site->address));
    __sync_fetch_and_add(&sums->values, LEDGER_MIX(low) + 3 * LEDGER_MIX(high));
    return 0;
}
