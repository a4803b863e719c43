/* Steps through the bodies of functions, knowing what is declared and which source line it is. */
#pragma once

#include "ptx/instruction.h"
#include "ptx/names.h"

struct ptx_position {
    uint32_t file, line; /* 0 if no .loc gives them */
};

struct ptx_walk {
    const struct ptx_module *module;
    const struct ptx_function *function;
    uint32_t statement;
    struct ptx_position innermost;
    struct ptx_position outermost; /* if the code was inlined, the call in the function itself */
    struct ptx_instruction instruction; /* if the statement is one */
    unsigned depth;                     /* 1 in the function's own scope */
    bool failed;                        /* for lack of memory */
    struct ptx_names variables;
    size_t module_variables, scope_starts[PTX_MAX_DEPTH];
    uint32_t next_variable;
    struct ptx_names inlined; /* positions in inlined code, with indices in calls */
    VEC(struct ptx_position) calls;
};

/* Always call ptx_walk_free. */
void ptx_walk_start(struct ptx_walk *walk, const struct ptx_module *module);
void ptx_walk_free(struct ptx_walk *walk);

/* The function must have a body. Its braces are the first statement and the last. */
void ptx_walk_enter(struct ptx_walk *walk, const struct ptx_function *function);
bool ptx_walk_next(struct ptx_walk *walk);

static inline enum ptx_statement_kind ptx_walk_kind(const struct ptx_walk *walk)
{
    return walk->module->statements.items[walk->statement].kind;
}

/* The variable or register that an operand names, or NULL. */
const struct ptx_variable *ptx_walk_variable(const struct ptx_walk *walk,
                                             const struct ptx_operand *operand);

/* Appends the path without its quotes and escapes. */
void ptx_write_path(const struct ptx_file *file, struct ptx_text *out);
