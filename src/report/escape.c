#include "report/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT = 0xfffd, LAST_CODE_POINT = 0x10ffff };

struct character {
    uint32_t code;
    size_t size;
    bool valid;
};

static struct character decode_utf8(const char *text, size_t size)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const struct character invalid = {.code = REPLACEMENT, .size = 1};
    const uint8_t *bytes = (const uint8_t *)text;

    if (bytes[0] < 0x80)
        return (struct character){bytes[0], 1, true};
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7f >> length);

    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size)
        return invalid;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    if (code < smallest[length] || code > LAST_CODE_POINT || (code >= 0xd800 && code <= 0xdfff))
        return invalid;
    return (struct character){code, length, true};
}

/* C0 and C1 controls, Unicode's line separators, and what reorders text on screen. */
static bool needs_escape(struct character character)
{
    uint32_t code = character.code;

    return !character.valid || code < 0x20 || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void escape_for_terminal(FILE *out, const char *text, size_t size, bool is_quoted)
{
    for (const char *end = text + size; text < end;) {
        struct character character = decode_utf8(text, end - text);

        if (is_quoted && (character.code == '"' || character.code == '\\'))
            fprintf(out, "\\%c", *text);
        else if (character.code == '\t' || !needs_escape(character))
            fwrite(text, 1, character.size, out);
        else
            for (size_t i = 0; i < character.size; i++)
                fprintf(out, "\\x%02x", (uint8_t)text[i]);
        text += character.size;
    }
}

void escape_text_bytes(FILE *out, const char *text, size_t size)
{
    escape_for_terminal(out, text, size, false);
}

void escape_quoted_bytes(FILE *out, const char *text, size_t size)
{
    escape_for_terminal(out, text, size, true);
}

void escape_text(FILE *out, const char *text)
{
    escape_text_bytes(out, text, strlen(text));
}

void escape_json_bytes(FILE *out, const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        struct character character = decode_utf8(text, end - text);

        if (character.code == '"' || character.code == '\\')
            fprintf(out, "\\%c", *text);
        else if (needs_escape(character))
            fprintf(out, "\\u%04x", character.code);
        else
            fwrite(text, 1, character.size, out);
        text += character.size;
    }
}

void escape_json(FILE *out, const char *text)
{
    if (!text) {
        fputs("null", out);
        return;
    }
    fputc('"', out);
    escape_json_bytes(out, text, strlen(text));
    fputc('"', out);
}
