#include "ptx/header.h"

/* Takes the digits that the text starts with. */
static unsigned take_number(struct ptx_span *text)
{
    unsigned value = 0;

    for (int i = 0; i < 4 && text->length && *text->at >= '0' && *text->at <= '9'; i++) {
        value = value * 10 + (*text->at++ - '0');
        text->length--;
    }
    return value;
}

static bool take_prefix(struct ptx_span *text, const char *prefix)
{
    if (!ptx_starts_with(*text, prefix))
        return false;
    text->at += strlen(prefix);
    text->length -= strlen(prefix);
    return true;
}

bool ptx_read_header(const char *text, size_t limit, struct ptx_header *out)
{
    struct ptx_lexer lexer = {.text = text, .limit = limit};

    *out = (struct ptx_header){0};
    if (!ptx_is(ptx_lex(&lexer).text, ".version"))
        return false;

    struct ptx_span version = ptx_lex(&lexer).text;

    out->major = take_number(&version);
    if (take_prefix(&version, "."))
        out->minor = take_number(&version);
    if (version.length || !ptx_is(ptx_lex(&lexer).text, ".target"))
        return false;

    struct ptx_span target = ptx_lex(&lexer).text;

    if (!take_prefix(&target, "sm_") && !take_prefix(&target, "compute_"))
        return false;
    out->arch = take_number(&target);
    if (ptx_is(target, "a") || ptx_is(target, "f"))
        out->variant = *target.at;
    return out->arch != 0;
}

/* Skips a kernel's parameters and directives; true if a body follows them. */
static bool skip_to_body(struct ptx_lexer *lexer)
{
    bool in_pragma = false;

    for (;;) {
        struct ptx_token token = ptx_lex(lexer);

        if (token.kind == '{')
            return true;
        if (token.kind == PTX_END || (token.kind == ';' && !in_pragma))
            return false;
        in_pragma = token.kind != ';' && (in_pragma || ptx_is(token.text, ".pragma"));
    }
}

bool ptx_next_kernel(struct ptx_lexer *lexer, struct ptx_span *name)
{
    for (struct ptx_token token; (token = ptx_lex(lexer)).kind != PTX_END;) {
        if (!ptx_is(token.text, ".entry"))
            continue;
        token = ptx_lex(lexer);
        *name = token.text;
        if (token.kind == PTX_WORD && skip_to_body(lexer))
            return true;
    }
    return false;
}
