/* Sums what the scenario "memory" does, by section and by uprobe. */
#include <warpbee/probe.h>

__u64 device_bytes, pinned_bytes, freed, to_device, to_host, within_device, waits;
__u64 malloc_bytes, malloc_address, malloc_failures, free_address, memcpy_bytes, memcpy_async_bytes;

SEC("host/alloc")
int at_alloc(struct wbee_host_context *call)
{
    if (call->kind == WBEE_ALLOC_FREE)
        freed += call->address;
    else
        *(call->kind == WBEE_ALLOC_PINNED ? &pinned_bytes : &device_bytes) += call->bytes;
    return 0;
}

SEC("host/memcpy")
int at_copy(struct wbee_host_context *call)
{
    to_device += call->kind == WBEE_COPY_HOST_TO_DEVICE ? call->bytes : 0;
    to_host += call->kind == WBEE_COPY_DEVICE_TO_HOST ? call->bytes : 0;
    within_device += call->kind == WBEE_COPY_DEVICE_TO_DEVICE ? call->bytes : 0;
    return 0;
}

SEC("host/sync")
int at_sync(struct wbee_host_context *call)
{
    waits += (call->duration_ns > 0) << 8 * call->kind;
    return 0;
}

SEC("uretprobe/libcudart.so:cudaMalloc")
int after_malloc(struct wbee_registers *regs)
{
    if (regs->ax) {
        malloc_failures++;
        return 0;
    }
    malloc_bytes += regs->si;
    return bpf_probe_read_user(&malloc_address, sizeof malloc_address, (void *)regs->di);
}

SEC("uprobe/libcudart.so:cudaFree")
int at_free(struct wbee_registers *regs)
{
    free_address += regs->di;
    return 0;
}

SEC("uprobe/libcudart.so:cudaMemcpy")
int at_memcpy(struct wbee_registers *regs)
{
    memcpy_bytes += regs->dx;
    return 0;
}

SEC("uprobe/libcudart.so:cudaMemcpyAsync")
int at_memcpy_async(struct wbee_registers *regs)
{
    memcpy_async_bytes += regs->dx;
    return 0;
}
