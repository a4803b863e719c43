/* Requests, and the pieces that threads cut from them. */
#pragma once

#include "buffer/buffer.h"
#include "file_ring/files.h"

/* Of offsets, sizes and addresses under O_DIRECT. Whole pages also keep the edges of a request,
 * which go through the page cache, apart from its middle. */
enum { DIRECT_ALIGNMENT = 4096 };

struct request {
    struct request *next;
    struct wbee_buffer *buffer; /* held */
    struct ring_file *file;     /* held, once it is submitted and if that succeeded */
    uint64_t buffer_offset, file_offset, size;
    int descriptor;
    bool writes, wants_direct;

    /* Once it is submitted, the ring's lock guards these. */
    uint64_t cut; /* how much has become pieces */
    size_t parts; /* pieces under way, and one for whoever may cut more */
    struct wbee_file_completion outcome;
};

struct request_list {
    struct request *first, *last;
    size_t count;
};

void request_list_push(struct request_list *list, struct request *request);
struct request *request_list_pop(struct request_list *list); /* or NULL */

struct piece {
    struct request *request;
    uint64_t offset, size; /* within the request */
    bool is_direct;
    uint8_t *memory; /* what the file's side reads or writes: staging, or the host buffer */

    uint64_t moved;
    uint32_t paths;
    int status;
    struct error *error; /* set if status is; the piece owns it, and NULL will do */
};

static inline bool request_has_failed(const struct request *request)
{
    return request->outcome.result < 0;
}

/* Of several failures, the one nearest to the start counts. */
void request_fail(struct request *request, uint64_t offset, int status, const char *message);

/* The next piece, of at most `limit` bytes: a multiple of DIRECT_ALIGNMENT. */
struct piece request_cut(struct request *request, uint64_t limit);

/* Adds a piece's outcome to its request's. */
void request_absorb(struct piece *piece);

static inline uint8_t *piece_place(const struct piece *piece)
{
    return piece->request->buffer->address + piece->request->buffer_offset + piece->offset;
}

static inline uint64_t piece_file_offset(const struct piece *piece)
{
    return piece->request->file_offset + piece->offset;
}

static inline bool piece_needs_staging(const struct piece *piece)
{
    return buffer_is_on_gpu(piece->request->buffer) ||
           (piece->is_direct && (uintptr_t)piece_place(piece) % DIRECT_ALIGNMENT);
}

/* Only the first `moved` bytes arrived. */
void piece_fail(struct piece *piece, uint64_t moved, int status, const struct error *error);
