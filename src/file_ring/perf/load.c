/* The files and the buffer, and whether they hold the right bytes. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "file_ring/perf/perf.h"

enum { MAX_WRITE_BYTES = 512 * MIB, MAX_SMALL_READS = 8192 };

int library_status(int status, struct error *error)
{
    return status < 0 ? error_set(error, -status, "%s", wbee_last_error()) : 0;
}

int transfer_whole(int file, bool writes, void *memory, size_t size, uint64_t offset,
                   struct error *error)
{
    ssize_t bytes = writes ? pwrite(file, memory, size, offset) : pread(file, memory, size, offset);

    if (bytes == (ssize_t)size)
        return 0;
    return error_set(error, EIO, "cannot %s the file at offset %" PRIu64 ": %s",
                     writes ? "write" : "read", offset,
                     bytes < 0 ? strerror(errno) : "it ends, or the disk is full");
}

static uint64_t word_at(uint64_t offset)
{
    return (offset + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* It loses its name at once, so that no ending leaves it behind. */
static int make_file(const char *folder, int *out, struct error *error)
{
    char path[PATH_MAX];

    if (!folder)
        folder = access(".", W_OK) ? "/tmp" : ".";
    snprintf(path, sizeof path, "%s/ring_perf.XXXXXX", folder);
    *out = mkostemp(path, O_CLOEXEC);
    if (*out < 0)
        return error_set(error, EIO, "cannot make a file in %s: %s", folder, strerror(errno));
    unlink(path);
    return 0;
}

int load_open(struct load *load, const struct perf_options *options, struct error *error)
{
    *load = (struct load){.size = options->size,
                          .write_size = min_u64(options->size, MAX_WRITE_BYTES),
                          .small_count = min_u64(options->size / SMALL_BYTES, MAX_SMALL_READS),
                          .source = -1,
                          .target = -1,
                          .block = malloc(BLOCK_BYTES)};
    int placement = options->is_on_host ? WBEE_ON_ANY_NODE : WBEE_ON_DEVICE(0);
    int status = library_status(
        wbee_buffer_create(load->size, placement, WBEE_BUFFER_PRIVATE, &load->buffer), error);

    load->device = wbee_buffer_device(load->buffer);
    if (!load->block)
        return error_no_memory(error);
    if (status || (status = make_file(options->folder, &load->source, error)) ||
        (status = make_file(options->folder, &load->target, error)))
        return status;
    for (uint64_t at = 0; at < load->size && !status; at += BLOCK_BYTES) {
        for (uint64_t i = 0; i < BLOCK_BYTES / 8; i++)
            ((uint64_t *)load->block)[i] = word_at(at + 8 * i);
        status = transfer_whole(load->source, true, load->block, BLOCK_BYTES, at, error);
    }
    return status;
}

void load_close(struct load *load)
{
    wbee_buffer_destroy(load->buffer);
    if (load->source >= 0)
        close(load->source);
    if (load->target >= 0)
        close(load->target);
    free(load->block);
}

uint64_t load_small_offset(const struct load *load, uint64_t index)
{
    return random_below(&index, (load->size - SMALL_BYTES) / 4096 + 1) * 4096;
}

int load_clear_buffer(struct load *load, struct error *error)
{
    int status = 0;

    memset(load->block, 0, BLOCK_BYTES);
    for (uint64_t at = 0; at < load->size && !status; at += BLOCK_BYTES)
        status = wbee_buffer_write(load->buffer, at, load->block, BLOCK_BYTES);
    return library_status(status, error);
}

int load_clear_target(struct load *load, struct error *error)
{
    if (ftruncate(load->target, 0))
        return error_set(error, EIO, "cannot empty the file: %s", strerror(errno));
    return 0;
}

static int check_words(const uint8_t *bytes, uint64_t size, uint64_t origin, struct error *error)
{
    for (uint64_t i = 0; i < size / 8; i++)
        if (((const uint64_t *)bytes)[i] != word_at(origin + 8 * i))
            return error_set(error, EBADMSG, "the bytes from file offset %" PRIu64 " are wrong",
                             origin + 8 * i);
    return 0;
}

static int fetch_block(struct load *load, uint64_t at, struct error *error)
{
    return library_status(wbee_buffer_read(load->buffer, at, load->block, BLOCK_BYTES), error);
}

int load_check_buffer(struct load *load, struct error *error)
{
    int status = 0;

    for (uint64_t at = 0; at < load->size && !status; at += BLOCK_BYTES)
        if (!(status = fetch_block(load, at, error)))
            status = check_words(load->block, BLOCK_BYTES, at, error);
    return status;
}

int load_check_small(struct load *load, struct error *error)
{
    int status = 0;

    for (uint64_t i = 0; i < load->small_count && !status; i++) {
        uint64_t within = i * SMALL_BYTES % BLOCK_BYTES;

        if (within || !(status = fetch_block(load, i * SMALL_BYTES, error)))
            status =
                check_words(load->block + within, SMALL_BYTES, load_small_offset(load, i), error);
    }
    return status;
}

int load_check_target(struct load *load, struct error *error)
{
    int status = 0;

    for (uint64_t at = 0; at < load->write_size && !status; at += BLOCK_BYTES)
        if (!(status = transfer_whole(load->target, false, load->block, BLOCK_BYTES, at, error)))
            status = check_words(load->block, BLOCK_BYTES, at, error);
    return status;
}
