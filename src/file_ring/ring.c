/* Making and ending a ring. */
#include "file_ring/ring.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "file_ring/sequence.h"
#include "file_ring/watcher.h"
#include "file_ring/worker.h"

enum {
    DEFAULT_ENTRIES = 1024,
    MAX_ENTRIES = 1 << 20,
    FEWEST_DEFAULT_THREADS = 4, /* which keeps a disk busy from few CPUs */
    MOST_DEFAULT_THREADS = 16,
    MAX_THREADS = 64,
    DEFAULT_CHUNK_BYTES = 4 << 20,
    CHUNKS_PER_THREAD = 4, /* two of a worker's, and two of the sequence's */
    MAX_STAGING_BYTES = 256 << 20,
};

static uint32_t default_threads(uint32_t chunk_bytes)
{
    cpu_set_t usable;
    uint64_t count =
        sched_getaffinity(0, sizeof usable, &usable) ? MOST_DEFAULT_THREADS : CPU_COUNT(&usable);
    uint64_t room = MAX_STAGING_BYTES / CHUNKS_PER_THREAD / max_u64(chunk_bytes, 1);

    count = min_u64(max_u64(count, FEWEST_DEFAULT_THREADS), MOST_DEFAULT_THREADS);
    return max_u64(min_u64(count, room), 1);
}

static int settle_options(struct wbee_file_ring_options *options, struct error *error)
{
    if (options->entries > MAX_ENTRIES)
        return error_set(error, EINVAL, "a ring has %d entries at most, not %u", MAX_ENTRIES,
                         options->entries);
    if (options->threads > MAX_THREADS)
        return error_set(error, EINVAL, "a ring has %d threads at most, not %u", MAX_THREADS,
                         options->threads);
    if (options->chunk_bytes % DIRECT_ALIGNMENT)
        return error_set(error, EINVAL, "a chunk of %u bytes is not a multiple of %d",
                         options->chunk_bytes, DIRECT_ALIGNMENT);
    if (options->engine > WBEE_FILE_ENGINE_URING || options->cufile > WBEE_CUFILE_IF_POSSIBLE ||
        options->reserved)
        return error_set(error, EINVAL, "the engine, the use of cuFile or `reserved` is not valid");
    if (!options->entries)
        options->entries = DEFAULT_ENTRIES;
    if (!options->threads)
        options->threads = default_threads(options->chunk_bytes);
    uint32_t room = MAX_STAGING_BYTES / CHUNKS_PER_THREAD / options->threads;
    if (!options->chunk_bytes)
        options->chunk_bytes = min_u64(DEFAULT_CHUNK_BYTES, room - room % DIRECT_ALIGNMENT);
    if (options->chunk_bytes > room)
        return error_set(error, EINVAL,
                         "%u threads with chunks of %u bytes need over %d MiB of staging",
                         options->threads, options->chunk_bytes, MAX_STAGING_BYTES >> 20);
    return 0;
}

int ring_create(const struct wbee_file_ring_options *options, struct wbee_file_ring **out,
                struct error *error)
{
    struct wbee_file_ring_options settled = *options;
    int status = settle_options(&settled, error);

    if (status)
        return status;
    struct wbee_file_ring *ring = malloc(sizeof *ring);
    if (!ring)
        return error_no_memory(error);
    *ring = (struct wbee_file_ring){.options = settled,
                                    .process = getpid(),
                                    .files.lock = PTHREAD_MUTEX_INITIALIZER,
                                    .submit_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                    .has_work = PTHREAD_COND_INITIALIZER,
                                    .has_completions = PTHREAD_COND_INITIALIZER,
                                    .wake_at = SIZE_MAX};
    cufile_choice_init(&ring->cufile, settled.cufile);
    status = workers_start(ring, error);
    if (status)
        ring_destroy(ring);
    else
        *out = ring;
    return status;
}

static void free_requests(struct wbee_file_ring *ring, struct request_list *list)
{
    while (list->first)
        ring_free_request(ring, request_list_pop(list));
}

void ring_destroy(struct wbee_file_ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->is_closing = true;
    pthread_cond_broadcast(&ring->has_work);
    pthread_mutex_unlock(&ring->lock);
    /* Freeing pinned memory waits for all streams, so those that wait for the ring go first. */
    watcher_stop(ring->watcher);
    sequence_stop(ring->sequence);
    workers_stop(ring);
    free_requests(ring, &ring->prepared);
    free_requests(ring, &ring->queue);
    free_requests(ring, &ring->completed);
    free(ring);
}

static void copy_note(char *to, size_t size, const struct error *note)
{
    snprintf(to, size, "%.*s", (int)size - 1, note->text);
}

void ring_get_info(struct wbee_file_ring *ring, struct wbee_file_ring_info *info)
{
    *info = (struct wbee_file_ring_info){.entries = ring->options.entries,
                                         .threads = ring->options.threads,
                                         .chunk_bytes = ring->options.chunk_bytes,
                                         .staging_bytes = ring->staging_bytes};
    pthread_mutex_lock(&ring->cufile.lock);
    copy_note(info->cufile_note, sizeof info->cufile_note, &ring->cufile.note);
    pthread_mutex_unlock(&ring->cufile.lock);
    pthread_mutex_lock(&ring->lock);
    info->engine = ring->engine_note.text[0] ? WBEE_FILE_ENGINE_THREADS : ring->options.engine;
    copy_note(info->engine_note, sizeof info->engine_note, &ring->engine_note);
    info->paths = ring->paths;
    info->in_flight = ring->in_flight;
    pthread_mutex_unlock(&ring->lock);
}
