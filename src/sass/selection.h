/* What the parts of instruction selection share. */
#pragma once

#include "sass/site_form.h"
#include "sass/values.h"

enum { HAS_MAPS, ENABLED, FIRST_SCRATCH_PREDICATE, PREDICATES = 7 };

/* The last global address that was computed, for the accesses to its neighbours. */
struct recent_address {
    struct sass_operand pair; /* RZ if there is none */
    struct ir_operand index;
    uint32_t addend;
    enum ir_space space;
    size_t used_at;
};

struct selection {
    const struct ir_program *program;
    struct sass_code *code;
    struct sass_value *values;
    struct sass_operand maps;      /* the address of the map memory */
    struct sass_predicate enabled; /* HAS_MAPS while all lanes are */
    struct sass_predicate lanes;   /* those that the probe runs in, were there maps */
    unsigned scratch_turn, scratch_count;
    struct recent_address recent;
};

static const struct sass_operand ZERO;
static const struct sass_predicate ALWAYS;

static inline void emit(struct selection *selection, struct sass_insn insn)
{
    sass_emit(selection->code, insn);
}

static inline struct sass_predicate scratch_predicate(struct selection *selection)
{
    unsigned turn = selection->scratch_turn++ % selection->scratch_count;

    return sass_predicate(FIRST_SCRATCH_PREDICATE + turn);
}

static inline struct sass_operand home(struct selection *selection, uint32_t number)
{
    struct sass_value *value = &selection->values[number];

    if (number != IR_NO_VALUE && value->home.kind == OPERAND_ZERO)
        value->home = sass_new_virtual(selection->code, 1);
    return value->home;
}

static inline struct sass_operand source(struct selection *selection, struct ir_operand operand)
{
    if (operand.is_value)
        return home(selection, operand.bits);
    return operand.bits ? sass_immediate(operand.bits) : ZERO;
}

static inline void move(struct selection *selection, struct sass_operand to,
                        struct sass_operand from)
{
    emit(selection, (struct sass_insn){SASS_MOV, .dst = to, .src = {ZERO, from}});
}

static inline struct sass_operand in_register(struct selection *selection,
                                              struct ir_operand operand)
{
    struct sass_operand place = source(selection, operand);

    if (place.kind != OPERAND_IMMEDIATE)
        return place;
    struct sass_operand temporary = sass_new_virtual(selection->code, 1);
    move(selection, temporary, place);
    return temporary;
}

/* Sets result to (the condition holds for the operands && also). */
void select_compare(struct selection *selection, enum ir_condition condition,
                    const struct ir_operand operands[4], struct sass_predicate result,
                    struct sass_predicate also);

void select_access(struct selection *selection, const struct ir_insn *insn);

/* Finds the lanes and reads the site's inputs. Returns how many instructions that covers: for a
 * caller, all. */
unsigned select_site(struct selection *selection, const struct sass_site_form *form);
