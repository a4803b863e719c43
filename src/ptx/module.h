/* A parsed PTX module. It borrows the text, which its statements cover but for blanks and comments.
 * The parser checks syntax; what an opcode means, and whether it exists, is left to ptxas. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "ptx/header.h"
#include "ptx/text.h"

enum {
    PTX_MAX_BYTES = 1 << 30,
    PTX_MAX_DEPTH = 64,         /* of scopes, and of brackets and operators in an operand */
    PTX_MAX_MODIFIERS = 32,     /* of an instruction */
    PTX_MAX_OPERANDS = 1 << 16, /* of an instruction, with their parts */
};

enum ptx_statement_kind {
    PTX_DIRECTIVE, /* any that is not named below */
    PTX_ALIAS,
    PTX_LOC,
    PTX_SECTION, /* of debug information, with all its lines */
    PTX_VARIABLES,
    PTX_FUNCTION, /* a declaration with its semicolon, or what comes before a body */
    PTX_OPEN,
    PTX_CLOSE,
    PTX_LABEL, /* with its colon */
    PTX_INSTRUCTION,
};

struct ptx_statement {
    uint32_t start, length, line;
    uint8_t kind; /* enum ptx_statement_kind */
};

enum ptx_space {
    PTX_GENERIC_SPACE,
    PTX_REG_SPACE,
    PTX_PARAM_SPACE,
    PTX_CONST_SPACE,
    PTX_GLOBAL_SPACE,
    PTX_SHARED_SPACE,
    PTX_LOCAL_SPACE
};

struct ptx_variable {
    struct ptx_span name;
    uint64_t bytes;
    uint32_t statement;
    uint32_t range; /* the N of %r<N>, else 0 */
    uint32_t align;
    uint8_t space;    /* enum ptx_space */
    uint8_t bits;     /* of an element: 1 for a predicate, 0 for a texture or the like */
    uint8_t elements; /* of a vector, else 1 */
    bool is_extern, is_in_function;
};

/* One for each declaration and each definition. */
struct ptx_function {
    struct ptx_span name;
    const char *keyword; /* where .entry or .func is */
    bool is_kernel;
    bool has_linkage;                   /* .visible, .weak or .extern */
    uint32_t statement, last_statement; /* the same if it has no body */
    /* Its variables: what it returns, then its parameters, then those of its body. */
    uint32_t first_variable, first_parameter, parameter_count;
    struct ptx_span register_limit; /* the number after .maxnreg */
    bool has_block_bound;           /* .maxntid or .reqntid */
};

struct ptx_file {
    uint32_t number;
    struct ptx_span folder, name; /* strings with their quotes; the folder may be empty */
};

struct ptx_module {
    struct ptx_span text;
    struct ptx_header header;
    struct ptx_span version, target; /* 9.0 and sm_90 */
    uint32_t header_statements;      /* .version, .target and .address_size */
    unsigned address_bits;
    VEC(struct ptx_statement) statements;
    VEC(struct ptx_variable) variables;
    VEC(struct ptx_function) functions;
    VEC(struct ptx_file) files;
};

/* A NUL or size ends the text. An error gives the line and the cause, and leaves nothing to free.
 */
int ptx_parse(const char *text, size_t size, struct ptx_module *out, struct error *error);
void ptx_module_free(struct ptx_module *module);

static inline struct ptx_span ptx_statement_text(const struct ptx_module *module, uint32_t index)
{
    const struct ptx_statement *statement = &module->statements.items[index];

    return (struct ptx_span){module->text.at + statement->start, statement->length};
}

static inline struct ptx_lexer ptx_statement_lexer(const struct ptx_module *module, uint32_t index)
{
    struct ptx_span text = ptx_statement_text(module, index);

    return (struct ptx_lexer){text.at, text.length, 0, module->statements.items[index].line - 1};
}

static inline bool ptx_has_body(const struct ptx_function *function)
{
    return function->last_statement != function->statement;
}

/* The blanks and comments before a statement; for the count of statements, those at the end. */
struct ptx_span ptx_blanks_before(const struct ptx_module *module, uint32_t index);

/* Appends the statements from first up to end as they were written, with what precedes each. */
void ptx_print(const struct ptx_module *module, uint32_t first, uint32_t end, struct ptx_text *out);

/* The space that a modifier such as .shared::cta names, or PTX_GENERIC_SPACE. */
enum ptx_space ptx_space_named(struct ptx_span modifier);
/* The width of a type such as .f16x2, or 0. */
unsigned ptx_type_bits(struct ptx_span modifier);
/* The length of a vector such as .v4, or 0. */
unsigned ptx_vector_length(struct ptx_span modifier);
