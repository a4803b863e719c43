#include "sass/values.h"

enum { PAIRING_DISTANCE = 32 };

/* Walks backward, where an outermost loop begins at its jump and ends at its label. */
static void count_uses(const struct ir_program *program, struct sass_value *values)
{
    bool in_loop = false;
    uint32_t loop_label = 0;

    for (uint32_t at = program->insn_count; at--;) {
        const struct ir_insn *insn = &program->insns[at];

        if (!in_loop && insn->op == IR_JUMP_IF_ANY) {
            in_loop = true;
            loop_label = insn->offset;
        } else if (insn->op == IR_LABEL && insn->offset == loop_label) {
            in_loop = false;
        }
        for (unsigned i = 0; i < IR_SOURCES; i++)
            if (insn->src[i].is_value)
                values[insn->src[i].bits].reads++;
        for (unsigned i = 0; i < 2 && insn->dst[i]; i++) {
            struct sass_value *value = &values[insn->dst[i]];

            value->writes++;
            value->written_at = at;
            value->in_loop |= in_loop;
        }
    }
}

/* Words that are computed only to be stored together are computed straight into a pair. */
static void place_data_in_pair(struct sass_code *code, struct sass_value *values,
                               const struct ir_operand words[2], uint32_t at)
{
    struct sass_operand pair = {0};

    for (unsigned i = 0; i < 2; i++) {
        struct sass_value *value = words[i].is_value ? &values[words[i].bits] : NULL;

        if (!value || value->writes != 1 || value->reads != 1 || value->home.kind != OPERAND_ZERO ||
            at - value->written_at > PAIRING_DISTANCE)
            continue;
        if (pair.kind == OPERAND_ZERO)
            pair = sass_new_virtual(code, 2);
        value->home = sass_half(pair, i);
        value->owns_pair = true;
    }
}

static void place_pairs(const struct ir_program *program, struct sass_code *code,
                        struct sass_value *values)
{
    for (uint32_t at = 0; at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        if (insn->dst[1]) {
            struct sass_operand pair = sass_new_virtual(code, 2);

            for (unsigned i = 0; i < 2; i++)
                values[insn->dst[i]].home = sass_half(pair, i);
        }
        if (insn->size == 8) {
            place_data_in_pair(code, values, &insn->src[IR_DATA_LOW], at);
            place_data_in_pair(code, values, &insn->src[IR_EXPECTED_LOW], at);
        }
    }
}

struct sass_value *sass_survey_values(const struct ir_program *program, struct sass_code *code)
{
    struct sass_value *values = calloc(program->value_count, sizeof *values);

    if (values) {
        count_uses(program, values);
        place_pairs(program, code, values);
    }
    return values;
}
