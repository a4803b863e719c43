#include "sass/template.h"

#include <string.h>

#include "base/util.h"
#include "sass/encode.h"
#include "sass/passes.h"

struct form_templates {
    struct form_templates *next;
    struct sass_site_form form;
    struct sass_template templates[SASS_FITS];
    int statuses[SASS_FITS];
    bool compiled[SASS_FITS];
};

/* The narrowest fits beside a site's operands in the 24 registers that setmaxnreg may leave. */
static const struct {
    uint8_t most_registers, slack, scratch_predicates;
} fits[SASS_FITS] = {
    [FIT_ROOMY] = {TEMPLATE_MAX_REGISTERS - 4, 4, 2},
    {TEMPLATE_MAX_REGISTERS - 4, 0, 1},
    {42, 0, 1},
    {34, 0, 1},
    {26, 0, 1},
    {18, 0, 1},
    {12, 0, 1},
};

/* One instruction of a template, while its blanks are made. */
struct blanking {
    struct sass_template *template;
    uint32_t at;
    struct sass_insn insn;
    uint8_t widths[TEMPLATE_MAX_REGISTERS];
    bool out_of_memory;
};

static void add_blank(struct blanking *blanking, struct sass_field field, unsigned cell)
{
    struct template_blank blank = {2 * blanking->at + field.first / 64, cell, field.first % 64};

    sass_set(&blanking->template->code.text.items[blanking->at], field, 0);
    blanking->out_of_memory |= !vec_push(&blanking->template->blanks, blank);
}

/* Only the encoder knows where an operand goes: there, the lowest bit that it changes. */
static void add_blank_at_change(struct blanking *blanking, struct sass_word before, uint8_t width,
                                unsigned cell)
{
    struct sass_word after = sass_encode(&blanking->insn);

    if (before.low != after.low)
        add_blank(blanking, SASS_FIELD(__builtin_ctzll(before.low ^ after.low), width), cell);
    else if (before.high != after.high)
        add_blank(blanking, SASS_FIELD(64 + __builtin_ctzll(before.high ^ after.high), width),
                  cell);
}

static void blank_register(struct blanking *blanking, struct sass_operand *operand)
{
    unsigned number = operand->number;

    if (operand->kind != OPERAND_REGISTER || number == SASS_STACK_POINTER)
        return;
    if (number < TEMPLATE_MAX_REGISTERS)
        blanking->widths[number] = max_u64(blanking->widths[number], sass_width(*operand));
    else if (number < SITE_VALUE_REGISTERS)
        blanking->template->reads_address = true;
    else
        blanking->template->reads_value = true;

    struct sass_word before = sass_encode(&blanking->insn);

    operand->number ^= 1;
    add_blank_at_change(blanking, before, 8, CELL_REGISTERS + number);
}

static void blank_predicate(struct blanking *blanking, struct sass_predicate *predicate)
{
    unsigned number = predicate->number;

    if (!predicate->named)
        return;
    if (number < SITE_GUARD)
        blanking->template->predicates |= 1 << number;

    struct sass_word before = sass_encode(&blanking->insn);

    predicate->number ^= 1;
    add_blank_at_change(blanking, before, 3, CELL_PREDICATES + number);
}

static void blank_instruction(struct blanking *blanking)
{
    struct sass_insn *insn = &blanking->insn;

    blank_register(blanking, &insn->dst);
    for (unsigned i = 0; i < ARRAY_COUNT(insn->src); i++)
        blank_register(blanking, &insn->src[i]);
    blank_predicate(blanking, &insn->guard);
    blank_predicate(blanking, &insn->predicate_out);
    blank_predicate(blanking, &insn->predicate_in);
    blank_predicate(blanking, &insn->low_compare);
    if (insn->site_number)
        add_blank(blanking, insn->op == SASS_LDC ? SASS_CONSTANT_OFFSET : SASS_IMMEDIATE,
                  insn->site_number);
    if (!blanking->template->has_one_barrier)
        return;
    if (insn->control.write_barrier != SASS_NO_BARRIER)
        add_blank(blanking, SASS_WRITE_BARRIER, CELL_BARRIER);
    if (insn->control.read_barrier != SASS_NO_BARRIER)
        add_blank(blanking, SASS_READ_BARRIER, CELL_BARRIER);
    if (insn->control.wait_mask)
        add_blank(blanking, SASS_WAIT_MASK, CELL_BARRIER_MASK);
}

static void list_groups(struct sass_template *template, uint8_t widths[TEMPLATE_MAX_REGISTERS])
{
    for (uint8_t width = 4; width; width /= 2) {
        for (unsigned first = 0; first < TEMPLATE_MAX_REGISTERS; first += width) {
            if (widths[first] != width)
                continue;
            template->groups[template->group_count++] = (struct register_group){first, width};
            memset(&widths[first], 0, width);
        }
    }
}

static int make_blanks(const struct sass_code *code, struct sass_template *template)
{
    struct blanking blanking = {.template = template};

    template->has_one_barrier = code->has_one_barrier;
    vec_for_each (insn, &code->insns) {
        if (insn->op == SASS_LABEL)
            continue;
        blanking.insn = *insn;
        blank_instruction(&blanking);
        blanking.at++;
    }
    list_groups(template, blanking.widths);
    return blanking.out_of_memory ? -ENOMEM : 0;
}

static int compile(const struct ir_program *program, struct sass_site_form form, unsigned fit,
                   struct sass_template *out)
{
    struct sass_code code = {0};

    form.scratch_predicates = fits[fit].scratch_predicates;
    sass_select(program, &form, &code);

    unsigned limit = sass_registers_needed(&code, fits[fit].most_registers) + fits[fit].slack;
    struct sass_options options = {.register_budget = limit + SASS_UNUSABLE_REGISTERS};
    int status = sass_complete(&code, &options, &out->code, NULL);

    if (!status)
        status = make_blanks(&code, out);
    sass_code_free(&code);
    return status;
}

int sass_template_for(struct sass_templates *templates, struct sass_site_form form, unsigned fit,
                      const struct sass_template **out)
{
    struct form_templates *found = templates->forms;

    while (found && memcmp(&found->form, &form, sizeof form) != 0)
        found = found->next;
    if (!found) {
        found = calloc(1, sizeof *found);
        if (!found)
            return -ENOMEM;
        found->form = form;
        found->next = templates->forms;
        templates->forms = found;
    }
    if (!found->compiled[fit])
        found->statuses[fit] = compile(templates->program, form, fit, &found->templates[fit]);
    found->compiled[fit] = true;
    *out = &found->templates[fit];
    return found->statuses[fit];
}

void sass_templates_free(struct sass_templates *templates)
{
    while (templates->forms) {
        struct form_templates *form = templates->forms;

        templates->forms = form->next;
        for (unsigned fit = 0; fit < SASS_FITS; fit++) {
            sass_probe_free(&form->templates[fit].code);
            vec_free(&form->templates[fit].blanks);
        }
        free(form);
    }
}

struct sass_word *sass_append_template(sass_text *text, const struct sass_template *template,
                                       const uint32_t cells[SASS_CELLS],
                                       const struct sass_site *slots)
{
    struct sass_word *copy = sass_append_probe(text, &template->code, slots);

    if (!copy)
        return NULL;
    /* A guard's negation joins that of its use, hence the exclusive or. */
    vec_for_each (blank, &template->blanks) {
        struct sass_word *word = &copy[blank->half / 2];

        *(blank->half % 2 ? &word->high : &word->low) ^= (uint64_t)cells[blank->cell]
                                                         << blank->shift;
    }
    return copy;
}
