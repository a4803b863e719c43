/* Prints each block as it starts, and the totals at Ctrl-C.
 *
 *   warpbee load build/gpu/blocks
 *   warpbee start build/gpu/vector_add    # in another terminal
 */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "blocks.h"
#include "blocks.skel.h"

typedef int ring_poller(int fd, void *context, void (*take)(const void *, uint64_t, void *));

static volatile sig_atomic_t is_stopping;

static void stop(int signal_number)
{
    is_stopping = signal_number;
}

static void print_start(const void *data, uint64_t size, void *context)
{
    const struct block_start *start = data;

    (void)context;
    if (size == sizeof *start)
        printf("block %u started on SM %u at %llu ns\n", start->block, start->sm, start->time_ns);
}

static void print_totals(const struct blocks_bpf *probe)
{
    __u64 threads, total = 0;
    unsigned used = 0;

    for (__u32 sm = 0; sm < MAX_SMS; sm++) {
        if (!bpf_map_lookup_elem(bpf_map__fd(probe->maps.threads_by_sm), &sm, &threads) &&
            threads) {
            total += threads;
            used++;
        }
    }
    printf("%llu threads started on %u SMs, and %llu ended\n", total, used,
           probe->bss->threads_ended);
}

int main(void)
{
    ring_poller *poll_ring = dlsym(RTLD_DEFAULT, "bpftime_syscall_server__poll_gpu_ringbuf_map");

    if (!poll_ring) {
        fputs("blocks: run it under warpbee load\n", stderr);
        return 1;
    }
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    struct blocks_bpf *probe = blocks_bpf__open_and_load();
    int failed = !probe || blocks_bpf__attach(probe);

    for (bool is_last = false; !failed && !is_last; usleep(10000)) {
        is_last = is_stopping;
        failed = poll_ring(bpf_map__fd(probe->maps.starts), NULL, print_start);
        fflush(stdout);
    }
    if (!failed)
        print_totals(probe);
    blocks_bpf__destroy(probe);
    return failed != 0;
}
