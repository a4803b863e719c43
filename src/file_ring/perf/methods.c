/* The ways to do a job: a plain loop, a pool of threads, and a ring. */
#include <pthread.h>
#include <string.h>

#include "base/util.h"
#include "buffer/nvidia.h"
#include "driver/clock.h"
#include "file_ring/perf/perf.h"

enum { SMALL_DEPTH = 256 };

static uint8_t *place(const struct load *load, uint64_t offset)
{
    return (uint8_t *)wbee_buffer_address(load->buffer) + offset;
}

/* The driver's calls behind cudaMemcpy. */
static int copy_block(struct load *load, uint64_t at, size_t size, bool to_buffer,
                      struct error *error)
{
    uint8_t *there = place(load, at);

    if (load->device < 0) {
        memcpy(to_buffer ? there : load->block, to_buffer ? load->block : there, size);
        return 0;
    }
    return nvidia_check(to_buffer
                            ? nvidia.driver.copy_to_device((uintptr_t)there, load->block, size)
                            : nvidia.driver.copy_to_host(load->block, (uintptr_t)there, size),
                        "copy a block", error);
}

int time_loop(struct load *load, enum job job, uint64_t *ns, struct error *error)
{
    bool is_small = job == JOB_SMALL_READS;
    size_t step = is_small ? SMALL_BYTES : BLOCK_BYTES;
    uint64_t count =
        is_small ? load->small_count : (job == JOB_WRITE ? load->write_size : load->size) / step;
    uint64_t start = clock_now_ns();
    int status = 0;

    for (uint64_t i = 0; i < count && !status; i++) {
        uint64_t at = i * step, from = is_small ? load_small_offset(load, i) : at;

        if (job != JOB_WRITE) {
            if (!(status = transfer_whole(load->source, false, load->block, step, from, error)))
                status = copy_block(load, at, step, true, error);
        } else if (!(status = copy_block(load, at, step, false, error))) {
            status = transfer_whole(load->target, true, load->block, step, at, error);
        }
    }
    /* A copy from pageable memory may return before it has arrived. */
    if (!status && load->device >= 0)
        status = gpu_stream_finish(NULL, error);
    *ns = clock_now_ns() - start;
    return status;
}

struct reader {
    const struct load *load;
    pthread_t thread;
    uint64_t first_block;
    uint8_t *staging; /* two blocks */
    struct gpu_stream *streams[2];
    int status;
    struct error error;
};

/* Each of two blocks has a stream, and is refilled once that has drained. */
static int read_through_staging(struct reader *reader, struct error *error)
{
    const struct load *load = reader->load;
    unsigned turn = 0;
    int status = 0;

    for (uint64_t at = reader->first_block * BLOCK_BYTES; at < load->size && !status;
         at += BASELINE_THREADS * BLOCK_BYTES, turn ^= 1) {
        uint8_t *block = reader->staging + turn * BLOCK_BYTES;
        struct gpu_stream *stream = reader->streams[turn];

        if (!(status = gpu_stream_finish(stream, error)) &&
            !(status = transfer_whole(load->source, false, block, BLOCK_BYTES, at, error)))
            status = gpu_copy_to_device(place(load, at), block, BLOCK_BYTES, stream, error);
    }
    for (turn = 0; turn < 2 && !status; turn++)
        status = gpu_stream_finish(reader->streams[turn], error);
    return status;
}

static void *read_blocks(void *argument)
{
    struct reader *reader = argument;
    const struct load *load = reader->load;
    struct gpu_visit visit;

    if (load->device < 0) {
        for (uint64_t at = reader->first_block * BLOCK_BYTES; at < load->size && !reader->status;
             at += BASELINE_THREADS * BLOCK_BYTES)
            reader->status = transfer_whole(load->source, false, place(load, at), BLOCK_BYTES, at,
                                            &reader->error);
    } else if (!(reader->status = gpu_enter(load->device, &visit, &reader->error))) {
        reader->status = read_through_staging(reader, &reader->error);
        gpu_leave(&visit);
    }
    return NULL;
}

static int run_readers(struct reader *readers, struct error *error)
{
    unsigned started = 0;

    while (started < BASELINE_THREADS &&
           !pthread_create(&readers[started].thread, NULL, read_blocks, &readers[started]))
        started++;
    int status = started < BASELINE_THREADS ? error_set(error, EAGAIN, "cannot start a thread") : 0;
    while (started--) {
        pthread_join(readers[started].thread, NULL);
        if (readers[started].status) {
            status = readers[started].status;
            *error = readers[started].error;
        }
    }
    return status;
}

/* Its staging and streams are made before the clock starts. */
int time_threads(struct load *load, uint64_t *ns, struct error *error)
{
    struct reader readers[BASELINE_THREADS] = {0};
    void *staging = NULL;
    int status = 0;

    if (load->device >= 0)
        status = gpu_allocate_staging(2 * BASELINE_THREADS * BLOCK_BYTES, &staging, error);
    for (unsigned i = 0; i < BASELINE_THREADS && !status; i++) {
        readers[i] = (struct reader){.load = load, .first_block = i};
        if (staging)
            readers[i].staging = (uint8_t *)staging + 2 * i * BLOCK_BYTES;
        for (unsigned k = 0; k < 2 && staging && !status; k++)
            status = gpu_stream_create(&readers[i].streams[k], error);
    }
    uint64_t start = clock_now_ns();
    if (!status)
        status = run_readers(readers, error);
    *ns = clock_now_ns() - start;
    for (unsigned i = 0; i < 2 * BASELINE_THREADS; i++)
        if (readers[i / 2].streams[i % 2])
            gpu_stream_destroy(readers[i / 2].streams[i % 2]);
    if (staging)
        gpu_free_staging(staging);
    return status;
}

static int prepare(struct load *load, struct wbee_file_ring *ring, uint32_t flags, enum job job,
                   uint64_t index)
{
    if (job == JOB_WRITE)
        return wbee_file_ring_prepare_write(ring, load->buffer, 0, load->target, 0,
                                            load->write_size, flags, index);
    if (job == JOB_READ)
        return wbee_file_ring_prepare_read(ring, load->buffer, 0, load->source, 0, load->size,
                                           flags, index);
    return wbee_file_ring_prepare_read(ring, load->buffer, index * SMALL_BYTES, load->source,
                                       load_small_offset(load, index), SMALL_BYTES, flags, index);
}

int time_ring(struct load *load, struct wbee_file_ring *ring, const struct path *path, enum job job,
              uint64_t *ns, struct error *error)
{
    static struct wbee_file_completion completions[SMALL_DEPTH];
    uint64_t count = job == JOB_SMALL_READS ? load->small_count : 1, begun = 0, ended = 0;
    uint64_t start = clock_now_ns();

    while (ended < count) {
        int status = 0;

        while (begun < min_u64(count, ended + SMALL_DEPTH) && !status)
            status = prepare(load, ring, path->flags, job, begun++);
        if (!status)
            status = path->is_in_stream ? wbee_file_ring_submit_ordered(ring, load->device, NULL,
                                                                        WBEE_FILE_IN_STREAM)
                                        : wbee_file_ring_submit(ring);
        if (status >= 0)
            status = wbee_file_ring_wait(ring, completions, SMALL_DEPTH, SMALL_DEPTH / 4, -1);
        if (status < 0)
            return library_status(status, error);
        for (int i = 0; i < status; i++, ended++)
            if (completions[i].result < 0)
                return error_set(error, EIO, "%s", completions[i].message);
    }
    *ns = clock_now_ns() - start;
    return 0;
}
