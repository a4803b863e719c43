/* A function's control flow, as one thread sees it. */
#pragma once

#include "sass/analysis.h"
#include "sass/operands.h"

/* Where an instruction may lead, beside the next one. */
enum sass_transfer {
    TRANSFER_NONE,
    TRANSFER_BRANCH,   /* to its target; also a call that is not known to come back */
    TRANSFER_CALL,     /* to its target, which returns to the next instruction */
    TRANSFER_FAR_CALL, /* to code that is not known, which follows the ABI */
    TRANSFER_RETURN,
    TRANSFER_TABLE, /* to any of the function's jump targets */
    TRANSFER_EXIT,
    TRANSFER_UNKNOWN,
};

struct sass_block {
    uint32_t first, end; /* instructions */
    uint32_t target;     /* a block */
    uint8_t transfer;    /* of the last instruction: enum sass_transfer */
    bool falls_through;  /* the last instruction may be skipped, or transfers nothing */
    bool follows_call;   /* a return may lead here */
    bool is_jump_target; /* TRANSFER_TABLE may lead here */
    bool is_label;       /* more than the block before leads here, or nothing that is known */
};

struct sass_graph {
    const struct sass_function *function;
    struct sass_operands *operands; /* of each instruction */
    struct sass_block *blocks;
    uint32_t block_count;
    bool has_calls, has_far_calls;
    bool is_opaque; /* some transfer leads nobody knows where */
};

/* False when memory runs out. The graph must be freed either way. */
bool sass_graph_build(const struct sass_function *function, struct sass_graph *out);
void sass_graph_free(struct sass_graph *graph);

/* In bytes, from the next instruction. */
static inline int64_t sass_branch_distance(struct sass_word word)
{
    return (sass_get_signed(word, SASS_FIELD(34, 48)) * 256 +
            (int64_t)sass_get(word, SASS_FIELD(16, 8))) *
           4;
}

static inline bool sass_starts_collective(struct sass_word word)
{
    return sass_get(word, SASS_OPERATION) == OP_WARPSYNC && sass_bit(word, 86);
}

/* Each fills in its part of the sites' moments. It fails with -ENOMEM, or with -ELOOP if the answer
 * takes too long to settle. Liveness comes first. */
int sass_find_live(const struct sass_graph *graph, struct sass_analysis *analysis);
int sass_find_in_flight(const struct sass_graph *graph, struct sass_analysis *analysis);

/* Passes over a function after which it is given up. */
enum { SASS_MAX_PASSES = 500 };
