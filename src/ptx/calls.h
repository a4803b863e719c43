/* Which functions of a module call which. Functions are named by their index in the module. */
#pragma once

#include "ptx/instruction.h"
#include "ptx/names.h"

#define PTX_NO_FUNCTION UINT32_MAX

struct ptx_node {
    uint32_t first_callee, callee_count;
    uint32_t visit; /* the latest search that reached it */
    bool calls_through_pointer, has_exit, sets_registers, has_warpgroup_mma;
    /* A copy could not stand in for it: a pointer or an alias may lead to it, or it has static
     * variables, or such a function calls it. */
    bool is_unique;
    bool is_exported; /* code in another module may lead to it */
};

typedef VEC(uint32_t) ptx_function_list;

struct ptx_calls {
    const struct ptx_module *module;
    struct ptx_node *nodes;
    struct ptx_names names; /* each function's definition, or else a declaration */
    ptx_function_list callees, address_taken;
    uint32_t visit;
};

/* False when memory runs out. Always call ptx_calls_free. */
bool ptx_calls_read(const struct ptx_module *module, struct ptx_calls *out);
void ptx_calls_free(struct ptx_calls *calls);

uint32_t ptx_function_named(const struct ptx_calls *calls, struct ptx_span name);

/* The operand that says what a call instruction calls, or NULL. */
const struct ptx_operand *ptx_call_target(const struct ptx_instruction *instruction);

/* Whether the function may lead to itself. Yields -ENOMEM, 0 or 1. */
int ptx_calls_recurse(struct ptx_calls *calls, uint32_t function);

/* Lists the function, then all with a body that it may lead to. False when memory runs out. */
bool ptx_calls_reach(struct ptx_calls *calls, uint32_t function, ptx_function_list *out);
