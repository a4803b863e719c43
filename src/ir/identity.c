#include "ir/identity.h"

#include <stddef.h>

#include "abi/identity.h"
#include "ir/build.h"

struct lookup {
    ir_insn_list insns;
    uint32_t value_count, table;
    bool failed;
    /* What the lanes that are enabled now have found. */
    struct found {
        struct ir_operand slot, first_key, launch, stream[2], range;
    } found;
};

/* A field of a struct identity, which is the grid's own if rank is below IDENTITY_REACH. */
struct field {
    struct ir_operand words[2], rank;
};

static bool is_identity(const struct ir_insn *insn)
{
    return insn->op == IR_SPECIAL && insn->detail >= IR_LAUNCH_ID && insn->detail <= IR_RANGE;
}

bool ir_reads_identity(const struct ir_program *program)
{
    for (uint32_t i = 0; i < program->insn_count; i++)
        if (is_identity(&program->insns[i]))
            return true;
    return false;
}

static void append(struct lookup *lookup, struct ir_insn insn)
{
    lookup->failed |= !vec_push(&lookup->insns, insn);
}

static struct ir_operand compute(struct lookup *lookup, struct ir_insn insn)
{
    insn.dst[0] = lookup->value_count++;
    append(lookup, insn);
    return ir_value(insn.dst[0]);
}

static struct ir_operand apply(struct lookup *lookup, struct ir_operand a, enum ir_op op,
                               struct ir_operand b)
{
    return compute(lookup, (struct ir_insn){op, .src = {a, b}});
}

static struct ir_operand if_own(struct lookup *lookup, const struct field *field,
                                struct ir_operand then, struct ir_operand otherwise)
{
    struct ir_insn insn =
        ir_conditional(IR_SELECT, ir_test(field->rank, IR_LT, ir_constant(IDENTITY_REACH)));

    insn.src[4] = then;
    insn.src[5] = otherwise;
    return compute(lookup, insn);
}

static void find_slot(struct lookup *lookup)
{
    struct ir_operand low = compute(lookup, (struct ir_insn){IR_SPECIAL, IR_GRID_ID, .offset = 0});
    struct ir_operand high = compute(lookup, (struct ir_insn){IR_SPECIAL, IR_GRID_ID, .offset = 1});
    struct ir_operand lap = compute(
        lookup, (struct ir_insn){IR_SHR_LOW, .src = {low, high, ir_constant(IDENTITY_SLOT_BITS)}});
    struct ir_operand index = apply(lookup, low, IR_AND, ir_constant(IDENTITY_SLOTS - 1));

    lookup->found.slot = apply(lookup, index, IR_MUL, ir_constant(sizeof(struct identity_slot)));
    lookup->found.first_key =
        apply(lookup, apply(lookup, lap, IR_SHL, ir_constant(IDENTITY_RANK_BITS)), IR_OR,
              ir_constant(IDENTITY_FIRST_RANK));
}

/* The marker ended before the launch began, so the SM's cache will do. */
static struct field load_field(struct lookup *lookup, uint32_t offset, unsigned count)
{
    struct field field = {0};

    for (unsigned i = 0; i < count; i++) {
        uint32_t value = lookup->value_count++, key = lookup->value_count++;

        append(lookup, (struct ir_insn){IR_LOAD, IR_CACHED, IR_RINGS, sizeof(struct identity_word),
                                        lookup->table + offset + i * sizeof(struct identity_word),
                                        .dst = {value, key}, .src = {lookup->found.slot}});
        struct ir_operand rank = apply(lookup, ir_value(key), IR_SUB, lookup->found.first_key);

        field.words[i] = ir_value(value);
        field.rank = i ? apply(lookup, field.rank, IR_OR, rank) : rank;
    }
    return field;
}

/* The words are 0 if the grid has no identity, and so is the result. */
static struct ir_operand read_field(struct lookup *lookup, uint32_t offset, unsigned count,
                                    struct ir_operand *words)
{
    const struct ir_operand no = ir_constant(0), yes = ir_constant(1);

    if (!lookup->found.slot.is_value)
        find_slot(lookup);
    struct field launched =
        load_field(lookup, offsetof(struct identity_slot, launched) + offset, count);
    struct field replayed =
        load_field(lookup, offsetof(struct identity_slot, replayed) + offset, count);

    for (unsigned i = 0; i < count; i++)
        words[i] = if_own(lookup, &replayed, replayed.words[i],
                          if_own(lookup, &launched, launched.words[i], no));
    /* Of a launch that runs probes only the stream can be 0. */
    return count == 1 ? words[0]
                      : if_own(lookup, &replayed, yes, if_own(lookup, &launched, yes, no));
}

static void find_field(struct lookup *lookup, uint32_t offset, unsigned count,
                       struct ir_operand *words)
{
    struct ir_operand known = read_field(lookup, offset, count, words), yes = ir_constant(1);

    append(lookup, (struct ir_insn){IR_STORE, .space = IR_RINGS, .size = sizeof(uint32_t),
                                    lookup->table + offsetof(struct identity_table, missed),
                                    .src = {[IR_UNLESS] = known, [IR_DATA_LOW] = yes}});
}

static struct ir_operand find_word(struct lookup *lookup, enum ir_special which, uint32_t word)
{
    struct found *found = &lookup->found;

    if (which == IR_STREAM) {
        if (!found->stream[0].is_value)
            find_field(lookup, offsetof(struct identity, stream), 2, found->stream);
        return found->stream[word];
    }
    if (word)
        return ir_constant(0);
    if (which == IR_RANGE) {
        if (!found->range.is_value)
            find_field(lookup, offsetof(struct identity, range), 1, &found->range);
        return apply(lookup, found->range, IR_AND, ir_constant(~IDENTITY_PROBED));
    }
    if (!found->launch.is_value)
        find_field(lookup, offsetof(struct identity, launch), 1, &found->launch);
    return found->launch;
}

static int replace_insns(struct ir_program *program, struct lookup *lookup, struct error *error)
{
    if (lookup->failed) {
        vec_free(&lookup->insns);
        return error_no_memory(error);
    }
    free(program->insns);
    program->insns = lookup->insns.items;
    program->insn_count = lookup->insns.count;
    program->value_count = lookup->value_count;
    return 0;
}

int ir_look_up_identity(struct ir_program *program, uint32_t table, struct error *error)
{
    struct lookup lookup = {.value_count = program->value_count, .table = table};

    for (uint32_t i = 0; i < program->insn_count; i++) {
        struct ir_insn insn = program->insns[i];

        if (insn.op >= IR_ENABLE_ALL)
            lookup.found = (struct found){0};
        if (is_identity(&insn))
            insn = (struct ir_insn){IR_MOV, .dst = {insn.dst[0]},
                                    .src = {find_word(&lookup, insn.detail, insn.offset)}};
        append(&lookup, insn);
    }
    return replace_insns(program, &lookup, error);
}

/* All lanes read one word, so the warp passes or jumps as a whole. */
static void enable_if_probed(struct lookup *lookup)
{
    struct ir_operand range;

    read_field(lookup, offsetof(struct identity, range), 1, &range);
    append(lookup, ir_conditional(IR_ENABLE, ir_test(range, IR_GE, ir_constant(IDENTITY_PROBED))));
}

int ir_add_gate(struct ir_program *program, uint32_t table, struct error *error)
{
    struct lookup lookup = {.value_count = program->value_count, .table = table};
    uint32_t at = 0;

    if (!program->insn_count)
        return 0;
    uint32_t end = program->label_count++;

    while (at < program->insn_count && ir_is_site_input(&program->insns[at]))
        append(&lookup, program->insns[at++]);
    enable_if_probed(&lookup);
    append(&lookup, (struct ir_insn){IR_JUMP_IF_NONE, IR_ALWAYS_PAYS, .offset = end});
    append(&lookup, (struct ir_insn){.op = IR_ENABLE_ALL});
    while (at < program->insn_count)
        append(&lookup, program->insns[at++]);
    append(&lookup, (struct ir_insn){IR_LABEL, .offset = end});
    return replace_insns(program, &lookup, error);
}

int ir_make_chooser(const struct map_set *gated, bool splits, struct ir_program *out,
                    struct error *error)
{
    struct lookup lookup = {.value_count = 1};

    *out = (struct ir_program){.label_count = 1};
    if (gated) {
        out->rings_at = gated->total_bytes;
        lookup.table = gated->identity_offset;
        enable_if_probed(&lookup);
    }
    if (splits) {
        struct ir_operand slot =
            compute(&lookup, (struct ir_insn){IR_SPECIAL, .detail = IR_WARP_SLOT});
        struct ir_operand is_odd = apply(&lookup, slot, IR_AND, ir_constant(1));

        append(&lookup, ir_conditional(IR_NARROW, ir_test(is_odd, IR_EQ, ir_constant(0))));
    }
    append(&lookup, (struct ir_insn){IR_JUMP_IF_NONE, .detail = IR_ALWAYS_PAYS});
    append(&lookup, (struct ir_insn){.op = IR_LABEL});
    return replace_insns(out, &lookup, error);
}
