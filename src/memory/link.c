#include "memory/link.h"

#include <stdatomic.h>
#include <string.h>

#include "base/util.h"
#include "buffer/block.h"
#include "driver/clock.h"

enum {
    MIN_STAGING_BYTES = 64 << 10,
    MAX_STAGING_BYTES = 4 << 20,
    WATCHED_BYTES = 4096, /* up to here, watching bytes arrive beats asking the stream */
    WATCH_NS = 40000,
};

int link_open(struct link *link, const struct driver *driver, size_t bytes, size_t window_bytes,
              struct error *error)
{
    *link = (struct link){
        .driver = driver,
        .bytes = bytes,
        .staging_bytes = min_u64(round_up(bytes + 1, MIN_STAGING_BYTES), MAX_STAGING_BYTES),
        .marks = clock_now_ns(),
        .window_bytes = round_up(window_bytes, GDRCOPY_PAGE_BYTES),
    };
    struct device_block block;
    int status = block_allocate(driver, bytes, &block, error);

    if (status)
        return status;
    link->allocation = block.allocation;
    link->address = block.address;
    status = driver_check(driver, driver_create_urgent_stream(driver, &link->stream),
                          "allocate memory", error);
    return status ? status
                  : block_allocate_pinned(driver, link->staging_bytes, 0, (void **)&link->staging,
                                          "allocate memory", error);
}

void link_abandon(struct link *link)
{
    gdrcopy_unmap(&link->window);
}

void link_close(struct link *link)
{
    link_abandon(link);
    if (link->stream)
        link->driver->stream_destroy(link->stream);
    if (link->allocation)
        block_free(link->driver, link->allocation);
    if (link->staging)
        block_free_pinned(link->driver, link->staging);
}

static int check(const struct link *link, cu_result result, struct error *error)
{
    int status = driver_check(link->driver, result, "reach the GPU's memory", error);

    return result == CUDA_NOT_READY ? -ETIMEDOUT : status;
}

int link_finish(struct link *link, struct error *error)
{
    cu_result result = driver_wait(link->driver, link->stream, LINK_TIMEOUT_MS);

    if (!result)
        link->staged = 0;
    return check(link, result, error);
}

/* Finds room in the staging memory for one transfer. */
static int stage(struct link *link, size_t size, uint8_t **out, struct error *error)
{
    int status = size > link->staging_bytes - link->staged ? link_finish(link, error) : 0;

    if (status)
        return status;
    *out = link->staging + link->staged;
    link->staged += round_up(size, LINK_WORD_BYTES);
    return 0;
}

static int check_range(const struct link *link, const struct link_rows *rows, struct error *error)
{
    if (rows->rows &&
        !range_fits(rows->offset, (rows->rows - 1) * rows->pitch + rows->width, link->bytes))
        return error_set(error, ERANGE, "a transfer at %llu lies outside our %zu bytes on the GPU",
                         (unsigned long long)rows->offset, link->bytes);
    return 0;
}

static cu_result begin_copy(const struct link *link, const struct link_rows *rows, uint8_t *host,
                            bool to_device)
{
    const struct driver *driver = link->driver;
    cu_address device = link->address + rows->offset;

    if (!rows->rows || !rows->width)
        return CUDA_OK;
    if (rows->rows == 1 || rows->pitch == rows->width) {
        size_t size = rows->rows * rows->width;

        return to_device ? driver->copy_to_device_async(device, host, size, link->stream)
                         : driver->copy_to_host_async(host, device, size, link->stream);
    }
    struct cu_rows_side here = {
        .memory_type = CUDA_MEMORY_HOST, .host = host, .pitch = rows->width};
    struct cu_rows_side there = {
        .memory_type = CUDA_MEMORY_DEVICE, .device = device, .pitch = rows->pitch};
    struct cu_rows copy = {to_device ? here : there, to_device ? there : here, rows->width,
                           rows->rows};

    return driver->copy_rows_async((const struct CUDA_MEMCPY2D_st *)&copy, link->stream);
}

int link_write(struct link *link, uint64_t offset, const void *from, size_t size,
               struct error *error)
{
    int status = check_range(link, &(struct link_rows){offset, size, 1, 0}, error);

    for (size_t done = 0; !status && done < size; done += link->staging_bytes) {
        struct link_rows part = {offset + done, min_u64(size - done, link->staging_bytes), 1, 0};
        uint8_t *place;

        status = stage(link, part.width, &place, error);
        if (status)
            break;
        memcpy(place, (const uint8_t *)from + done, part.width);
        status = check(link, begin_copy(link, &part, place, true), error);
    }
    return status;
}

int link_zero(struct link *link, struct link_rows rows, struct error *error)
{
    if (!rows.rows || !rows.width)
        return 0;
    size_t step = min_u64(rows.width, link->staging_bytes / rows.rows & -(size_t)LINK_WORD_BYTES);
    int status = check_range(link, &rows, error);
    uint8_t *zeroes = NULL;

    if (!status)
        status = stage(link, step * rows.rows, &zeroes, error);
    if (!status)
        memset(zeroes, 0, step * rows.rows);
    for (size_t done = 0; !status && done < rows.width; done += step) {
        struct link_rows part = {rows.offset + done, min_u64(rows.width - done, step), rows.rows,
                                 rows.pitch};

        status = check(link, begin_copy(link, &part, zeroes, true), error);
    }
    return status;
}

static bool suits_gdrcopy(const struct link *link, uint64_t key_bytes)
{
    const struct gdrcopy_policy *policy = &link->policy;

    return key_bytes && policy->enabled && !link->gdrcopy_obstacle.text[0] &&
           (!policy->max_key_bytes || key_bytes <= policy->max_key_bytes);
}

static int read_window(struct link *link, const struct link_rows *parts, size_t count)
{
    uint8_t *to = link->staging;
    int status = 0;

    for (const struct link_rows *part = parts; part < parts + count; part++)
        for (size_t row = 0; !status && row < part->rows; row++, to += part->width)
            status = gdrcopy_read(&link->window, part->offset + row * part->pitch, to, part->width,
                                  &link->gdrcopy_obstacle);
    return status;
}

/* After one failure the driver serves for good. */
static bool gather_by_gdrcopy(struct link *link, const struct link_rows *parts, size_t count)
{
    struct error *obstacle = &link->gdrcopy_obstacle;
    int status = 0;

    if (!link->window.bytes)
        status = gdrcopy_map(&link->window, link->address, link->window_bytes, obstacle);
    if (!status)
        status = read_window(link, parts, count);
    if (status == -EAGAIN)
        obstacle->text[0] = '\0';
    if (status)
        gdrcopy_unmap(&link->window);
    return !status;
}

static void fill_words(uint8_t *bytes, size_t size, uint64_t word)
{
    for (size_t at = 0; at < size; at += sizeof word)
        memcpy(bytes + at, &word, sizeof word);
}

/* The bytes are here two microseconds before the driver says so. A word that never changes, since
 * the GPU's is the same, only costs the wait for the stream. The last word is watched first:
 * polling a cache line slows every small write to it, and rows arrive one by one. */
static bool watch_words_change(const uint8_t *bytes, size_t size, uint64_t mark)
{
    const volatile uint64_t *words = (const void *)bytes;
    uint64_t deadline = clock_now_ns() + WATCH_NS;

    for (size_t left = size / sizeof *words; left;) {
        if (words[left - 1] != mark)
            left--;
        else if (clock_now_ns() > deadline)
            return false;
    }
    atomic_thread_fence(memory_order_acquire);
    return true;
}

static int gather_by_driver(struct link *link, const struct link_rows *parts, size_t count,
                            size_t size, struct error *error)
{
    uint64_t mark = random_next(&link->marks);
    bool watched = size <= WATCHED_BYTES;
    uint8_t *to = link->staging;

    if (watched)
        fill_words(to, size, mark);
    link->staged = size;
    for (const struct link_rows *part = parts; part < parts + count; part++) {
        cu_result result = begin_copy(link, part, to, false);

        if (result)
            return check(link, result, error);
        to += part->rows * part->width;
    }
    if (!watched || !watch_words_change(link->staging, size, mark))
        return link_finish(link, error);
    link->staged = 0;
    return 0;
}

int link_gather(struct link *link, const struct link_rows *parts, size_t count, uint64_t key_bytes,
                struct error *error)
{
    int status = link->staged ? link_finish(link, error) : 0;
    size_t size = 0;

    for (size_t i = 0; !status && i < count; i++) {
        status = check_range(link, &parts[i], error);
        size += parts[i].rows * parts[i].width;
    }
    if (status)
        return status;
    if (size > link->staging_bytes)
        return error_set(error, E2BIG, "a read of %zu bytes is too large for one transfer", size);
    if (suits_gdrcopy(link, key_bytes) && gather_by_gdrcopy(link, parts, count)) {
        link->last_path = PATH_GDRCOPY;
        return 0;
    }
    link->last_path = PATH_DRIVER_COPY;
    return gather_by_driver(link, parts, count, size, error);
}

int link_read(struct link *link, uint64_t offset, void *to, size_t size, uint64_t key_bytes,
              struct error *error)
{
    int status = check_range(link, &(struct link_rows){offset, size, 1, 0}, error);
    uint64_t end = offset + size, step = link->staging_bytes;

    for (uint64_t at = offset & -(uint64_t)LINK_WORD_BYTES; !status && at < end; at += step) {
        size_t width = min_u64(step, round_up(end - at, LINK_WORD_BYTES));
        uint64_t first = max_u64(at, offset), last = min_u64(at + width, end);

        status = link_gather(link, &(struct link_rows){at, width, 1, 0}, 1, key_bytes, error);
        if (!status)
            memcpy((uint8_t *)to + (first - offset), link->staging + (first - at), last - first);
    }
    return status;
}
