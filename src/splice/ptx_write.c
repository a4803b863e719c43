/* Puts a PTX module together from its own statements and the functions that were rewritten. */
#include "splice/ptx_rewrite.h"

static void append_text(struct ptx_text *out, const struct ptx_text *text)
{
    ptx_append(out, text->bytes.items, text->bytes.count);
    out->failed |= text->failed;
}

static void write_header(const struct ptx_rewrite *rewrite, struct ptx_text *out)
{
    const struct ptx_module *module = &rewrite->module;

    if (rewrite->version > module->header.major * 10 + module->header.minor) {
        ptx_append(out, module->text.at, module->version.at - module->text.at);
        ptx_printf(out, "%u.%u", rewrite->version / 10, rewrite->version % 10);
    } else {
        ptx_print(module, 0, 1, out);
    }
    ptx_print(module, 1, module->header_statements, out);
    ptx_printf(out, "\n.visible .const .align 8 .b8 " SPLICE_SLOTS_SYMBOL "[%u];",
               rewrite->image->slots_bytes);
}

static void write_function(const struct ptx_rewrite *rewrite, uint32_t index, struct ptx_text *out)
{
    const struct ptx_module *module = &rewrite->module;
    const struct ptx_function *function = &module->functions.items[index];
    struct ptx_outcome *outcome = &rewrite->outcomes[index];
    uint32_t definition = ptx_function_named(&rewrite->calls, function->name);
    struct ptx_text *prototypes = &rewrite->outcomes[definition].prototypes;

    /* Before the first declaration, and so before every call. */
    append_text(out, prototypes);
    prototypes->bytes.count = 0;
    if (outcome->replacement.bytes.count) {
        struct ptx_span blanks = ptx_blanks_before(module, function->statement);

        ptx_append(out, blanks.at, blanks.length);
        append_text(out, &outcome->replacement);
    } else {
        ptx_print(module, function->statement, function->last_statement + 1, out);
    }
    append_text(out, &outcome->copies);
}

int ptx_write_module(struct ptx_rewrite *rewrite)
{
    const struct ptx_module *module = &rewrite->module;
    struct ptx_span tail = ptx_blanks_before(module, module->statements.count);
    struct ptx_text text = {0};
    uint32_t next = module->header_statements;

    write_header(rewrite, &text);
    for (uint32_t i = 0; i < module->functions.count; i++) {
        ptx_print(module, next, module->functions.items[i].statement, &text);
        write_function(rewrite, i, &text);
        next = module->functions.items[i].last_statement + 1;
    }
    ptx_print(module, next, module->statements.count, &text);
    ptx_append(&text, tail.at, tail.length);
    if (text.failed) {
        vec_free(&text.bytes);
        return error_no_memory(rewrite->error);
    }
    rewrite->image->cubin = (struct bytes){(uint8_t *)text.bytes.items, text.bytes.count + 1};
    return 0;
}
