#include "abi/format.h"

#include <stdio.h>
#include <string.h>

#include "base/util.h"

enum { WORD_BYTES = 8, NOT_GIVEN = -1 };

static const char flag_letters[] = "-+ #0";

struct conversion {
    char flags[sizeof flag_letters];
    int width, precision;
    unsigned bits;
    char letter;
};

static int parse_number(const char **at)
{
    int number = 0;

    for (; **at >= '0' && **at <= '9'; ++*at)
        if (number <= FORMAT_MAX_WIDTH)
            number = number * 10 + (**at - '0');
    return number;
}

static unsigned parse_length(const char **at)
{
    char letter = **at;

    if (!letter || !strchr("hlzjt", letter))
        return 32;
    bool doubled = *++*at == letter && strchr("hl", letter);
    *at += doubled;
    return letter != 'h' ? 64 : doubled ? 8 : 16;
}

/* Starts behind the %, and leaves at behind the letter. */
static bool parse_conversion(const char **at, struct conversion *out)
{
    *out = (struct conversion){.precision = NOT_GIVEN};
    for (; **at && strchr(flag_letters, **at); ++*at)
        if (!strchr(out->flags, **at))
            out->flags[strlen(out->flags)] = **at;
    out->width = parse_number(at);
    if (**at == '.') {
        ++*at;
        out->precision = parse_number(at);
    }
    out->bits = parse_length(at);
    out->letter = **at;
    if (!out->letter)
        return false;
    ++*at;
    return strchr(out->bits == 32 ? "diuoxXcsp" : "diuoxX", out->letter);
}

static int refuse_conversion(const char *start, const char *end, struct error *error)
{
    char shown[24] = "";

    for (size_t i = 0; start + i < end && i < sizeof shown - 1; i++)
        shown[i] = (char)(start[i] >= ' ' && start[i] <= '~' ? start[i] : '?');
    return error_set(error, EINVAL,
                     "the format has '%s', but only %%d %%i %%u %%o %%x %%X %%c %%s and %%p can be "
                     "printed",
                     shown);
}

int format_check(const char *format, size_t size, struct format_facts *out, struct error *error)
{
    *out = (struct format_facts){0};
    if (!memchr(format, 0, min_u64(size, FORMAT_MAX_BYTES)))
        return size < FORMAT_MAX_BYTES ? error_set(error, EINVAL, "the format has no NUL")
                                       : error_set(error, E2BIG, "the format is over %d bytes long",
                                                   FORMAT_MAX_BYTES - 1);
    for (const char *at = format, *start; (start = strchr(at, '%'));) {
        struct conversion conversion;

        at = start + 1;
        if (*at == '%') {
            at++;
            continue;
        }
        if (!parse_conversion(&at, &conversion))
            return refuse_conversion(start, at, error);
        if (conversion.width > FORMAT_MAX_WIDTH || conversion.precision > FORMAT_MAX_WIDTH)
            return error_set(error, E2BIG, "the format has a width or precision over %d",
                             FORMAT_MAX_WIDTH);
        if (out->argument_count == FORMAT_MAX_ARGS)
            return error_set(error, E2BIG, "the format asks for over %d arguments",
                             FORMAT_MAX_ARGS);
        out->strings |= (uint32_t)(conversion.letter == 's') << out->argument_count++;
    }
    return 0;
}

int format_pack(uint8_t *record, const char *format, size_t format_size, const uint64_t *arguments,
                size_t argument_count, format_string_reader *read, void *context)
{
    struct format_facts facts;

    if (format_check(format, format_size, &facts, NULL) || facts.argument_count > argument_count)
        return -EINVAL;

    size_t size = round_up(strlen(format) + 1, WORD_BYTES);
    memset(record, 0, size);
    memcpy(record, format, strlen(format) + 1);
    for (uint32_t i = 0; i < facts.argument_count; i++) {
        uint64_t word = arguments[i], room = 0;

        if (facts.strings >> i & 1) {
            char *text = memset(record + size + WORD_BYTES, 0, FORMAT_STRING_BYTES);

            read(context, word, text, FORMAT_STRING_BYTES);
            word = strnlen(text, FORMAT_STRING_BYTES);
            room = round_up(word, WORD_BYTES);
        }
        memcpy(record + size, &word, WORD_BYTES);
        size += WORD_BYTES + room;
    }
    return (int)size;
}

/* Any one result fits, since widths and strings are limited. */
enum { PIECE_BYTES = FORMAT_MAX_WIDTH + 8 };
_Static_assert(FORMAT_MAX_BYTES + FORMAT_MAX_ARGS * PIECE_BYTES <= FORMAT_TEXT_BYTES &&
                   FORMAT_STRING_BYTES + 1 <= PIECE_BYTES,
               "the text must hold the longest result");

static int render_padded(char *out, const struct conversion *conversion, const char *text,
                         size_t length)
{
    size_t width = max_u64(conversion->width, length);

    memset(out, ' ', width);
    memcpy(out + (strchr(conversion->flags, '-') ? 0 : width - length), text, length);
    return (int)width;
}

static int render_number(char *out, const struct conversion *conversion, uint64_t word)
{
    unsigned unused_bits = 64 - conversion->bits;
    char format[sizeof "%*.*lld" + sizeof conversion->flags];

    snprintf(format, sizeof format, "%%%s*.*ll%c", conversion->flags, conversion->letter);
    word <<= unused_bits;
    word = strchr("di", conversion->letter) ? (uint64_t)((int64_t)word >> unused_bits)
                                            : word >> unused_bits;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return snprintf(out, PIECE_BYTES, format, conversion->width, conversion->precision,
                    (unsigned long long)word);
#pragma GCC diagnostic pop
}

/* Takes one argument from the record. */
static int render_argument(char *out, const struct conversion *conversion, const uint8_t **at,
                           const uint8_t *end)
{
    char text[sizeof "0x" + 16];
    uint64_t word;

    if (end - *at < WORD_BYTES)
        return -EILSEQ;
    memcpy(&word, *at, WORD_BYTES);
    *at += WORD_BYTES;
    if (conversion->letter == 'c')
        return render_padded(out, conversion, &(char){(char)word}, 1);
    if (conversion->letter == 'p')
        return render_padded(out, conversion, text,
                             snprintf(text, sizeof text, "0x%llx", (unsigned long long)word));
    if (conversion->letter != 's')
        return render_number(out, conversion, word);
    if (word > FORMAT_STRING_BYTES || round_up(word, WORD_BYTES) > (size_t)(end - *at))
        return -EILSEQ;

    const char *string = (const char *)*at;
    *at += round_up(word, WORD_BYTES);
    if (conversion->precision != NOT_GIVEN)
        word = min_u64(word, conversion->precision);
    return render_padded(out, conversion, string, strnlen(string, word));
}

int format_render(const uint8_t *record, size_t size, char *text)
{
    /* The record may be in shared memory, and change after the check. */
    char format[FORMAT_MAX_BYTES];
    struct format_facts facts;
    int length = 0;

    memcpy(format, record, min_u64(size, sizeof format));
    if (format_check(format, size, &facts, NULL))
        return -EILSEQ;

    const uint8_t *argument = record + min_u64(round_up(strlen(format) + 1, WORD_BYTES), size);
    for (const char *at = format; *at;) {
        struct conversion conversion;

        if (*at != '%' || *++at == '%') {
            text[length++] = *at++;
            continue;
        }
        parse_conversion(&at, &conversion);
        int added = render_argument(text + length, &conversion, &argument, record + size);
        if (added < 0)
            return -EILSEQ;
        length += added;
    }
    text[length] = 0;
    return length;
}
