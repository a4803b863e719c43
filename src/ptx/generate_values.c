#include "ptx/generate_values.h"

#include "base/vec.h"

/* From a jump to its label, or from a loop's label to its jump. */
struct region {
    uint32_t start, end;
    bool is_loop;
};

typedef VEC(struct region) region_list;

static void mention(struct ptx_value *value, uint32_t at, bool reads)
{
    if (!value->mentioned)
        *value = (struct ptx_value){.first = at, .mentioned = true, .read_first = reads};
    value->last = at;
}

static bool names_label(const struct ir_insn *insn)
{
    return insn->op >= IR_LABEL;
}

static void find_mentions(const struct ir_program *program, struct ptx_value *values,
                          uint32_t *label_ends)
{
    for (uint32_t at = 0; at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        for (unsigned i = 0; i < IR_SOURCES; i++)
            if (insn->src[i].is_value)
                mention(&values[insn->src[i].bits], at, true);
        for (unsigned i = 0; i < 2 && insn->dst[i]; i++)
            mention(&values[insn->dst[i]], at, false);
        if (names_label(insn))
            label_ends[insn->offset] = at;
    }
}

/* A value that outlives a region is cleared before the outermost such one. */
static void place(struct ptx_values *survey, uint32_t number, uint32_t at, const region_list *open)
{
    struct ptx_value *value = &survey->values[number];
    uint32_t before = at;

    if (value->first != at || value->cleared)
        return;
    vec_for_each (region, open) {
        if (region->end < at || (region->end >= value->last && !value->read_first))
            continue;
        before = region->start < before ? region->start : before;
        value->keeps_lanes |= region->is_loop;
    }
    value->cleared = before < at || value->read_first;
    if (value->cleared) {
        value->next_cleared = survey->cleared_before[before];
        survey->cleared_before[before] = number;
    }
}

static bool place_all(const struct ir_program *program, struct ptx_values *survey,
                      const uint32_t *label_ends)
{
    region_list open = {0};
    bool fits = true;

    for (uint32_t at = 0; fits && at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        while (open.count && open.items[open.count - 1].end <= at)
            open.count--;
        if (names_label(insn) && label_ends[insn->offset] > at)
            fits = vec_push(&open,
                            (struct region){at, label_ends[insn->offset], insn->op == IR_LABEL});
        for (unsigned i = 0; i < IR_SOURCES; i++)
            if (insn->src[i].is_value)
                place(survey, insn->src[i].bits, at, &open);
        for (unsigned i = 0; i < 2 && insn->dst[i]; i++)
            place(survey, insn->dst[i], at, &open);
    }
    vec_free(&open);
    return fits;
}

bool ptx_values_survey(const struct ir_program *program, struct ptx_values *out)
{
    uint32_t *label_ends = calloc(program->label_count + 1, sizeof *label_ends);

    out->values = calloc(program->value_count + 1, sizeof *out->values);
    out->cleared_before = calloc(program->insn_count + 1, sizeof *out->cleared_before);
    bool fits = label_ends && out->values && out->cleared_before;

    if (fits) {
        find_mentions(program, out->values, label_ends);
        fits = place_all(program, out, label_ends);
    }
    free(label_ends);
    return fits;
}

void ptx_values_free(struct ptx_values *values)
{
    free(values->values);
    free(values->cleared_before);
}
