/* PTX text as tokens. A NUL or the limit ends the text, and nothing past either is read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Part of the text. */
struct ptx_span {
    const char *at;
    size_t length;
};

/* The arguments of a "%.*s". */
#define PTX_SPAN(span) (int)(span).length, (span).at

static inline bool ptx_same(struct ptx_span a, struct ptx_span b)
{
    return a.length == b.length && (!a.length || !memcmp(a.at, b.at, a.length));
}

static inline struct ptx_span ptx_span_of(const char *text)
{
    return (struct ptx_span){text, strlen(text)};
}

static inline bool ptx_is(struct ptx_span span, const char *text)
{
    return span.length && span.at[0] == text[0] && ptx_same(span, ptx_span_of(text));
}

static inline bool ptx_starts_with(struct ptx_span span, const char *text)
{
    return span.length >= strlen(text) && ptx_is((struct ptx_span){span.at, strlen(text)}, text);
}

static inline const char *ptx_end(struct ptx_span span)
{
    return span.at + span.length;
}

/* Whether it is one of the words, which single spaces separate. */
bool ptx_is_among(struct ptx_span span, const char *words);

/* Punctuation is its own character. */
enum ptx_token_kind {
    PTX_END,
    PTX_WORD,   /* ld, %r1, $L__BB0_2 */
    PTX_DOTTED, /* .global, .2d, .shared::cluster */
    PTX_NUMBER,
    PTX_STRING, /* with its quotes */
    PTX_BAD,    /* a stray byte, or the start of a comment or string that does not end */
};

struct ptx_token {
    int kind;
    uint32_t line;
    struct ptx_span text;
};

/* Set text and limit, and zero the rest. */
struct ptx_lexer {
    const char *text;
    size_t limit, at;
    uint32_t newlines;
};

/* Skips white space, comments and the preprocessor's line markers. */
struct ptx_token ptx_lex(struct ptx_lexer *lexer);

/* False unless the text is an integer in one of PTX's four bases. It wraps at 64 bits. */
bool ptx_integer(struct ptx_span text, uint64_t *out);
