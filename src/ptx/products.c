#include "ptx/products.h"

#include "base/util.h"
#include "ptx/instruction.h"
#include "ptx/names.h"

#define FLOAT_TYPES ".f32 .f64 .f16 .f16x2 .bf16 .bf16x2 .f32x2"
#define ROUNDINGS ".rn .rz .rm .rp"
#define NO_PRODUCT UINT32_MAX

struct search {
    const struct ptx_module *module;
    struct ptx_instruction instruction;
    struct ptx_names targets;  /* the labels that something may branch to */
    struct ptx_names products; /* registers of this block, with the statement of their mul */
    uint32_t *needed_until;    /* for each statement that is a mul: its last add */
    bool failed;
};

static void find_targets(struct search *search, uint32_t statement)
{
    const struct ptx_module *module = search->module;
    enum ptx_statement_kind kind = module->statements.items[statement].kind;
    struct ptx_lexer lexer = ptx_statement_lexer(module, statement);

    if (kind != PTX_DIRECTIVE &&
        (kind != PTX_INSTRUCTION || !ptx_is(ptx_read_opcode(module, statement), "bra")))
        return;
    for (struct ptx_token token; (token = ptx_lex(&lexer)).kind != PTX_END;) {
        if (token.kind == PTX_WORD && !ptx_names_find(&search->targets, token.text))
            search->failed |= !ptx_names_add(&search->targets, token.text, 0);
    }
}

/* The earliest product among the operands from that index on. */
static uint32_t product_among(const struct search *search, size_t first)
{
    uint32_t earliest = NO_PRODUCT;

    for (size_t i = first; i < search->instruction.operands.count; i++) {
        const struct ptx_name *found =
            ptx_names_find(&search->products, search->instruction.operands.items[i].name);

        if (found)
            earliest = min_u64(earliest, found->value);
    }
    return earliest;
}

/* Registers stay listed when they are overwritten: that can only make a probe wait in vain. */
static void read_instruction(struct search *search, uint32_t statement, uint32_t index,
                             struct ptx_span opcode)
{
    struct ptx_instruction *instruction = &search->instruction;

    search->failed |= ptx_read_instruction(search->module, statement, instruction, NULL) != 0;
    if (search->failed || !ptx_operand(instruction, 1))
        return;

    /* An operand's parts come before it. */
    size_t results = instruction->operands.items[0].first_part;
    uint32_t product = product_among(search, results + 1);

    if (!ptx_is(opcode, "mov") &&
        (!ptx_has(instruction, FLOAT_TYPES) || ptx_has(instruction, ROUNDINGS)))
        return;
    if (ptx_is_among(opcode, "add sub")) {
        if (product != NO_PRODUCT)
            search->needed_until[product] = index;
        return;
    }
    /* An approximate division ends with a mul. */
    if (ptx_is_among(opcode, "mul div"))
        product = index;
    for (size_t i = 1; product != NO_PRODUCT && i <= results; i++) {
        struct ptx_span name = instruction->operands.items[i].name;

        search->failed |= name.length && !ptx_names_add(&search->products, name, product);
    }
}

static void read_statement(struct search *search, uint32_t statement, uint32_t index)
{
    enum ptx_statement_kind kind = search->module->statements.items[statement].kind;
    struct ptx_lexer lexer = ptx_statement_lexer(search->module, statement);

    if (kind == PTX_LABEL && ptx_names_find(&search->targets, ptx_lex(&lexer).text))
        ptx_names_keep(&search->products, 0);
    if (kind != PTX_INSTRUCTION)
        return;

    struct ptx_span opcode = ptx_read_opcode(search->module, statement);

    if (ptx_is_among(opcode, "bra brx call ret exit trap"))
        ptx_names_keep(&search->products, 0);
    else if (ptx_is_among(opcode,
                          search->products.entries.count ? "mul div add sub mov neg" : "mul div"))
        read_instruction(search, statement, index, opcode);
}

bool ptx_find_products(const struct ptx_module *module, const struct ptx_function *function,
                       struct ptx_products *out)
{
    uint32_t count = function->last_statement - function->statement + 1;
    struct search search = {module, .needed_until = calloc(count, sizeof(uint32_t))};

    *out = (struct ptx_products){.waits = calloc(count, sizeof(bool))};
    search.failed = !search.needed_until || !out->waits;
    for (uint32_t i = 0; !search.failed && i < count; i++)
        find_targets(&search, function->statement + i);
    for (uint32_t i = 0; !search.failed && i < count; i++)
        read_statement(&search, function->statement + i, i);
    for (uint32_t i = 1, until = 0, run = 0; !search.failed && i < count; i++) {
        until = max_u64(until, search.needed_until[i - 1]);
        out->waits[i] = i <= until;
        run = out->waits[i] ? run + 1 : 0;
        out->longest = max_u64(out->longest, run);
    }
    ptx_instruction_free(&search.instruction);
    ptx_names_free(&search.targets);
    ptx_names_free(&search.products);
    free(search.needed_until);
    return !search.failed;
}
