#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "buffer/gpu.h"
#include "file_ring/perf/perf.h"

enum { WRITE_ROUNDS = 3 };

enum method { BY_RING, BY_LOOP, BY_THREADS, METHODS };

struct run {
    struct perf_options options;
    struct load load;
    struct wbee_file_ring *ring;
    const struct path *path;
    struct error error;
};

static double gigabytes_a_second(const struct load *load, enum job job, uint64_t ns)
{
    uint64_t bytes[] = {[JOB_READ] = load->size,
                        [JOB_SMALL_READS] = load->small_count * SMALL_BYTES,
                        [JOB_WRITE] = load->write_size};

    return (double)bytes[job] / (double)max_u64(ns, 1);
}

static int time_once(struct run *run, enum method method, enum job job, double *rate)
{
    int status = job == JOB_WRITE ? load_clear_target(&run->load, &run->error) : 0;
    uint64_t ns = 0;

    if (status)
        return status;
    if (method == BY_RING)
        status = time_ring(&run->load, run->ring, run->path, job, &ns, &run->error);
    else if (method == BY_LOOP)
        status = time_loop(&run->load, job, &ns, &run->error);
    else
        status = time_threads(&run->load, &ns, &run->error);
    *rate = gigabytes_a_second(&run->load, job, ns);
    return status;
}

static int compare_rates(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

/* The first `count` methods take turns, and each gets its median. */
static int time_in_turns(struct run *run, unsigned count, enum job job, double *medians)
{
    uint64_t rounds = min_u64(run->options.rounds, job == JOB_WRITE ? WRITE_ROUNDS : MAX_ROUNDS);
    double rates[METHODS][MAX_ROUNDS];

    for (unsigned round = 0; round < rounds; round++) {
        for (unsigned method = 0; method < count; method++) {
            int status = time_once(run, method, job, &rates[method][round]);

            if (status)
                return status;
        }
    }
    for (unsigned method = 0; method < count; method++) {
        qsort(rates[method], rounds, sizeof(double), compare_rates);
        medians[method] = rates[method][rounds / 2];
    }
    return 0;
}

/* The ring's first run of a job starts from wrong bytes, and is checked. */
static int measure(struct run *run, unsigned count, enum job job, double *first, double *medians)
{
    int (*const checks[])(struct load *, struct error *) = {[JOB_READ] = load_check_buffer,
                                                            [JOB_SMALL_READS] = load_check_small,
                                                            [JOB_WRITE] = load_check_target};
    int status = job == JOB_READ ? load_clear_buffer(&run->load, &run->error) : 0;

    if (status || (status = time_once(run, BY_RING, job, first)) ||
        (status = checks[job](&run->load, &run->error)))
        return status;
    return time_in_turns(run, count, job, medians);
}

static int open_ring(struct run *run, const struct path *path, uint32_t threads, uint32_t chunk)
{
    struct wbee_file_ring_options options = {.size = sizeof options,
                                             .threads = threads,
                                             .chunk_bytes = chunk,
                                             .engine = path->engine,
                                             .cufile = path->cufile};

    wbee_file_ring_destroy(run->ring);
    run->ring = NULL;
    run->path = path;
    /* Else the first direct read would wait for the write-back. */
    if (path->flags & WBEE_FILE_DIRECT)
        fdatasync(run->load.source);
    return library_status(wbee_file_ring_create(&options, &run->ring), &run->error);
}

static struct wbee_file_ring_info ring_info(const struct run *run)
{
    struct wbee_file_ring_info info = {.size = sizeof info};

    wbee_file_ring_get_info(run->ring, &info);
    return info;
}

static void print_paths(const struct wbee_file_ring_info *info)
{
    static const char *const names[] = {"threads", "uring", "cufile", "staged", "direct"};

    for (size_t bit = 0; bit < ARRAY_COUNT(names); bit++)
        if (info->paths >> bit & 1)
            printf(" %s", names[bit]);
    if (info->engine_note[0])
        printf(" (%s)", info->engine_note);
    if (info->cufile_note[0] && info->paths & WBEE_FILE_PATH_DIRECT)
        printf(" (%s)", info->cufile_note);
    putchar('\n');
}

static int sweep_one(struct run *run, const struct path *path, uint32_t threads, uint32_t chunk)
{
    double first, read, small;

    if (open_ring(run, path, threads, chunk)) {
        printf("%-13s left out: %s\n", path->name, run->error.text);
        return 0;
    }
    int status = measure(run, 1, JOB_READ, &first, &read);
    if (status || (status = measure(run, 1, JOB_SMALL_READS, &(double){0}, &small)))
        return status;
    struct wbee_file_ring_info info = ring_info(run);
    printf("%-13s %7u %7uK %7.2f %7.2f %7.2f ", path->name, info.threads, info.chunk_bytes >> 10,
           first, read, small);
    print_paths(&info);
    return 0;
}

static int sweep(struct run *run)
{
    const struct perf_options *options = &run->options;
    int status = 0;

    printf("%-13s %7s %8s %7s %7s %7s  %s\n", "GB/s by path", "threads", "chunk", "first", "read",
           "64 KiB", "took");
    for (size_t p = 0; p < options->paths.count; p++)
        for (size_t t = 0; t < options->threads.count; t++)
            for (size_t c = 0; c < options->chunks.count && !status; c++)
                status = sweep_one(run, &paths[options->paths.values[p]],
                                   options->threads.values[t], options->chunks.values[c]);
    return status;
}

static void print_row(const char *name, double rate, double ring_rate)
{
    printf("%-36s %8.2f GB/s", name, rate);
    if (ring_rate > 0)
        printf("   ring %.2fx", ring_rate / rate);
    putchar('\n');
}

static int compare(struct run *run)
{
    double first, reads[METHODS], writes[METHODS], smalls[METHODS];
    int status = open_ring(run, &paths[0], 0, 0);

    /* The writes need the whole file in the buffer, which the small reads then spoil. */
    if (status || (status = measure(run, METHODS, JOB_READ, &first, reads)) ||
        (status = measure(run, BY_LOOP + 1, JOB_WRITE, &(double){0}, writes)) ||
        (status = measure(run, BY_LOOP + 1, JOB_SMALL_READS, &(double){0}, smalls)))
        return status;
    print_row("read: loop of pread and copy", reads[BY_LOOP], reads[BY_RING]);
    print_row("read: 16 threads", reads[BY_THREADS], reads[BY_RING]);
    print_row("read: ring, first use", first, 0);
    print_row("read: ring", reads[BY_RING], 0);
    print_row("write: loop of copy and pwrite", writes[BY_LOOP], writes[BY_RING]);
    print_row("write: ring", writes[BY_RING], 0);
    print_row("64 KiB: loop of pread and copy", smalls[BY_LOOP], smalls[BY_RING]);
    print_row("64 KiB: ring", smalls[BY_RING], 0);

    struct wbee_file_ring_info info = ring_info(run);
    printf("ring: %u threads, chunks of %u KiB, %" PRIu64 " MiB of staging; took", info.threads,
           info.chunk_bytes >> 10, round_up(info.staging_bytes, MIB) / MIB);
    print_paths(&info);
    printf("the bytes are right\nread %.2f GB/s\n", reads[BY_RING]);
    return 0;
}

static int run_all(struct run *run)
{
    const struct load *load = &run->load;
    struct gpu_visit visit;
    int device = load->device, status;

    printf("%" PRIu64 " MiB from the page cache to ", load->size / MIB);
    if (device >= 0)
        printf("GPU %d\n", device);
    else
        printf("host memory, not a GPU: %s\n",
               run->options.is_on_host ? "--host" : wbee_buffer_fallback_reason(load->buffer));
    if (device >= 0 && (status = gpu_enter(device, &visit, &run->error)))
        return status;
    status = run->options.sweeps ? sweep(run) : 0;
    if (!status)
        status = compare(run);
    if (device >= 0)
        gpu_leave(&visit);
    return status;
}

int main(int argc, char **argv)
{
    struct run run = {0};

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (perf_parse(argc, argv, &run.options, &run.error)) {
        fprintf(stderr, "ring_perf: %s\n", run.error.text);
        return 2;
    }
    if (run.options.wants_help) {
        perf_print_usage();
        return 0;
    }
    int status = load_open(&run.load, &run.options, &run.error);
    if (status || (status = run_all(&run)))
        fprintf(stderr, "ring_perf: %s\n", run.error.text);
    wbee_file_ring_destroy(run.ring);
    load_close(&run.load);
    return status != 0;
}
