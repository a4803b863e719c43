#include <warpbee/probe.h>

#include "../operands.h"

__u64 block_accesses, device_accesses, system_accesses;
__u64 bulk_bytes, bulk_addresses, tensor_copies, tensor_digests;

SEC("gpu/mem/*")
int count_scopes(struct wbee_site_context *site)
{
    if (site->space != WBEE_GLOBAL)
        return 0;
    __sync_fetch_and_add(&block_accesses, site->scope == WBEE_BLOCK_SCOPE);
    __sync_fetch_and_add(&device_accesses, site->scope == WBEE_DEVICE_SCOPE);
    __sync_fetch_and_add(&system_accesses, site->scope == WBEE_SYSTEM_SCOPE);
    return 0;
}

SEC("gpu/insn/bulk/*")
int add_up_copies(struct wbee_site_context *site)
{
    __sync_fetch_and_add(&bulk_bytes, site->size);
    __sync_fetch_and_add(&bulk_addresses, LEDGER_MIX(site->address));
    if (!site->tensor_rank)
        return 0;
    __sync_fetch_and_add(&tensor_copies, 1);
    __sync_fetch_and_add(&tensor_digests,
                         tensor_copy_digest(site->tensor_map, site->coordinates, site->tensor_rank,
                                            site->tensor_offsets));
    return 0;
}
