#include "sass/drain.h"

#include "base/util.h"
#include "sass/encode.h"

enum { DRAIN_BARRIER = 0, DRAIN_STALL = 4 };

enum straggler { NO_STRAGGLER, TENSOR_RESULT, MATH_RESULT, SURFACE_STORE, STRAGGLERS };

static const struct {
    uint16_t first, last; /* operations */
    enum straggler straggler;
} stragglers[] = {
    {0x037, 0x037, TENSOR_RESULT}, /* IMMA */
    {0x03c, 0x03f, TENSOR_RESULT}, /* HMMA, BMMA, DMMA */
    {0x100, 0x113, MATH_RESULT},   /* bit counts, conversions, MUFU */
    {0x19b, 0x1a0, SURFACE_STORE}, /* SUST, SURED */
};

static enum straggler straggler_of(struct sass_word word)
{
    unsigned operation = sass_get(word, SASS_OPERATION);

    for (size_t i = 0; i < ARRAY_COUNT(stragglers); i++)
        if (operation >= stragglers[i].first && operation <= stragglers[i].last &&
            sass_get(word, SASS_WRITE_BARRIER) == SASS_NO_BARRIER)
            return stragglers[i].straggler;
    return NO_STRAGGLER;
}

/* Followers name no register: the warp may have given some up with setmaxnreg, and naming one
 * faults even if no lane executes the instruction. */
static struct sass_word follower(enum sass_op op, unsigned stall)
{
    bool writes = op == SASS_LDS || op == SASS_POPC;
    struct sass_insn insn = {op, .guard = {.negate = op != SASS_POPC}, .size = 4};

    insn.control = (struct sass_control){stall, writes ? DRAIN_BARRIER : SASS_NO_BARRIER,
                                         writes ? SASS_NO_BARRIER : DRAIN_BARRIER, 0};
    return sass_encode(&insn);
}

struct stragglers sass_find_stragglers(sass_text *text, size_t count)
{
    bool found[STRAGGLERS] = {0};

    for (struct sass_word *word = text->items; word < text->items + count; word++) {
        enum straggler straggler = straggler_of(*word);

        found[straggler] = true;
        /* Nothing can follow a surface store without a valid surface, so it gets a barrier of its
         * own. Barriers count, so that only makes the kernel's waits longer. */
        if (straggler == SURFACE_STORE && sass_get(*word, SASS_READ_BARRIER) == SASS_NO_BARRIER)
            sass_set(word, SASS_READ_BARRIER, DRAIN_BARRIER);
    }
    return (struct stragglers){found[TENSOR_RESULT], found[MATH_RESULT]};
}

bool sass_append_drain(sass_text *text, struct stragglers found)
{
    if (found.math_result && !vec_push(text, follower(SASS_POPC, DRAIN_STALL)))
        return false;

    /* A tensor result has a fixed latency that outlasts the branch and the usual stalls. */
    unsigned stall = found.tensor_result ? SASS_MAX_STALL : DRAIN_STALL;
    return vec_push(text, follower(SASS_STG, stall)) && vec_push(text, follower(SASS_STS, stall)) &&
           vec_push(text, follower(SASS_LDS, DRAIN_STALL));
}
