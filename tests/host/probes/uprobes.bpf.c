/* Prints what uprobes find in their registers. */
#include <warpbee/probe.h>

SEC("uprobe/a.out:_Z16cudaLaunchKernelIcE9cudaErrorPKT_4dim3S4_PPvmP11CUstream_st")
int at_launch(struct wbee_registers *regs)
{
    __u64 stream, cells, *first;

    bpf_probe_read_user(&stream, 8, (void *)(regs->sp + 16));
    bpf_probe_read_user(&first, 8, (void *)regs->r9);
    bpf_probe_read_user(&cells, 8, first);
    bpf_printk("launch %llx %llx %llx %llx %llu %llu id %llu", regs->si, regs->dx, regs->cx,
               regs->r8, cells, stream, bpf_get_kernel_id());
    return 0;
}

SEC("uprobe/libcudart.so:cudaMemcpy")
int at_copy(struct wbee_registers *regs)
{
    bpf_printk("copy %llu %llu %llu %llu", regs->di, regs->si, regs->dx, regs->cx);
    return 0;
}

SEC("uretprobe/libcuda.so.1:cuMemAlloc_v2")
int after_alloc(struct wbee_registers *regs)
{
    __u64 address = 0;

    if (!regs->ax)
        bpf_probe_read_user(&address, 8, (void *)regs->di);
    bpf_printk("alloc %llu %llu %llu", regs->si, regs->ax, address);
    return 0;
}

SEC("uprobe/libcudart.so:cudaFree")
int at_free(struct wbee_registers *regs)
{
    bpf_printk("free %llu", regs->di);
    return 0;
}
