/* What the inlined helpers share. */
#pragma once

#include "ir/control.h"
#include "ir/lower.h"

/* Arguments, counted from 0 for r1. */
enum { MAP_ARGUMENT, KEY_ARGUMENT, VALUE_ARGUMENT, FLAGS_ARGUMENT };

/* A call, and for a helper that takes a map, one of those that it may name. Only the lanes that
 * name this one are enabled. */
struct call {
    struct lowering *lowering;
    struct ir_builder *builder;
    const struct verified_step *step;
    const struct map *map;
    uint32_t detail;
};

static inline struct ir_wide call_argument(const struct call *call, unsigned index)
{
    return lower_get(call->lowering, call->step, index + 1);
}

static inline struct place call_pointee(const struct call *call, unsigned index)
{
    return (struct place){&call->step->pointers[index], .address = call_argument(call, index)};
}

/* As in pointer_facts.maps. */
static inline uint64_t lower_map_bit(const struct lowering *lowering, const struct map *map)
{
    return UINT64_C(1) << (map - lowering->maps->maps);
}

/* Copies any number of bytes to a map or a ring, in the lanes that to.unless leaves.
 * With an alignment of 16 in to.facts, it stores 16 bytes at a time. */
void lower_copy(struct lowering *lowering, struct place to, struct place from, uint32_t size);

/* Counts one loss of the map's for each enabled lane in which unless is 0. */
void lower_count_loss(struct lowering *lowering, const struct map *map, enum map_loss loss,
                      struct ir_operand unless);

/* A field of struct map_header, of 4 or 8 bytes. */
struct ir_wide lower_read_header(struct lowering *lowering, uint32_t offset, unsigned size,
                                 enum ir_load freshness);

/* Each gives the call's result. These two serve lookup, update and delete. */
struct ir_wide lower_array(const struct call *call);
struct ir_wide lower_hash(const struct call *call);
struct ir_wide lower_ring(const struct call *call);
struct ir_wide lower_print(const struct call *call);
struct ir_wide lower_timer(const struct call *call);
struct ir_wide lower_clock(const struct call *call);
struct ir_wide lower_kernel_arg(const struct call *call);
struct ir_wide lower_kernel_arg_size(const struct call *call);
struct ir_wide lower_is_leader(const struct call *call);
struct ir_wide lower_ballot(const struct call *call);
struct ir_wide lower_shuffle(const struct call *call);
struct ir_wide lower_reduce(const struct call *call);
struct ir_wide lower_sectors(const struct call *call);
struct ir_wide lower_bank_conflicts(const struct call *call);

/* The hash maps' share of the prologue and the epilogue. */
void lower_hash_begin(struct lowering *lowering, const struct verified_program *program);
void lower_hash_end(struct lowering *lowering);
