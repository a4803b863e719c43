#include "file_ring/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

void request_list_push(struct request_list *list, struct request *request)
{
    request->next = NULL;
    *(list->first ? &list->last->next : &list->first) = request;
    list->last = request;
    list->count++;
}

struct request *request_list_pop(struct request_list *list)
{
    struct request *request = list->first;

    if (request) {
        list->first = request->next;
        list->count--;
    }
    return request;
}

void request_fail(struct request *request, uint64_t offset, int status, const char *message)
{
    struct wbee_file_completion *outcome = &request->outcome;

    if (request_has_failed(request) && outcome->bytes <= offset)
        return;
    outcome->result = status;
    outcome->bytes = offset;
    snprintf(outcome->message, sizeof outcome->message, "%.*s", (int)sizeof outcome->message - 1,
             message);
}

struct piece request_cut(struct request *request, uint64_t limit)
{
    uint64_t left = request->size - request->cut;
    uint64_t skew = (request->file_offset + request->cut) % DIRECT_ALIGNMENT;
    struct piece piece = {
        .request = request, .offset = request->cut, .size = min_u64(left, limit - skew)};

    if (request->file->direct >= 0) {
        piece.is_direct = !skew && left >= DIRECT_ALIGNMENT;
        if (piece.is_direct)
            piece.size -= piece.size % DIRECT_ALIGNMENT;
        else
            piece.size = min_u64(left, DIRECT_ALIGNMENT - skew);
    }
    request->cut += piece.size;
    request->parts++;
    return piece;
}

void request_absorb(struct piece *piece)
{
    piece->request->outcome.paths |= piece->paths;
    if (piece->status)
        request_fail(piece->request, piece->offset + piece->moved, piece->status,
                     piece->error ? piece->error->text : strerror(-piece->status));
    free(piece->error);
    piece->error = NULL;
}

void piece_fail(struct piece *piece, uint64_t moved, int status, const struct error *error)
{
    piece->moved = moved;
    piece->status = status;
    if (!piece->error)
        piece->error = malloc(sizeof *error);
    if (piece->error)
        *piece->error = *error;
}
