/* How much a join of two states would lose. */
#include "base/util.h"
#include "verify/state.h"

/* What state_distance charges for a value that a join would blur, or make useless. No proof is
 * likely to need the bounds of mere data, such as a sum. */
enum {
    DISTANCE_DATA = 1,
    DISTANCE_BOUNDS = 8,
    DISTANCE_KIND = 512,
    DISTANCE_APART = 1 << 16, /* the join would be refused */
    CONSTANT_FACTOR = 4,
};

struct difference {
    uint32_t distance;
    bool a_has_more, b_has_more;
};

static void compare_values(struct difference *difference, const struct value *a,
                           const struct value *b, unsigned weight)
{
    bool a_has_more = !value_includes(b, a), b_has_more = !value_includes(a, b);

    /* A later branch can tell two constants apart, and so bring back all else that differs. */
    if (value_is_constant(a) && value_is_constant(b))
        weight *= CONSTANT_FACTOR;
    difference->a_has_more |= a_has_more;
    difference->b_has_more |= b_has_more;
    difference->distance +=
        value_same_kind(a, b) ? weight * (a_has_more + b_has_more) : DISTANCE_KIND;
}

static bool slot_is_live(const struct liveness *live, uint32_t offset)
{
    return live->slots[offset / EBPF_FRAME_BYTES] >> (offset % EBPF_FRAME_BYTES / 8) & 1;
}

static void compare_written(struct difference *difference, const struct stack *a,
                            const struct stack *b, const struct liveness *live)
{
    for (size_t i = 0; i < ARRAY_COUNT(a->written); i++)
        for (uint64_t odd = a->written[i] ^ b->written[i]; odd; odd &= odd - 1)
            if (slot_is_live(live, 64 * i + trailing_zeros(odd))) {
                difference->a_has_more = difference->b_has_more = true;
                difference->distance += DISTANCE_BOUNDS;
            }
}

static void keep_apart(struct difference *difference)
{
    difference->a_has_more = difference->b_has_more = true;
    difference->distance += DISTANCE_APART;
}

static void compare_records(struct difference *difference, const struct record *a,
                            const struct record *b)
{
    if (a->status == b->status &&
        (a->status == RECORD_FREE || (a->size_min == b->size_min && a->size_max == b->size_max)))
        return;
    keep_apart(difference);
}

/* Of the 8 bytes at an offset, those that have a bit in the mask. */
static bool bytes_differ(const struct state *a, const struct state *b, uint32_t offset,
                         unsigned mask)
{
    struct scalar ours = stack_load_at(&a->stack, offset, 8).number;
    struct scalar theirs = stack_load_at(&b->stack, offset, 8).number;
    uint64_t odd = (ours.ones ^ theirs.ones) | (ours.unknown ^ theirs.unknown);

    for (; mask; mask &= mask - 1)
        if ((uint8_t)(odd >> 8 * trailing_zeros(mask)))
            return true;
    return false;
}

static bool formats_differ(const struct state *a, const struct state *b,
                           const struct format_sources *sources)
{
    for (uint64_t places = sources->registers; places; places &= places - 1) {
        const struct value *ours = &a->registers[trailing_zeros(places)];
        const struct value *theirs = &b->registers[trailing_zeros(places)];

        if (!value_includes(ours, theirs) || !value_includes(theirs, ours))
            return true;
    }
    for (uint32_t at = 0; at < EBPF_FRAME_BYTES; at += 8) {
        uint8_t bytes = sources->bytes[at / 64] >> at % 64;

        if (bytes && bytes_differ(a, b, sources->depth * EBPF_FRAME_BYTES + at, bytes))
            return true;
    }
    return false;
}

uint32_t state_distance(const struct state *a, const struct state *b, const struct liveness *live)
{
    struct difference difference = {0};

    for (uint64_t places = live->registers; places; places &= places - 1)
        compare_values(&difference, &a->registers[trailing_zeros(places)],
                       &b->registers[trailing_zeros(places)],
                       live->decisive & places & -places ? DISTANCE_BOUNDS : DISTANCE_DATA);
    for (unsigned i = 0; i < MAX_HELD_RECORDS; i++)
        compare_records(&difference, &a->records[i], &b->records[i]);
    if (formats_differ(a, b, &live->format))
        keep_apart(&difference);
    compare_written(&difference, &a->stack, &b->stack, live);
    for (size_t i = 0; i < a->stack.cells.count; i++)
        if (slot_is_live(live, a->stack.cells.items[i].offset)) {
            const struct cell *cell = &a->stack.cells.items[i];
            struct value theirs = stack_load_at(&b->stack, cell->offset, cell->size);

            compare_values(&difference, &cell->value, &theirs, DISTANCE_BOUNDS);
        }
    return difference.a_has_more && difference.b_has_more ? difference.distance : 0;
}
