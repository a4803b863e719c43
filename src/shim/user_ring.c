/* A ring buffer is a page with the reader's position, a page with the writer's, and the data twice
 * over, so that no record wraps. Linux maps the same pages twice; here the second half only ever
 * holds the ends of records. A perf buffer is a page with both positions, and the data once. */
#include "shim/user_ring.h"

#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

static size_t file_bytes(const struct user_ring *ring)
{
    return (ring->is_perf ? 1 : 2) * (getpagesize() + ring->size);
}

static uint64_t *reader_position(const struct user_ring *ring)
{
    size_t offset = ring->is_perf ? offsetof(struct perf_event_mmap_page, data_tail) : 0;

    return (uint64_t *)(ring->pages + offset);
}

static uint64_t *writer_position(const struct user_ring *ring)
{
    size_t offset =
        ring->is_perf ? offsetof(struct perf_event_mmap_page, data_head) : (size_t)getpagesize();

    return (uint64_t *)(ring->pages + offset);
}

int user_ring_open(int fd, bool is_perf, size_t size, struct user_ring *out, struct error *error)
{
    struct user_ring ring = {.is_perf = is_perf, .size = size};

    if (!is_power_of_two(size) || size < (size_t)getpagesize())
        return error_set(error, EINVAL,
                         "a ring buffer of %zu bytes: its size must be a power of two, from %d up",
                         size, getpagesize());
    void *pages = ftruncate(fd, (off_t)file_bytes(&ring))
                      ? MAP_FAILED
                      : mmap(NULL, file_bytes(&ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (pages == MAP_FAILED)
        return error_set(error, ENOMEM, "no memory for a ring buffer of %zu bytes", size);
    ring.pages = pages;
    *out = ring;
    return 0;
}

void user_ring_close(struct user_ring *ring)
{
    if (ring->pages)
        munmap(ring->pages, file_bytes(ring));
    ring->pages = NULL;
}

static void write_wrapping(const struct user_ring *ring, uint64_t position, const void *data,
                           size_t size)
{
    uint8_t *area = ring->pages + getpagesize();
    size_t start = position & (ring->size - 1), first = min_u64(size, ring->size - start);

    memcpy(area + start, data, first);
    memcpy(area, (const uint8_t *)data + first, size - first);
}

struct __attribute__((packed)) sample_head {
    struct perf_event_header header;
    uint32_t size; /* with the padding */
};

static void write_sample(const struct user_ring *ring, uint64_t position, const void *data,
                         uint32_t size, size_t total)
{
    static const uint8_t zeroes[8];
    struct sample_head head = {{.type = PERF_RECORD_SAMPLE, .size = total}, total - sizeof head};

    write_wrapping(ring, position, &head, sizeof head);
    write_wrapping(ring, position + sizeof head, data, size);
    write_wrapping(ring, position + sizeof head + size, zeroes, head.size - size);
}

static void write_record(const struct user_ring *ring, uint64_t position, const void *data,
                         uint32_t size)
{
    uint8_t *record = ring->pages + (size_t)2 * getpagesize() + (position & (ring->size - 1));

    memcpy(record, &size, sizeof size);
    memcpy(record + BPF_RINGBUF_HDR_SZ, data, size);
}

static bool has_room(const struct user_ring *ring, size_t bytes)
{
    return *writer_position(ring) - __atomic_load_n(reader_position(ring), __ATOMIC_ACQUIRE) <=
           ring->size - bytes;
}

bool user_ring_put_lost(const struct user_ring *ring, uint64_t samples)
{
    struct {
        struct perf_event_header header;
        uint64_t id, lost;
    } record = {{.type = PERF_RECORD_LOST, .size = sizeof record}, .lost = samples};
    uint64_t position = *writer_position(ring);

    if (!has_room(ring, sizeof record))
        return false;
    write_wrapping(ring, position, &record, sizeof record);
    __atomic_store_n(writer_position(ring), position + sizeof record, __ATOMIC_RELEASE);
    return true;
}

int user_ring_put(const struct user_ring *ring, const void *data, uint32_t size)
{
    size_t head = ring->is_perf ? sizeof(struct sample_head) : BPF_RINGBUF_HDR_SZ;
    size_t total = round_up(head + size, 8);
    uint64_t position = *writer_position(ring);

    if (total > ring->size || (ring->is_perf && total > UINT16_MAX))
        return -E2BIG;
    if (!has_room(ring, total))
        return -ENOSPC;
    if (ring->is_perf)
        write_sample(ring, position, data, size, total);
    else
        write_record(ring, position, data, size);
    __atomic_store_n(writer_position(ring), position + total, __ATOMIC_RELEASE);
    return 0;
}

bool user_ring_is_empty(const struct user_ring *ring)
{
    return __atomic_load_n(reader_position(ring), __ATOMIC_RELAXED) == *writer_position(ring);
}
