/* A probe for each way to send, in the kernel of its name, with a ring of RING_BYTES to itself.
 * The kernels take the number of events a thread, the first thread and the first sequence number.
 */
#pragma once

#include <warpbee/probe.h>

#include "numbered.h"

#ifndef FIXED_BYTES
#define FIXED_BYTES RING_BYTES
#endif

enum { MAX_EVENTS = 64, FIXED_SIZE = 16, ODD_SIZE = 21, RESERVED_SIZE = 24 };

#define BYTE_RING(name, bytes)              \
    struct {                                \
        __uint(type, BPF_MAP_TYPE_RINGBUF); \
        __uint(max_entries, bytes);         \
    } name SEC(".maps")

BYTE_RING(fixed_ring, FIXED_BYTES);
BYTE_RING(mixed_ring, RING_BYTES);
BYTE_RING(reserved_ring, RING_BYTES);
BYTE_RING(discarding_ring, RING_BYTES);

struct {
    __uint(type, 1527);
    __uint(max_entries, RING_BYTES / 32 / 1024 + 1);
    __type(key, __u32);
    __type(value, struct numbered);
} odd_ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct tally);
} tally SEC(".maps");

#define INLINE static inline __attribute__((always_inline))

INLINE void fill(struct numbered *event, __u32 thread, __u32 sequence, __u32 size, __u32 room)
{
    event->thread = thread;
    event->sequence = sequence;
#pragma unroll
    for (__u32 i = 0; NUMBERED_HEAD_BYTES + 8 * i < room; i++)
        event->words[i] = numbered_word(thread, sequence, size, i);
}

INLINE void note(struct tally *mine, int refused)
{
    mine->sent++;
    mine->refused += refused;
}

#define SENDER(name)                                                                       \
    INLINE void name##_once(__u32 thread, __u32 sequence, struct tally *mine);             \
    SEC("gpu/entry/" #name "*")                                                            \
    int name(void)                                                                         \
    {                                                                                      \
        __u64 block, size, inside, y, z;                                                   \
        __u32 count = bpf_get_kernel_arg(0, 0), first = bpf_get_kernel_arg(2, 0), key = 0; \
        struct tally mine = {0, 0}, *all = bpf_map_lookup_elem(&tally, &key);              \
                                                                                           \
        bpf_get_block_idx(&block, &y, &z);                                                 \
        bpf_get_block_dim(&size, &y, &z);                                                  \
        bpf_get_thread_idx(&inside, &y, &z);                                               \
        __u32 thread = bpf_get_kernel_arg(1, 0) + block * size + inside;                   \
        _Pragma("nounroll") for (__u32 i = 0; i < MAX_EVENTS && i < count; i++)            \
            name##_once(thread, first + i, &mine);                                         \
        if (all) {                                                                         \
            __sync_fetch_and_add(&all->sent, mine.sent);                                   \
            __sync_fetch_and_add(&all->refused, mine.refused);                             \
        }                                                                                  \
        return 0;                                                                          \
    }                                                                                      \
    INLINE void name##_once(__u32 thread, __u32 sequence, struct tally *mine)

SENDER(fixed)
{
    struct numbered event;

    fill(&event, thread, sequence, FIXED_SIZE, FIXED_SIZE);
    note(mine, bpf_ringbuf_output(&fixed_ring, &event, FIXED_SIZE, 0) < 0);
}

SENDER(odd)
{
    struct numbered event;

    fill(&event, thread, sequence, ODD_SIZE, ODD_SIZE);
    note(mine, bpf_perf_event_output(0, &odd_ring, 0, &event, ODD_SIZE) < 0);
}

/* Sizes differ from lane to lane, and some lanes send nothing. */
SENDER(mixed)
{
    struct numbered event;
    __u32 noise = numbered_word(thread, sequence, 0, 0) >> 40;
    __u32 size = NUMBERED_HEAD_BYTES + 1 + (noise & 63);

    fill(&event, thread, sequence, size, sizeof event);
    if (noise & 0x300)
        note(mine, bpf_ringbuf_output(&mixed_ring, &event, size, 0) < 0);
}

/* The lanes reserve together and submit apart. */
SENDER(reserved)
{
    struct numbered *event = bpf_ringbuf_reserve(&reserved_ring, RESERVED_SIZE, 0);

    note(mine, !event);
    if (!event)
        return;
    if ((thread + sequence) % 3) {
        fill(event, thread, sequence, RESERVED_SIZE, RESERVED_SIZE);
        bpf_ringbuf_submit(event, 0);
        asm volatile("");
        return;
    }
    fill(event, thread, sequence, RESERVED_SIZE, RESERVED_SIZE);
    bpf_gpu_membar();
    bpf_ringbuf_submit(event, 0);
}

/* Holds two records at once, and discards the later or both. */
SENDER(discarding)
{
    struct numbered *event = bpf_ringbuf_reserve(&discarding_ring, 40, 0);

    if (!event) {
        note(mine, 1);
        return;
    }
    void *spare = bpf_ringbuf_reserve(&discarding_ring, 4, 0);
    if (spare)
        bpf_ringbuf_discard(spare, 0);
    else
        note(mine, 1);
    if ((thread ^ sequence) % 5) {
        fill(event, thread, sequence, 40, 40);
        bpf_ringbuf_submit(event, 0);
        note(mine, 0);
    } else {
        bpf_ringbuf_discard(event, 0);
    }
}
