#include "sass/site_writer.h"

#include "base/util.h"
#include "sass/drain.h"
#include "sass/encode.h"
#include "sass/timing.h"

enum { PREDICATE_STALL = 13, STACK_ALIGNMENT = 16 };

static void add_wait(struct site_writer *writer, struct sass_word *word)
{
    if (writer->wait)
        sass_set(word, SASS_WAIT_MASK, sass_get(*word, SASS_WAIT_MASK) | writer->wait);
    writer->wait = 0;
}

void site_put_word(struct site_writer *writer, struct sass_word word)
{
    add_wait(writer, &word);
    writer->out_of_memory |= !vec_push(writer->stubs->text, word);
}

void site_put(struct site_writer *writer, struct sass_insn insn, unsigned stall, unsigned barrier)
{
    insn.control = (struct sass_control){stall, SASS_NO_BARRIER, SASS_NO_BARRIER, 0};
    *(insn.op == SASS_LDL ? &insn.control.write_barrier : &insn.control.read_barrier) = barrier;
    site_put_word(writer, sass_encode(&insn));
}

/* The analysis counts on the longest drain. */
static void put_drain(struct site_writer *writer)
{
    writer->out_of_memory |=
        !sass_append_drain(writer->stubs->text, (struct stragglers){true, true});
    writer->wait = SASS_ALL_BARRIERS;
}

/* op is SASS_STL or SASS_LDL. depth is how far below the stack pointer the registers begin. */
static void move_registers(struct site_writer *writer, enum sass_op op, unsigned first,
                           unsigned count, uint32_t depth, unsigned barrier)
{
    struct sass_insn access = {op, .src = {sass_register(SASS_STACK_POINTER)}, .size = 4 * count,
                               .offset = -(int32_t)depth};

    *(op == SASS_LDL ? &access.dst : &access.src[1]) = sass_register(first);
    site_put(writer, access, CYCLES_TO_SET_BARRIER, barrier);
}

/* They lie below the template's own stack, pairs first since those must be aligned. Returns how
 * far below the stack pointer they reach. */
static uint32_t move_saved(struct site_writer *writer, const struct site_plan *plan,
                           enum sass_op op)
{
    const uint64_t *saved = plan->loan.saved.registers;
    uint32_t depth = plan->template->code.local_bytes;

    if (!plan->loan.saves_registers)
        return depth;
    for (unsigned width = 2; width; width--) {
        for (unsigned i = 0; i < ARRAY_COUNT(plan->loan.saved.registers); i++) {
            uint64_t pairs = saved[i] & saved[i] >> 1 & UINT64_C(0x5555555555555555);
            uint64_t firsts = width == 2 ? pairs : saved[i] & ~(pairs | pairs << 1);

            for (; firsts; firsts &= firsts - 1) {
                depth += 4 * width;
                move_registers(writer, op, 64 * i + __builtin_ctzll(firsts), width, depth,
                               plan->cells[CELL_BARRIER]);
            }
        }
    }
    writer->wait = plan->cells[CELL_BARRIER_MASK];
    return depth;
}

static void move_predicates(struct site_writer *writer, const struct loan *loan, enum sass_op op)
{
    struct sass_insn insn = {op, .src[1] = sass_immediate(loan->saved.predicates)};

    *(op == SASS_P2R ? &insn.dst : &insn.src[0]) = sass_register(loan->predicate_keeper);
    if (loan->saved.predicates)
        site_put(writer, insn, op == SASS_P2R ? CYCLES_AFTER_READ : PREDICATE_STALL,
                 SASS_NO_BARRIER);
}

void site_put_plan(struct site_writer *writer, const struct site_plan *plan)
{
    struct site_stubs *stubs = writer->stubs;

    if (plan->drains)
        put_drain(writer);

    uint32_t depth = move_saved(writer, plan, SASS_STL);

    move_predicates(writer, &plan->loan, SASS_P2R);

    struct sass_word *copy =
        sass_append_template(stubs->text, plan->template, plan->cells, stubs->slots);

    if (copy)
        add_wait(writer, copy);
    writer->out_of_memory |= !copy;
    writer->wait =
        plan->template->has_one_barrier ? plan->cells[CELL_BARRIER_MASK] : SASS_ALL_BARRIERS;
    move_predicates(writer, &plan->loan, SASS_R2P);
    move_saved(writer, plan, SASS_LDL);
    writer->uses_stack |= depth != 0;
    stubs->registers = max_u64(stubs->registers, plan->loan.end + SASS_UNUSABLE_REGISTERS);
    stubs->stack_bytes = max_u64(stubs->stack_bytes, round_up(depth, STACK_ALIGNMENT));
}

static void set_link(struct site_writer *writer, unsigned reg, uint32_t bits)
{
    site_put(
        writer,
        (struct sass_insn){SASS_MOV, .dst = sass_register(reg), .src[1] = sass_immediate(bits)}, 1,
        SASS_NO_BARRIER);
}

void site_put_call(struct site_writer *writer, const struct site_body *body, unsigned barrier)
{
    const sass_text *text = writer->stubs->text;

    move_registers(writer, SASS_STL, body->link, 2, SITE_MAILBOX_BYTES, barrier);
    writer->wait = 1 << barrier;
    set_link(writer, body->link + 1, 0);
    set_link(writer, body->link, (text->count + 2) * sizeof *text->items);
    site_put_word(writer,
                  sass_control_word(SASS_CALL, (int64_t)body->at - (int64_t)text->count, 0));
    move_registers(writer, SASS_LDL, body->link, 2, SITE_MAILBOX_BYTES, barrier);
    writer->wait = 1 << barrier;
}

/* The link counts from the start of the text. */
void site_put_return(struct site_writer *writer, const struct site_body *body)
{
    site_put(writer,
             (struct sass_insn){SASS_RET, .src = {sass_register(body->link)},
                                .offset = -(int32_t)writer->stubs->text->count},
             sass_ops[SASS_RET].stall, SASS_NO_BARRIER);
}
