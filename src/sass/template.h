/* A probe's code for the sites of one form, with blanks for the registers, predicates and barrier
 * that each site lends it. Compiling takes far longer than filling in the blanks. */
#pragma once

#include "sass/site_form.h"
#include "sass/stub.h"

/* From the fastest code, through one with no register to spare, to ones that spill ever more. */
enum { FIT_ROOMY = 0, SASS_FITS = 7 };

enum { TEMPLATE_MAX_REGISTERS = 64 };

struct template_blank {
    uint32_t half; /* the index of a word, doubled, plus 1 for its high half */
    uint16_t cell; /* enum sass_cell */
    uint8_t shift;
};

/* Registers that must be neighbours, and aligned. */
struct register_group {
    uint8_t first, width;
};

struct sass_template {
    struct sass_probe code;
    VEC(struct template_blank) blanks;
    struct register_group groups[TEMPLATE_MAX_REGISTERS]; /* the widest first; R1 is in none */
    uint8_t group_count;
    uint8_t predicates;   /* that it writes */
    bool has_one_barrier; /* CELL_BARRIER; else it uses all */
    bool reads_address, reads_value;
};

/* A program and its templates so far. Set program and leave the rest zero. */
struct sass_templates {
    const struct ir_program *program;
    struct form_templates *forms;
};

/* Compiles on first use. Fails with -E2BIG or -ENOMEM. */
int sass_template_for(struct sass_templates *templates, struct sass_site_form form, unsigned fit,
                      const struct sass_template **out);
void sass_templates_free(struct sass_templates *templates);

/* Returns the copy's first word, or NULL without memory. Its barriers may be pending at its end. */
struct sass_word *sass_append_template(sass_text *text, const struct sass_template *template,
                                       const uint32_t cells[SASS_CELLS],
                                       const struct sass_site *slots);
