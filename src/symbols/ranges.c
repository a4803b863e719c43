#include "symbols/ranges.h"

/* A range may hold a few smaller ones, such as a function's other entries. */
enum { NESTED_RANGES = 8 };

void code_ranges_add(struct code_ranges *ranges, struct code_range range)
{
    if (range.start && range.start < range.end && vec_push(&ranges->list, range))
        ranges->is_sorted = false;
}

static int compare_ranges(const void *a, const void *b)
{
    const struct code_range *left = a, *right = b;

    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return (left->item > right->item) - (left->item < right->item);
}

const struct code_range *code_ranges_find(struct code_ranges *ranges, uint64_t address)
{
    struct code_range *items = ranges->list.items;
    size_t low = 0, high = ranges->list.count;

    if (!ranges->is_sorted && high)
        qsort(items, high, sizeof *items, compare_ranges);
    ranges->is_sorted = true;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t back = 1; back <= low && back <= NESTED_RANGES; back++)
        if (address < items[low - back].end)
            return &items[low - back];
    return NULL;
}
