#include "splice/code_offsets.h"

#include "base/util.h"
#include "splice/attribute.h"

enum { ANNOTATIONS = 0x55, ANNOTATION_SPILL = 1 };

/* Each is an array of entries that hold one offset. */
static const struct offset_table {
    uint8_t id, entry_bytes, offset_at;
} tables[] = {
    {0x25, 4, 0},  /* loads whose cache mode the driver may change */
    {0x27, 4, 0},  /* atomics of system scope */
    {0x28, 4, 0},  /* operations of cooperative groups */
    {0x2d, 4, 0},  /* emulated atomics on half floats */
    {0x2e, 8, 0},  /* emulated 16-bit atomics, with a register */
    {0x31, 4, 0},  /* warp-wide operations */
    {0x39, 16, 0}, /* mbarrier operations, with their operands */
    {0x44, 8, 0},  /* loads with a mask of unused bytes */
    {ANNOTATIONS, 8, 4},
};

static int compare_origins(const void *left, const void *right)
{
    uint32_t a = ((const struct move *)left)->from, b = ((const struct move *)right)->from;

    return (a > b) - (a < b);
}

static void follow_table(const struct offset_table *table, uint8_t *data, size_t size,
                         const move_list *moves)
{
    for (uint8_t *entry = data; entry + table->entry_bytes <= data + size;
         entry += table->entry_bytes) {
        /* Other kinds of annotation have other sizes. */
        if (table->id == ANNOTATIONS && load_u32(entry) != ANNOTATION_SPILL)
            return;

        struct move key = {.from = load_u32(entry + table->offset_at)};
        const struct move *move =
            bsearch(&key, moves->items, moves->count, sizeof key, compare_origins);

        if (move)
            store_u32(entry + table->offset_at, move->to);
    }
}

void code_offsets_follow(uint8_t *records, size_t size, const move_list *moves)
{
    struct attribute attribute = {0};

    while (moves->count && attribute_next(records, size, &attribute)) {
        for (size_t i = 0; i < ARRAY_COUNT(tables); i++) {
            if (tables[i].id == attribute.id)
                follow_table(&tables[i], records + attribute.end - attribute.size, attribute.size,
                             moves);
        }
    }
}
