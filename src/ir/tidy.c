/* Moves a site's inputs to the front, and numbers values and labels in order of appearance, so
 * that programs which do the same are the same bytes. */
#include <string.h>

#include "ir/blocks.h"

struct numbering {
    uint32_t *numbers; /* by old number; 0 until it has a new one */
    uint32_t count;
};

static uint32_t renumber(struct numbering *numbering, uint32_t old)
{
    if (!numbering->numbers[old])
        numbering->numbers[old] = ++numbering->count;
    return numbering->numbers[old];
}

/* Returns how many different ones there are. The one at index i gives value i + 1. */
static uint32_t gather_inputs(const struct ir_program *program, struct numbering *values,
                              struct ir_insn *out)
{
    for (const struct ir_insn *insn = program->insns; insn < program->insns + program->insn_count;
         insn++) {
        uint32_t at = 0;

        if (!ir_is_site_input(insn))
            continue;
        while (at < values->count &&
               (out[at].detail != insn->detail || out[at].offset != insn->offset))
            at++;
        values->count += at == values->count;
        out[at] = *insn;
        out[at].dst[0] = values->numbers[insn->dst[0]] = at + 1;
    }
    return values->count;
}

static struct ir_insn renumbered(struct ir_insn insn, struct numbering *values,
                                 struct numbering *labels)
{
    for (unsigned i = 0; i < IR_SOURCES; i++)
        if (insn.src[i].is_value)
            insn.src[i].bits = renumber(values, insn.src[i].bits);
    for (unsigned i = 0; i < 2 && insn.dst[i]; i++)
        insn.dst[i] = renumber(values, insn.dst[i]);
    if (insn.op >= IR_LABEL)
        insn.offset = renumber(labels, insn.offset) - 1;
    return insn;
}

bool ir_tidy(struct ir_program *program)
{
    struct numbering values = {.numbers = calloc(program->value_count, sizeof(uint32_t))};
    struct numbering labels = {.numbers = calloc(program->label_count + 1, sizeof(uint32_t))};
    struct ir_insn *insns = calloc(program->insn_count + 1, sizeof *insns);
    bool fits = values.numbers && labels.numbers && insns, all_enabled = true;
    uint32_t count = fits ? gather_inputs(program, &values, insns) : 0;

    for (uint32_t at = 0; fits && at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        if (!ir_is_site_input(insn) && !(insn->op == IR_ENABLE_ALL && all_enabled))
            insns[count++] = renumbered(*insn, &values, &labels);
        if (insn->op >= IR_ENABLE_ALL)
            all_enabled = insn->op == IR_ENABLE_ALL;
    }
    free(fits ? program->insns : insns);
    if (fits) {
        program->insns = insns;
        program->insn_count = count;
        program->value_count = values.count + 1;
        program->label_count = labels.count;
    }
    free(values.numbers);
    free(labels.numbers);
    return fits;
}
