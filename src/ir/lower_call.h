/* What the inlined helpers share. */
#pragma once

#include "ir/lower.h"

/* Arguments, counted from 0 for r1. */
enum { MAP_ARGUMENT, KEY_ARGUMENT, VALUE_ARGUMENT, FLAGS_ARGUMENT };

/* A call, and for a map helper, one of the maps that it may name. */
struct call {
    struct lowering *lowering;
    struct ir_builder *builder;
    const struct verified_step *step;
    const struct map *map;
    struct ir_operand other_map; /* not 0 in lanes that name another */
    uint32_t detail;
};

static inline struct ir_wide call_argument(const struct call *call, unsigned index)
{
    return lower_get(call->lowering, call->step, index + 1);
}

static inline struct place call_pointee(const struct call *call, unsigned index)
{
    return (struct place){&call->step->pointers[index], call_argument(call, index),
                          .unless = call->other_map};
}

static inline enum ir_space lower_space_of(const struct map *map)
{
    return map_is_in_host_memory(map) ? IR_HOST : IR_MAPS;
}

/* Copies any number of bytes, in the lanes that to.unless leaves. */
void lower_copy(struct lowering *lowering, struct place to, struct place from, uint32_t size);

/* Counts one loss of the map's for each enabled lane in which unless is 0. */
void lower_count_loss(struct lowering *lowering, const struct map *map, enum map_loss loss,
                      struct ir_operand unless);
