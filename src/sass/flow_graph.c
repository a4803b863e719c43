#include "sass/flow_graph.h"

enum { WORD_BYTES = sizeof(struct sass_word), NOWHERE = -1 };
enum { OPCODE_MOV_IMMEDIATE = 0x802, OPCODE_CALL = 0x944, RETURN_ADDRESS_REACH = 64 };

/* What leads to an instruction. */
enum { STARTS_BLOCK = 1, IS_LABEL = 2, FOLLOWS_CALL = 4, IS_JUMP_TARGET = 8 };

static int64_t target_of(const struct sass_function *function, size_t at)
{
    int64_t offset = (int64_t)(at + 1) * WORD_BYTES + sass_branch_distance(function->words[at]);

    if (offset < 0 || offset % WORD_BYTES || (uint64_t)offset / WORD_BYTES >= function->count)
        return NOWHERE;
    return offset / WORD_BYTES;
}

/* ptxas also uses CALL as a jump. A real one is preceded by a move of its return address. */
static bool sets_return_address(const struct sass_function *function, size_t at)
{
    for (size_t back = 1; back <= at && back <= RETURN_ADDRESS_REACH; back++) {
        struct sass_word word = function->words[at - back];

        if (sass_get(word, SASS_OPCODE) == OPCODE_MOV_IMMEDIATE &&
            sass_get(word, SASS_FIELD(32, 32)) == (at + 1) * WORD_BYTES)
            return true;
    }
    return false;
}

static enum sass_transfer transfer_of(const struct sass_function *function, size_t at)
{
    struct sass_word word = function->words[at];
    unsigned operation = sass_get(word, SASS_OPERATION);

    if (operation < OP_FIRST_CONTROL || operation > OP_LAST_CONTROL)
        return TRANSFER_NONE;
    if (operation == OP_BRA || sass_starts_collective(word))
        return target_of(function, at) == NOWHERE ? TRANSFER_UNKNOWN : TRANSFER_BRANCH;
    switch (operation) {
    case OP_CALL:
        if (sass_get(word, SASS_OPCODE) != OPCODE_CALL || sass_bit(word, BIT_HAS_UNIFORM) ||
            target_of(function, at) == NOWHERE)
            return TRANSFER_FAR_CALL;
        return sets_return_address(function, at) ? TRANSFER_CALL : TRANSFER_BRANCH;
    case OP_CALL_ABSOLUTE:
        return TRANSFER_FAR_CALL;
    case OP_RET:
        return TRANSFER_RETURN;
    case OP_BRX:
    case OP_BRXU:
        return function->jump_target_count ? TRANSFER_TABLE : TRANSFER_UNKNOWN;
    case OP_EXIT:
        return TRANSFER_EXIT;
    default:
        return sass_operations[operation].name ? TRANSFER_NONE : TRANSFER_UNKNOWN;
    }
}

static bool is_call(struct sass_word word)
{
    unsigned operation = sass_get(word, SASS_OPERATION);

    return operation == OP_CALL || operation == OP_CALL_ABSOLUTE;
}

static bool may_be_skipped(struct sass_word word)
{
    bool tests_warp = sass_get(word, SASS_OPERATION) == OP_BRA && sass_get(word, SASS_FIELD(32, 2));

    return sass_get(word, SASS_GUARD) != SASS_ALWAYS ||
           sass_get(word, SASS_SECOND_GUARD) != SASS_ALWAYS || tests_warp ||
           sass_starts_collective(word);
}

static void mark_blocks(struct sass_graph *graph, uint32_t *marks)
{
    const struct sass_function *function = graph->function;

    marks[0] = STARTS_BLOCK | IS_LABEL;
    for (size_t i = 0; i < function->jump_target_count; i++) {
        uint32_t offset = function->jump_targets[i];

        if (offset % WORD_BYTES || offset / WORD_BYTES >= function->count)
            graph->is_opaque = true;
        else
            marks[offset / WORD_BYTES] |= STARTS_BLOCK | IS_LABEL | IS_JUMP_TARGET;
    }
    for (size_t at = 0; at < function->count; at++) {
        struct sass_word word = function->words[at];
        enum sass_transfer transfer = transfer_of(function, at);

        sass_read_operands(word, &graph->operands[at]);
        if (transfer == TRANSFER_NONE)
            continue;
        marks[at + 1] |= STARTS_BLOCK | (may_be_skipped(word) ? 0 : IS_LABEL) |
                         (is_call(word) ? IS_LABEL | FOLLOWS_CALL : 0);
        if (transfer == TRANSFER_BRANCH || transfer == TRANSFER_CALL)
            marks[target_of(function, at)] |= STARTS_BLOCK | IS_LABEL;
        graph->has_calls |= transfer == TRANSFER_CALL;
        graph->has_far_calls |= transfer == TRANSFER_FAR_CALL;
        graph->is_opaque |= transfer == TRANSFER_UNKNOWN;
    }
}

/* Replaces the marks of first instructions by their blocks' numbers. */
static bool make_blocks(struct sass_graph *graph, uint32_t *marks)
{
    const struct sass_function *function = graph->function;
    size_t count = 0;

    for (size_t at = 0; at < function->count; at++)
        count += marks[at] & STARTS_BLOCK;
    graph->blocks = calloc(count + 1, sizeof *graph->blocks);
    if (!graph->blocks)
        return false;
    for (uint32_t at = 0; at < function->count; at++) {
        if (!marks[at])
            continue;
        graph->blocks[graph->block_count] = (struct sass_block){
            .first = at,
            .follows_call = marks[at] & FOLLOWS_CALL,
            .is_jump_target = marks[at] & IS_JUMP_TARGET,
            .is_label = marks[at] & IS_LABEL,
        };
        marks[at] = graph->block_count++;
    }
    graph->blocks[count].first = function->count;
    for (struct sass_block *block = graph->blocks; block < graph->blocks + count; block++) {
        uint32_t last = block[1].first - 1;

        block->end = last + 1;
        block->transfer = transfer_of(function, last);
        block->falls_through = block->end < function->count &&
                               (!block->transfer || may_be_skipped(function->words[last]));
        if (block->transfer == TRANSFER_BRANCH || block->transfer == TRANSFER_CALL)
            block->target = marks[target_of(function, last)];
    }
    return true;
}

bool sass_graph_build(const struct sass_function *function, struct sass_graph *out)
{
    uint32_t *marks = calloc(function->count + 1, sizeof *marks);
    bool built = false;

    *out = (struct sass_graph){.function = function,
                               .operands =
                                   reallocarray(NULL, function->count + 1, sizeof *out->operands)};
    if (marks && out->operands) {
        mark_blocks(out, marks);
        built = make_blocks(out, marks);
    }
    free(marks);
    return built;
}

void sass_graph_free(struct sass_graph *graph)
{
    free(graph->operands);
    free(graph->blocks);
}
