#include "ptx/calls.h"

uint32_t ptx_function_named(const struct ptx_calls *calls, struct ptx_span name)
{
    const struct ptx_name *entry = ptx_names_find(&calls->names, name);

    return entry ? entry->value : PTX_NO_FUNCTION;
}

const struct ptx_operand *ptx_call_target(const struct ptx_instruction *instruction)
{
    const struct ptx_operand *first = ptx_operand(instruction, 0);

    if (!ptx_is(instruction->opcode, "call") || !first)
        return NULL;
    return first->kind == PTX_NAME ? first : ptx_operand(instruction, 1);
}

static bool name_functions(struct ptx_calls *calls)
{
    const struct ptx_module *module = calls->module;

    for (uint32_t i = 0; i < module->functions.count; i++) {
        const struct ptx_function *function = &module->functions.items[i];
        struct ptx_name *known = ptx_names_find(&calls->names, function->name);

        if (known && ptx_has_body(function))
            known->value = i;
        else if (!known && !ptx_names_add(&calls->names, function->name, i))
            return false;
    }
    return true;
}

static void follow_alias(struct ptx_calls *calls, uint32_t statement)
{
    struct ptx_lexer lexer = ptx_statement_lexer(calls->module, statement);
    struct ptx_span words[4]; /* .alias name , function */

    for (int i = 0; i < 4; i++)
        words[i] = ptx_lex(&lexer).text;

    struct ptx_name *alias = ptx_names_find(&calls->names, words[1]);
    uint32_t function = ptx_function_named(calls, words[3]);

    if (alias && function != PTX_NO_FUNCTION) {
        alias->value = function;
        calls->nodes[function].is_unique = true;
    }
}

/* Any function that an initialiser or a mov names has its address taken. */
static bool find_addresses(struct ptx_calls *calls, uint32_t statement)
{
    struct ptx_lexer lexer = ptx_statement_lexer(calls->module, statement);

    for (struct ptx_token token; (token = ptx_lex(&lexer)).kind != PTX_END;) {
        uint32_t function =
            token.kind == PTX_WORD ? ptx_function_named(calls, token.text) : PTX_NO_FUNCTION;

        if (function == PTX_NO_FUNCTION || calls->module->functions.items[function].is_kernel)
            continue;
        calls->nodes[function].is_unique = true;
        if (!vec_push(&calls->address_taken, function))
            return false;
    }
    return true;
}

static bool read_call(struct ptx_calls *calls, struct ptx_node *node, uint32_t statement,
                      struct ptx_instruction *instruction)
{
    if (ptx_read_instruction(calls->module, statement, instruction, NULL))
        return false;

    const struct ptx_operand *target = ptx_call_target(instruction);
    uint32_t callee = target ? ptx_function_named(calls, target->name) : PTX_NO_FUNCTION;

    if (callee == PTX_NO_FUNCTION) {
        node->calls_through_pointer = true;
        return true;
    }
    node->callee_count++;
    return vec_push(&calls->callees, callee);
}

static bool read_body(struct ptx_calls *calls, uint32_t index, struct ptx_instruction *instruction)
{
    const struct ptx_module *module = calls->module;
    const struct ptx_function *function = &module->functions.items[index];
    struct ptx_node *node = &calls->nodes[index];
    bool enough_memory = true;

    node->is_exported = function->has_linkage && !function->is_kernel;
    node->first_callee = calls->callees.count;
    for (uint32_t i = function->statement; enough_memory && i < function->last_statement; i++) {
        if (module->statements.items[i].kind != PTX_INSTRUCTION)
            continue;

        struct ptx_span opcode = ptx_read_opcode(module, i);

        node->has_exit |= ptx_is(opcode, "exit");
        node->sets_registers |= ptx_is(opcode, "setmaxnreg");
        node->has_warpgroup_mma |= ptx_is(opcode, "wgmma") || ptx_is(opcode, "tcgen05");
        if (ptx_is(opcode, "mov") || ptx_is(opcode, "cvta"))
            enough_memory = find_addresses(calls, i);
        else if (ptx_is(opcode, "call"))
            enough_memory = read_call(calls, node, i, instruction);
    }
    for (size_t i = function->first_variable;
         i < module->variables.count &&
         module->variables.items[i].statement <= function->last_statement;
         i++) {
        enum ptx_space space = module->variables.items[i].space;

        node->is_unique |=
            !function->is_kernel && (space == PTX_GLOBAL_SPACE || space == PTX_CONST_SPACE);
    }
    return enough_memory;
}

static bool visit(struct ptx_calls *calls, uint32_t function, ptx_function_list *list)
{
    if (calls->nodes[function].visit == calls->visit ||
        !ptx_has_body(&calls->module->functions.items[function]))
        return true;
    calls->nodes[function].visit = calls->visit;
    return vec_push(list, function);
}

/* Adds all that the listed functions lead to. */
static bool close_list(struct ptx_calls *calls, ptx_function_list *list)
{
    bool enough_memory = true, has_pointers = false;

    for (size_t i = 0; i < list->count; i++) {
        const struct ptx_node *node = &calls->nodes[list->items[i]];

        for (uint32_t j = 0; j < node->callee_count; j++)
            enough_memory &= visit(calls, calls->callees.items[node->first_callee + j], list);
        if (has_pointers || !node->calls_through_pointer)
            continue;
        has_pointers = true;
        vec_for_each (function, &calls->address_taken)
            enough_memory &= visit(calls, *function, list);
    }
    return enough_memory;
}

bool ptx_calls_reach(struct ptx_calls *calls, uint32_t function, ptx_function_list *out)
{
    calls->visit++;
    out->count = 0;
    return visit(calls, function, out) && close_list(calls, out);
}

int ptx_calls_recurse(struct ptx_calls *calls, uint32_t function)
{
    ptx_function_list list = {0};

    /* Listed but not marked, so only a call marks it. */
    calls->visit++;

    bool enough_memory = vec_push(&list, function) && close_list(calls, &list);

    vec_free(&list);
    return enough_memory ? calls->nodes[function].visit == calls->visit : -ENOMEM;
}

static bool *uniqueness(struct ptx_node *node)
{
    return &node->is_unique;
}

static bool *exportation(struct ptx_node *node)
{
    return &node->is_exported;
}

/* Passes a trait on from the functions that have it to all that they lead to. */
static bool spread(struct ptx_calls *calls, bool *(*trait)(struct ptx_node *))
{
    ptx_function_list list = {0};
    bool enough_memory = true;

    calls->visit++;
    for (uint32_t i = 0; i < calls->module->functions.count; i++) {
        if (*trait(&calls->nodes[i]))
            enough_memory &= visit(calls, i, &list);
    }
    enough_memory &= close_list(calls, &list);
    vec_for_each (function, &list)
        *trait(&calls->nodes[*function]) = true;
    vec_free(&list);
    return enough_memory;
}

bool ptx_calls_read(const struct ptx_module *module, struct ptx_calls *out)
{
    struct ptx_instruction instruction = {0};

    *out = (struct ptx_calls){.module = module};
    out->nodes = calloc(module->functions.count + 1, sizeof *out->nodes);

    bool enough_memory = out->nodes && name_functions(out);

    for (uint32_t i = 0; enough_memory && i < module->statements.count; i++) {
        if (module->statements.items[i].kind == PTX_ALIAS)
            follow_alias(out, i);
    }
    for (uint32_t i = 0; enough_memory && i < module->statements.count; i++) {
        struct ptx_span text = ptx_statement_text(module, i);

        if (module->statements.items[i].kind == PTX_VARIABLES && memchr(text.at, '=', text.length))
            enough_memory = find_addresses(out, i);
    }
    for (uint32_t i = 0; enough_memory && i < module->functions.count; i++)
        enough_memory = read_body(out, i, &instruction);
    ptx_instruction_free(&instruction);
    return enough_memory && spread(out, uniqueness) && spread(out, exportation);
}

void ptx_calls_free(struct ptx_calls *calls)
{
    free(calls->nodes);
    ptx_names_free(&calls->names);
    vec_free(&calls->callees);
    vec_free(&calls->address_taken);
}
