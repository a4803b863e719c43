#include "ptx/exits.h"

bool ptx_ends_thread(const struct ptx_function *function, const struct ptx_instruction *instruction,
                     const struct ptx_names *last_labels)
{
    if (!ptx_is(instruction->opcode, "bra"))
        return ptx_is(instruction->opcode, "exit") ||
               (function->is_kernel && ptx_is(instruction->opcode, "ret"));

    const struct ptx_operand *target = ptx_operand(instruction, 0);

    return target && ptx_names_find(last_labels, target->name);
}

bool ptx_never_continues(const struct ptx_instruction *instruction)
{
    return !instruction->guard.length && ptx_is_among(instruction->opcode, "bra brx ret exit trap");
}

static struct ptx_span label_at(const struct ptx_module *module, uint32_t statement)
{
    struct ptx_lexer lexer = ptx_statement_lexer(module, statement);

    return ptx_lex(&lexer).text;
}

bool ptx_find_last_labels(const struct ptx_module *module, const struct ptx_function *function,
                          struct ptx_names *out)
{
    const struct ptx_statement *statements = module->statements.items;
    struct ptx_instruction instruction = {0};
    struct ptx_names repeated = {0}; /* 1 for a name that several scopes use */
    bool ends = function->is_kernel, enough_memory = true;

    for (uint32_t i = function->statement; enough_memory && i < function->last_statement; i++) {
        if (statements[i].kind == PTX_LABEL)
            enough_memory = ptx_names_add(&repeated, label_at(module, i),
                                          ptx_names_find(&repeated, label_at(module, i)) != NULL);
    }
    for (uint32_t i = function->last_statement; enough_memory && i > function->statement; i--) {
        if (statements[i].kind == PTX_LABEL) {
            if (ends && !ptx_names_find(&repeated, label_at(module, i))->value)
                enough_memory = ptx_names_add(out, label_at(module, i), 1);
        } else if (statements[i].kind != PTX_INSTRUCTION) {
            continue;
        } else if (ptx_is_among(ptx_read_opcode(module, i), "bra ret exit")) {
            enough_memory = !ptx_read_instruction(module, i, &instruction, NULL);
            ends = enough_memory && (ends || !instruction.guard.length) &&
                   ptx_ends_thread(function, &instruction, out);
        } else {
            ends = false;
        }
    }
    ptx_instruction_free(&instruction);
    ptx_names_free(&repeated);
    return enough_memory;
}
