#include "verify/value.h"

#include "base/util.h"

static struct value unlinked(struct value value)
{
    value.lookup = 0;
    value.link = (struct link){0};
    return value;
}

bool value_differs(const struct value *value, uint64_t constant, unsigned bits)
{
    struct word range = scalar_word(&value->number, bits), one = word_constant(constant, bits);
    struct gap gap = value->gap;

    return (gap.bits && gap.bits <= bits &&
            !((constant ^ (int64_t)gap.constant) & low_mask(gap.bits))) ||
           !word_includes(&range, &one);
}

static bool keeps_gap(const struct value *value, struct gap gap)
{
    return !gap.bits || value_differs(value, (int64_t)gap.constant, gap.bits);
}

struct value value_join(const struct value *a, const struct value *b)
{
    struct value result;

    if (a->kind == VALUE_UNSET || b->kind == VALUE_UNSET)
        return (struct value){0};
    if ((a->kind == VALUE_MAP_VALUE && value_is_null(b)) ||
        (b->kind == VALUE_MAP_VALUE && value_is_null(a))) {
        result = unlinked(a->kind == VALUE_MAP_VALUE ? *a : *b);
        result.nullable = true;
        return result;
    }
    if (a->kind != b->kind || a->frame != b->frame)
        return value_lost(LOSS_PATHS);
    result = unlinked(*a);
    result.number = scalar_join(&a->number, &b->number);
    if (!a->gap.bits || !keeps_gap(b, a->gap))
        result.gap = keeps_gap(a, b->gap) ? b->gap : (struct gap){0};
    result.maps |= b->maps;
    result.nullable |= b->nullable;
    result.loss = a->loss ? a->loss : b->loss;
    return result;
}

bool value_same_kind(const struct value *a, const struct value *b)
{
    return a->kind == b->kind && a->frame == b->frame && a->maps == b->maps &&
           a->nullable == b->nullable;
}

bool value_includes(const struct value *outer, const struct value *inner)
{
    return value_same_kind(outer, inner) && scalar_includes(&outer->number, &inner->number) &&
           keeps_gap(inner, outer->gap);
}

bool value_same_region(const struct map_set *maps, const struct value *a, const struct value *b)
{
    if (a->kind != b->kind || a->nullable || b->nullable)
        return false;
    if (a->kind == VALUE_MAP_VALUE)
        return (a->lookup && a->lookup == b->lookup) || maps_single_value(maps, a->maps | b->maps);
    if (a->kind == VALUE_RECORD)
        return a->frame == b->frame;
    return a->kind == VALUE_STACK || a->kind == VALUE_CONTEXT;
}

bool value_is_fixed(const struct map_set *maps, const struct value *value)
{
    if (value->kind == VALUE_UNSET || value->kind == VALUE_RECORD ||
        !scalar_is_constant(&value->number))
        return false;
    if (value->kind == VALUE_MAP_VALUE)
        return !value->nullable && maps_single_value(maps, value->maps);
    return value->kind != VALUE_MAP || is_power_of_two(value->maps);
}

struct value value_bytes(const struct value *value, unsigned first, unsigned size)
{
    struct scalar number = value_as_number(value);
    struct value part;

    if (!first && (size == 8 || number.wide.umax <= low_mask(8 * size)))
        return *value;
    if (first)
        number = scalar_apply(EBPF_RSH, &number, 8 * first);
    part = value_number(scalar_truncate(&number, size));
    if (value->kind != VALUE_NUMBER)
        part.loss = LOSS_ARITHMETIC;
    else if (!first)
        part.link = link_truncate(value->link, number.wide.umax, 8 * size);
    return part;
}

uint64_t maps_of_kind(const struct map_set *maps, uint64_t mask, enum map_kind kind)
{
    uint64_t found = 0;

    for (; mask; mask &= mask - 1)
        if (map_kind_of(maps_first(maps, mask)->type) == kind)
            found |= mask & -mask;
    return found;
}

uint64_t maps_shared(const struct map_set *maps, uint64_t mask)
{
    uint64_t found = 0;

    for (; mask; mask &= mask - 1) {
        const struct map *map = maps_first(maps, mask);
        enum map_kind kind = map_kind_of(map->type);

        if (!map->frozen && kind != KIND_THREAD_ARRAY && kind != KIND_RING &&
            map->type != MAP_WARP_STATE)
            found |= mask & -mask;
    }
    return found;
}

const struct map *maps_single_value(const struct map_set *maps, uint64_t mask)
{
    const struct map *map = is_power_of_two(mask) ? maps_first(maps, mask) : NULL;

    return map && map_kind_of(map->type) == KIND_ARRAY && map->max_entries == 1 ? map : NULL;
}
