#include "buffer/extent.h"

#include "base/util.h"

int extent_find(struct extent *extent, const uint8_t *start, size_t size, struct error *error)
{
    struct gpu_pointer first = gpu_classify(start), facts = first;

    for (size_t done = 0;;) {
        struct extent_piece piece = {.id = facts.allocation_id};
        int status = gpu_find_allocation(start + done, &piece.base, &piece.size, error);

        if (status)
            return status;
        if (!range_fits((uintptr_t)start + done - (uintptr_t)piece.base, 1, piece.size))
            return error_set(error, EIO, "the driver names no allocation that holds %p",
                             (const void *)(start + done));
        if (!vec_push(&extent->pieces, piece))
            return error_no_memory(error);
        done = piece.base + piece.size - start;
        if (done >= size)
            return 0;
        facts = gpu_classify(start + done);
        if (!first.is_piece || !facts.is_piece || facts.device != first.device)
            return error_set(error, ERANGE, "the allocation at %p ends after %zu of the %zu bytes",
                             (const void *)start, done, size);
    }
}

bool extent_is_current(const struct extent *extent, const uint8_t *start, size_t size)
{
    vec_for_each (piece, &extent->pieces) {
        if (piece->base >= start + max_u64(size, 1) || piece->base + piece->size <= start)
            continue;
        struct gpu_pointer now = gpu_classify(piece->base);

        if (now.type == WBEE_MEMORY_HOST || now.allocation_id != piece->id)
            return false;
    }
    return true;
}

bool extent_widen(const struct extent *extent, size_t page, uint8_t **start, size_t *size)
{
    const struct extent_piece *first = extent->pieces.items;
    const struct extent_piece *last = first + extent->pieces.count - 1;
    uintptr_t low = (uintptr_t)*start / page * page;
    uintptr_t high = round_up((uintptr_t)*start + *size, page);

    if (low < (uintptr_t)first->base || high > (uintptr_t)last->base + last->size)
        return false;
    *start = (uint8_t *)low;
    *size = high - low;
    return true;
}
