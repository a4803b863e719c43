/* The parts of an instruction. A module keeps only its text, which is parsed again on demand. */
#pragma once

#include "ptx/module.h"

enum ptx_operand_kind {
    PTX_INTEGER,    /* a constant expression that has a value */
    PTX_NAME,       /* a register, variable, function or label; value is added to it */
    PTX_ELEMENT,    /* name[index] */
    PTX_ADDRESS,    /* [parts] */
    PTX_VECTOR,     /* {parts} */
    PTX_LIST,       /* (parts), in a call */
    PTX_EXPRESSION, /* any other: 1.5, !p, p|q */
};

struct ptx_operand {
    struct ptx_span text;
    struct ptx_span name;     /* of PTX_NAME and PTX_ELEMENT; also of !name */
    struct ptx_span selector; /* the .x after a name */
    uint64_t value;
    uint32_t first_part, next; /* indices in the instruction's operands, or 0 */
    uint8_t kind;              /* enum ptx_operand_kind */
};

/* A zeroed one can be filled any number of times. */
struct ptx_instruction {
    struct ptx_span guard; /* empty if there is none */
    bool guard_negated;
    struct ptx_span opcode;
    struct ptx_span modifiers[PTX_MAX_MODIFIERS];
    unsigned modifier_count;
    VEC(struct ptx_operand) operands; /* the first has the instruction's own as its parts */
};

/* Fails only for lack of memory. */
int ptx_read_instruction(const struct ptx_module *module, uint32_t statement,
                         struct ptx_instruction *out, struct error *error);
/* The opcode alone, which is quicker. */
struct ptx_span ptx_read_opcode(const struct ptx_module *module, uint32_t statement);

static inline void ptx_instruction_free(struct ptx_instruction *instruction)
{
    vec_free(&instruction->operands);
}

/* Each returns NULL past the last. */
static inline const struct ptx_operand *ptx_part(const struct ptx_instruction *instruction,
                                                 const struct ptx_operand *whole, unsigned index)
{
    uint32_t at = whole->first_part;

    for (; at && index; index--)
        at = instruction->operands.items[at].next;
    return at ? &instruction->operands.items[at] : NULL;
}

static inline const struct ptx_operand *ptx_operand(const struct ptx_instruction *instruction,
                                                    unsigned index)
{
    return ptx_part(instruction, instruction->operands.items, index);
}

/* Whether it has one of the modifiers, which single spaces separate. */
static inline bool ptx_has(const struct ptx_instruction *instruction, const char *modifiers)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        if (ptx_is_among(instruction->modifiers[i], modifiers))
            return true;
    }
    return false;
}
