/* The probe's side of the protocol in abi/ring.h. */
#pragma once

#include "abi/ring.h"
#include "ir/lower_call.h"

/* The enabled lanes' records in one ring. */
struct batch {
    struct lowering *lowering;
    struct ir_builder *builder;
    const struct map *map;
    struct ring_shape shape;
    struct pointer_facts facts;

    struct ir_operand lanes, bytes;
    struct ir_operand follower; /* 0 in the lane that makes the atomics */
    struct ir_operand start;    /* counted from the ring's data_offset */
    struct ir_operand span;     /* where the lane's record begins, counted alike */
    struct ir_branch placed;
    struct place record; /* the lane's data */
};

/* Finds room for size bytes a lane and writes the headers, or counts the loss. The code up to
 * batch_end runs only if there was room. */
void batch_begin(struct batch *batch, struct lowering *lowering, const struct map *map,
                 struct ir_operand size);

/* Commits the records. Gives 0, or -ENOSPC. */
struct ir_wide batch_end(struct batch *batch);

/* Leaves each record for batch_submit. Gives its address, or NULL. */
struct ir_wide batch_end_reserved(struct batch *batch);

void batch_submit(struct lowering *lowering, const struct map *map, struct ir_operand record,
                  bool discard);

/* A fresh load. Addresses count from the ring's start. */
struct ir_wide batch_load(struct lowering *lowering, const struct map *map,
                          struct ir_operand address, unsigned size, struct ir_operand unless);
