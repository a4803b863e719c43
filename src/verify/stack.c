#include "verify/stack.h"

#include <string.h>

#include "base/util.h"

/* A load that may be at more offsets than this yields any number. */
enum { MAX_OFFSETS_JOINED = 64 };

uint32_t stack_first_unwritten(const struct stack *stack, uint32_t offset, uint32_t size)
{
    uint32_t end = offset + size;

    for (; offset < end; offset = (offset | 63) + 1) {
        uint64_t missing = ~stack->written[offset / 64] >> offset % 64;

        if (missing)
            return min_u64(offset + trailing_zeros(missing), end);
    }
    return end;
}

/* The index of the first cell that ends after an offset. */
static size_t first_cell_past(const struct stack *stack, uint32_t offset)
{
    size_t low = 0, high = stack->cells.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct cell *cell = &stack->cells.items[middle];

        if (cell->offset + cell->size > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct cell *stack_cell_at(const struct stack *stack, uint32_t offset)
{
    size_t i = first_cell_past(stack, offset);

    return i < stack->cells.count && stack->cells.items[i].offset == offset ? &stack->cells.items[i]
                                                                            : NULL;
}

struct value stack_load_at(const struct stack *stack, uint32_t offset, unsigned size)
{
    uint64_t ones = 0, unknown = low_mask(8 * size);

    for (size_t i = first_cell_past(stack, offset);
         i < stack->cells.count && stack->cells.items[i].offset < offset + size; i++) {
        const struct cell *cell = &stack->cells.items[i];
        uint32_t first = max_u64(cell->offset, offset);
        unsigned length = min_u64(cell->offset + cell->size, offset + size) - first;
        unsigned shift = 8 * (first - offset);
        struct value part = value_bytes(&cell->value, first - cell->offset, length);

        if (length == size)
            return part;
        ones |= part.number.ones << shift;
        unknown &= ~((~part.number.unknown & low_mask(8 * length)) << shift);
    }
    return value_number(scalar_of_bits(ones, unknown));
}

static uint64_t offset_step(const struct scalar *offset)
{
    return offset->unknown & -offset->unknown;
}

struct value stack_load(const struct stack *stack, const struct scalar *offset, unsigned size)
{
    uint64_t step = offset_step(offset), first = offset->wide.umin, last = offset->wide.umax;
    struct value result = stack_load_at(stack, first, size);

    if (!step)
        return result;
    if ((last - first) / step >= MAX_OFFSETS_JOINED)
        return value_number(scalar_of_size(size));
    for (uint64_t at = first + step; at <= last; at += step) {
        struct value other = stack_load_at(stack, at, size);

        result = value_join(&result, &other);
    }
    return result;
}

/* Appends the bytes [first, end) of a cell as cells of their own. */
static size_t keep_part(struct cell *out, const struct cell *cell, uint32_t first, uint32_t end)
{
    size_t count = 0;

    for (unsigned size; first < end; first += size) {
        size = end - first >= 4 ? 4 : end - first >= 2 ? 2 : 1;
        out[count++] =
            (struct cell){value_bytes(&cell->value, first - cell->offset, size), first, size};
    }
    return count;
}

void stack_mark_written(struct stack *stack, uint32_t first, uint32_t end)
{
    for (uint32_t byte = first; byte < end; byte++)
        stack->written[byte / 64] |= UINT64_C(1) << byte % 64;
}

void stack_forget(struct stack *stack, uint32_t first, uint32_t end)
{
    for (size_t i = first_cell_past(stack, first);
         i < stack->cells.count && stack->cells.items[i].offset < end; i++)
        stack->cells.items[i].value = value_number(scalar_of_size(stack->cells.items[i].size));
}

static int store_at(struct stack *stack, const struct cell *cell)
{
    uint32_t end = cell->offset + cell->size;
    size_t old_count = stack->cells.count, first = first_cell_past(stack, cell->offset);
    size_t past = first, count = 0;
    struct cell *cells = stack->cells.items;
    struct cell replacements[7]; /* what is left of a cell takes three at most */

    while (past < old_count && cells[past].offset < end)
        past++;
    if (past > first)
        count += keep_part(replacements, &cells[first], cells[first].offset, cell->offset);
    replacements[count++] = *cell;
    if (past > first)
        count += keep_part(replacements + count, &cells[past - 1], end,
                           cells[past - 1].offset + cells[past - 1].size);
    if (count > past - first && !vec_extend(&stack->cells, count - (past - first)))
        return -ENOMEM;
    cells = stack->cells.items;
    if (first + count != past)
        memmove(cells + first + count, cells + past, (old_count - past) * sizeof *cells);
    memcpy(cells + first, replacements, count * sizeof *cells);
    stack->cells.count = old_count + count - (past - first);
    stack_mark_written(stack, cell->offset, end);
    return 0;
}

static void store_somewhere(struct stack *stack, const struct scalar *offset, unsigned size,
                            const struct value *value)
{
    uint64_t step = offset_step(offset);

    for (size_t i = first_cell_past(stack, offset->wide.umin);
         i < stack->cells.count && stack->cells.items[i].offset < offset->wide.umax + size; i++) {
        struct cell *cell = &stack->cells.items[i];
        /* The cell's start, counted from the nearest possible store at or before it. */
        uint64_t phase = (cell->offset - offset->ones) & (step - 1);

        if (phase >= size && phase + cell->size <= step)
            continue;
        if (!phase && cell->size == size && step >= size)
            cell->value = value_join(&cell->value, value);
        else
            cell->value = value_number(scalar_of_size(cell->size));
    }
}

int stack_store(struct stack *stack, const struct scalar *offset, unsigned size,
                const struct value *value)
{
    struct cell cell = {value_bytes(value, 0, size), offset->ones, size};

    if (scalar_is_constant(offset))
        return store_at(stack, &cell);
    store_somewhere(stack, offset, size, &cell.value);
    return 0;
}

void stack_leave_frame(struct stack *stack, unsigned depth)
{
    stack->cells.count = first_cell_past(stack, depth * EBPF_FRAME_BYTES);
    memset(&stack->written[depth * EBPF_FRAME_BYTES / 64], 0, EBPF_FRAME_BYTES / 8);
}
