#include "ptx/parser.h"

#include <stdio.h>

enum { MAX_QUOTED_BYTES = 40 };

void parser_fail(struct parser *parser, int code, const char *format, ...)
{
    char cause[256];
    va_list arguments;

    if (parser->status)
        return;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    parser->status =
        error_set(parser->error, code, "line %u of the PTX: %s", parser->token.line, cause);
    parser->token.kind = PTX_END;
    parser->token.text.length = 0;
}

void parser_expected(struct parser *parser, const char *wanted)
{
    struct ptx_span text = parser->token.text;

    if (text.length > MAX_QUOTED_BYTES)
        text.length = MAX_QUOTED_BYTES;
    if (parser->token.kind == PTX_END)
        parser_fail(parser, EINVAL, "expected %s, but the text ends", wanted);
    else if (parser->token.kind == PTX_STRING)
        parser_fail(parser, EINVAL, "expected %s, not a string", wanted);
    else if (parser->token.kind != PTX_BAD)
        parser_fail(parser, EINVAL, "expected %s, not '%.*s'", wanted, PTX_SPAN(text));
    else if (*text.at == '"' || *text.at == '/')
        parser_fail(parser, EINVAL, "a %s does not end", *text.at == '"' ? "string" : "comment");
    else if (*text.at == '#')
        parser_fail(parser, EINVAL, "it needs the preprocessor");
    else
        parser_fail(parser, EINVAL, "stray byte 0x%02x", (uint8_t)*text.at);
}

void parser_no_memory(struct parser *parser)
{
    parser_fail(parser, ENOMEM, "out of memory");
}

uint32_t parse_count(struct parser *parser)
{
    uint64_t value;

    if (!ptx_integer(parser->token.text, &value) || value > UINT32_MAX)
        parser_expected(parser, "a count");
    parser_advance(parser);
    return value;
}
