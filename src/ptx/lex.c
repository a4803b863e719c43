#include "ptx/lex.h"

bool ptx_is_among(struct ptx_span span, const char *words)
{
    for (;;) {
        const char *end = strchrnul(words, ' ');

        if (ptx_same(span, (struct ptx_span){words, end - words}))
            return true;
        if (!*end)
            return false;
        words = end + 1;
    }
}

/* Callers look ahead only over bytes that are not NUL. */
static inline char peek(const struct ptx_lexer *lexer, size_t ahead)
{
    return lexer->at + ahead < lexer->limit ? lexer->text[lexer->at + ahead] : 0;
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_name_character(char character)
{
    char lower = character | 0x20;

    return (lower >= 'a' && lower <= 'z') || is_digit(character) || character == '_' ||
           character == '$';
}

static inline void skip_name(struct ptx_lexer *lexer)
{
    struct ptx_lexer copy = *lexer; /* which stays in registers */

    while (is_name_character(peek(&copy, 0)))
        copy.at++;
    lexer->at = copy.at;
}

static void skip_line(struct ptx_lexer *lexer)
{
    while (peek(lexer, 0) && peek(lexer, 0) != '\n')
        lexer->at++;
}

static bool skip_block_comment(struct ptx_lexer *lexer)
{
    uint32_t newlines = 0;

    for (size_t i = 2; peek(lexer, i); i++) {
        newlines += peek(lexer, i) == '\n';
        if (peek(lexer, i) == '*' && peek(lexer, i + 1) == '/') {
            lexer->at += i + 2;
            lexer->newlines += newlines;
            return true;
        }
    }
    return false;
}

/* # 12 "file", or #line 12 "file". */
static bool at_line_marker(const struct ptx_lexer *lexer)
{
    size_t i = 1;

    while (peek(lexer, i) == ' ' || peek(lexer, i) == '\t')
        i++;
    return is_digit(peek(lexer, i)) || (peek(lexer, i) == 'l' && peek(lexer, i + 1) == 'i');
}

/* False at a comment that does not end. */
static inline bool skip_blanks(struct ptx_lexer *lexer)
{
    for (;;) {
        char next = peek(lexer, 0);

        if (next == ' ' || (next >= '\t' && next <= '\r')) {
            lexer->newlines += next == '\n';
            lexer->at++;
        } else if ((next == '/' && peek(lexer, 1) == '/') ||
                   (next == '#' && at_line_marker(lexer))) {
            skip_line(lexer);
        } else if (next != '/' || peek(lexer, 1) != '*') {
            return true;
        } else if (!skip_block_comment(lexer)) {
            return false;
        }
    }
}

static void skip_number(struct ptx_lexer *lexer)
{
    char base = peek(lexer, 1) | 0x20;
    bool decimal = peek(lexer, 0) != '0' || (base != 'x' && base != 'f' && base != 'd');

    skip_name(lexer);
    if (decimal && peek(lexer, 0) == '.') {
        lexer->at++;
        skip_name(lexer);
    }
    if (decimal && (lexer->text[lexer->at - 1] | 0x20) == 'e' &&
        (peek(lexer, 0) == '+' || peek(lexer, 0) == '-')) {
        lexer->at++;
        skip_name(lexer);
    }
}

static bool skip_string(struct ptx_lexer *lexer)
{
    for (lexer->at++; peek(lexer, 0) && peek(lexer, 0) != '\n'; lexer->at++) {
        if (peek(lexer, 0) == '"') {
            lexer->at++;
            return true;
        }
        if (peek(lexer, 0) == '\\' && (peek(lexer, 1) == '"' || peek(lexer, 1) == '\\'))
            lexer->at++;
    }
    return false;
}

static inline int skip_token(struct ptx_lexer *lexer)
{
    char first = peek(lexer, 0);

    if (!first)
        return PTX_END;
    if (is_digit(first)) {
        skip_number(lexer);
        return PTX_NUMBER;
    }
    if (first == '"')
        return skip_string(lexer) ? PTX_STRING : PTX_BAD;
    lexer->at++;
    if (is_name_character(first) || (first == '%' && is_name_character(peek(lexer, 0)))) {
        skip_name(lexer);
        return PTX_WORD;
    }
    if (first == '.' && is_name_character(peek(lexer, 0))) {
        for (skip_name(lexer); peek(lexer, 0) == ':' && peek(lexer, 1) == ':'; skip_name(lexer))
            lexer->at += 2;
        return PTX_DOTTED;
    }
    return first == ',' || strchr(";[]{}()<>@!:+-*/%&|^~?=", first) ? first : PTX_BAD;
}

struct ptx_token ptx_lex(struct ptx_lexer *lexer)
{
    bool comments_end = skip_blanks(lexer);
    struct ptx_token token = {PTX_BAD, lexer->newlines + 1, {lexer->text + lexer->at, 0}};

    if (comments_end) {
        token.kind = skip_token(lexer);
    } else {
        while (peek(lexer, 0))
            lexer->at++;
    }
    token.text.length = lexer->text + lexer->at - token.text.at;
    return token;
}

bool ptx_integer(struct ptx_span text, uint64_t *out)
{
    const char *at = text.at, *end = ptx_end(text);
    unsigned base = 10;

    *out = 0;
    if (at < end && end[-1] == 'U')
        end--;
    if (end - at > 1 && *at == '0') {
        base = (at[1] | 0x20) == 'x' ? 16 : (at[1] | 0x20) == 'b' ? 2 : 8;
        at += base == 8 ? 1 : 2;
    }
    if (at == end)
        return false;
    for (; at < end; at++) {
        unsigned digit = is_digit(*at) ? *at - '0' : *at >= 'A' ? (*at | 0x20) - 'a' + 10 : 99;

        if (digit >= base)
            return false;
        *out = *out * base + digit;
    }
    return true;
}
