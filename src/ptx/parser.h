/* What the parser's files share. The first error ends the tokens, so every loop stops by itself. */
#pragma once

#include "ptx/instruction.h"

struct parser {
    struct ptx_lexer lexer;
    struct ptx_token token;   /* the next one */
    const char *previous_end; /* of the one before */
    struct ptx_module *module;
    struct ptx_instruction *instruction; /* takes the parts of operands */
    unsigned depth;                      /* in an operand */
    enum { IN_CODE, IN_INITIALISER, IN_SECTION } place;
    int status;
    struct error *error;
};

void parser_fail(struct parser *parser, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails, saying what was wanted and what is there. */
void parser_expected(struct parser *parser, const char *wanted);
void parser_no_memory(struct parser *parser);

/* Returns the text of the token that it passes. */
static inline struct ptx_span parser_advance(struct parser *parser)
{
    struct ptx_span text = parser->token.text;

    parser->previous_end = ptx_end(text);
    if (!parser->status)
        parser->token = ptx_lex(&parser->lexer);
    return text;
}

static inline bool parser_accept(struct parser *parser, int kind)
{
    if (parser->token.kind != kind)
        return false;
    parser_advance(parser);
    return true;
}

static inline bool parser_accept_word(struct parser *parser, const char *word)
{
    return ptx_is(parser->token.text, word) && parser_accept(parser, parser->token.kind);
}

static inline struct ptx_span parser_expect(struct parser *parser, int kind, const char *wanted)
{
    if (parser->token.kind != kind)
        parser_expected(parser, wanted);
    return parser_advance(parser);
}

/* A literal that fits in 32 bits. */
uint32_t parse_count(struct parser *parser);

struct ptx_operand parse_operand(struct parser *parser);
/* One whose parts are not kept, so that it may be of any length. */
struct ptx_operand parse_data(struct parser *parser);
void parse_instruction(struct parser *parser);

/* From the state space on. */
void parse_variables(struct parser *parser, bool is_extern);
/* In parentheses, if there are any. Those of a prototype are not recorded. */
void parse_parameters(struct parser *parser, bool record);
void parse_attribute(struct parser *parser);
