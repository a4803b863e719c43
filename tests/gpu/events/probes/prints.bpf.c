#include <warpbee/probe.h>

static __u64 thread_number(void)
{
    __u64 block, size, inside, y, z;

    bpf_get_block_idx(&block, &y, &z);
    bpf_get_block_dim(&size, &y, &z);
    bpf_get_thread_idx(&inside, &y, &z);
    return block * size + inside;
}

SEC("gpu/entry/fixed")
int enter(void)
{
    long n = (long)thread_number();
    char tag[] = {'t', (char)('0' + (__u32)n % 10), 0};

    if (!n)
        bpf_puts("a word from puts");
    bpf_printk("thread %d enters, %s, %s, 0x%04x", n, n & 1 ? "odd" : "even", tag, n);
    bpf_printk("thread %d has %ld %d %d %d %d %d %d %d %d %d %d", n, -n, 0, n, 2 * n, 3 * n, 4 * n,
               5 * n, 6 * n, 7 * n, 8 * n, 9 * n);
    return 0;
}

SEC("gpu/exit/fixed")
int leave(void)
{
    bpf_printk("thread %d leaves", thread_number());
    return 0;
}
