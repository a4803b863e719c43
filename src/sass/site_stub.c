#include "sass/site_stub.h"

#include "base/util.h"
#include "sass/encode.h"
#include "sass/site_plan.h"
#include "sass/timing.h"

enum {
    /* With the cycle of the instruction before, this outlasts every fixed latency of the kernel
     * but the tensor cores', which the analysis follows. */
    ARRIVAL_STALL = 9,
    PREDICATE_STALL = 13,
    REUSE_REACH = 3, /* instructions before a site whose kept operands might last until it */
    STACK_ALIGNMENT = 16,
    OPERATION_BRANCH = 0x147,
};

struct writer {
    struct site_stubs *stubs;
    uint8_t wait; /* the barriers that the next instruction must wait for */
    bool out_of_memory;
};

static void add_wait(struct writer *writer, struct sass_word *word)
{
    if (writer->wait)
        sass_set(word, SASS_WAIT_MASK, sass_get(*word, SASS_WAIT_MASK) | writer->wait);
    writer->wait = 0;
}

static void put_word(struct writer *writer, struct sass_word word)
{
    add_wait(writer, &word);
    writer->out_of_memory |= !vec_push(writer->stubs->text, word);
}

static void put(struct writer *writer, struct sass_insn insn, unsigned stall, unsigned barrier)
{
    insn.control = (struct sass_control){stall, SASS_NO_BARRIER, SASS_NO_BARRIER, 0};
    *(insn.op == SASS_LDL ? &insn.control.write_barrier : &insn.control.read_barrier) = barrier;
    put_word(writer, sass_encode(&insn));
}

/* Stores or loads the saved registers, pairs first since they must be aligned. Returns how far
 * below the stack pointer they reach. */
static uint32_t move_saved(struct writer *writer, const struct site_plan *plan, enum sass_op op)
{
    const uint64_t *saved = plan->loan.saved.registers;
    uint32_t depth = plan->own_bytes;

    for (unsigned width = 2; width; width--) {
        for (unsigned i = 0; i < ARRAY_COUNT(plan->loan.saved.registers); i++) {
            uint64_t pairs = saved[i] & saved[i] >> 1 & UINT64_C(0x5555555555555555);

            for (uint64_t rest = width == 2 ? pairs : saved[i] & ~(pairs * 3); rest;
                 rest &= rest - 1) {
                struct sass_insn access = {op, .src = {sass_register(SASS_STACK_POINTER)},
                                           .size = 4 * width};

                depth += access.size;
                access.offset = -(int32_t)depth;
                *(op == SASS_LDL ? &access.dst : &access.src[1]) =
                    sass_register(64 * i + __builtin_ctzll(rest));
                put(writer, access, CYCLES_TO_SET_BARRIER, plan->barrier);
            }
        }
    }
    if (depth > plan->own_bytes)
        writer->wait = 1 << plan->barrier;
    return depth;
}

static void move_predicates(struct writer *writer, const struct loan *loan, enum sass_op op)
{
    struct sass_insn insn = {op, .src[1] = sass_immediate(loan->saved.predicates)};

    *(op == SASS_P2R ? &insn.dst : &insn.src[0]) = sass_register(loan->predicate_keeper);
    if (loan->saved.predicates)
        put(writer, insn, op == SASS_P2R ? CYCLES_AFTER_READ : PREDICATE_STALL, SASS_NO_BARRIER);
}

static void drain(struct writer *writer)
{
    struct site_stubs *stubs = writer->stubs;

    if (!stubs->surveyed)
        stubs->stragglers = sass_find_stragglers(stubs->text, stubs->original_count);
    if (stubs->has_callers)
        stubs->stragglers = (struct stragglers){true, true};
    stubs->surveyed = true;
    writer->out_of_memory |= !sass_append_drain(stubs->text, stubs->stragglers);
    writer->wait = SASS_ALL_BARRIERS;
}

/* Returns whether it uses the stack. */
static bool put_probes(struct writer *writer, const struct site_plan *plan)
{
    struct site_stubs *stubs = writer->stubs;
    struct loan loan = plan->opened;
    uint32_t cells[SASS_CELLS];

    if (plan->drains)
        drain(writer);

    uint32_t depth = move_saved(writer, plan, SASS_STL);

    move_predicates(writer, &plan->loan, SASS_P2R);
    cells[CELL_BASE_SLOT] = stubs->base_slot;
    for (size_t i = 0; i < plan->runs.count && !writer->out_of_memory; i++) {
        const struct sass_template *template = site_plan_fill(plan, i, &loan, cells);
        struct sass_word *copy =
            template ? sass_append_template(stubs->text, template, cells, stubs->slots) : NULL;

        if (copy)
            add_wait(writer, copy);
        writer->out_of_memory |= !copy;
        writer->wait = 1 << plan->barrier;
    }
    move_predicates(writer, &plan->loan, SASS_R2P);
    move_saved(writer, plan, SASS_LDL);
    stubs->registers = max_u64(stubs->registers, plan->loan.end + SASS_UNUSABLE_REGISTERS);
    stubs->stack_bytes = max_u64(stubs->stack_bytes, round_up(depth, STACK_ALIGNMENT));
    return depth;
}

/* The instruction keeps its stall, which the kernel's later instructions count on. */
static void put_displaced(struct writer *writer, size_t at)
{
    sass_text *text = writer->stubs->text;
    struct sass_word word = text->items[at];

    sass_set(&word, SASS_REUSE, 0);
    if (sass_get(word, SASS_OPERATION) == OPERATION_BRANCH)
        sass_lengthen_branch(&word, (int64_t)at - (int64_t)text->count);
    put_word(writer, word);
}

/* An instruction is over when its result is there. */
static void await_displaced(struct writer *writer, struct sass_word displaced)
{
    unsigned barrier = sass_get(displaced, SASS_WRITE_BARRIER);

    put(writer, (struct sass_insn){.op = SASS_NOP}, ARRIVAL_STALL, SASS_NO_BARRIER);
    if (barrier < SASS_BARRIERS) {
        writer->wait = 1 << barrier;
        put(writer, (struct sass_insn){.op = SASS_NOP}, 1, SASS_NO_BARRIER);
    }
}

/* The branch waits as the instruction did, so that its operands are there for the probes. */
static void redirect(sass_text *text, size_t at, size_t stub)
{
    struct sass_word *site = &text->items[at];

    *site = sass_control_word(SASS_BRA, (int64_t)(stub - at), sass_get(*site, SASS_WAIT_MASK));
    sass_set_stall(site, ARRIVAL_STALL);
    for (size_t back = 1; back <= min_u64(at, REUSE_REACH); back++)
        sass_set(site - back, SASS_REUSE, 0);
}

int sass_attach_site(struct site_stubs *stubs, struct site_runs before, struct site_runs after,
                     struct attached_site *out)
{
    struct writer writer = {.stubs = stubs};
    struct site_plan first, second;
    sass_text *text = stubs->text;
    size_t at = (before.count ? before : after).items[0].site->at, stub = text->count;

    if (site_plan_make(stubs, before, false, &first) || site_plan_make(stubs, after, true, &second))
        return -ENOMEM;
    *out = (struct attached_site){.refusal = first.refusal ? first.refusal : second.refusal};
    if (out->refusal)
        return 0;
    if (before.count)
        out->uses_stack = put_probes(&writer, &first);
    out->moved_to = text->count;
    put_displaced(&writer, at);
    if (after.count) {
        await_displaced(&writer, text->items[at]);
        out->uses_stack |= put_probes(&writer, &second);
    }
    put_word(&writer, sass_control_word(SASS_BRA, (int64_t)(at + 1) - (int64_t)text->count, 0));
    redirect(text, at, stub);
    return writer.out_of_memory ? -ENOMEM : 0;
}
