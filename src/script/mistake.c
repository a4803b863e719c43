/* Mistakes in a script, laid out as the verifier's findings are. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "script/compiler.h"

/* Of a long line, this much is shown on either side of the caret. */
enum { CONTEXT_BYTES = 60, MESSAGE_BYTES = 400 };

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static const char *show_place(struct compiler *compiler, struct place place)
{
    const char *line = compiler->lines[place.line - 1];
    size_t length = strlen(line), caret = min_u64(place.column - 1, length);
    size_t indent = min_u64(strspn(line, " \t"), caret);
    size_t first = caret - indent > CONTEXT_BYTES ? caret - CONTEXT_BYTES : indent;
    size_t end = min_u64(length, first + 2 * CONTEXT_BYTES);

    while (first < caret && continues_character(line[first]))
        first++;
    while (end > caret && continues_character(line[end]))
        end--;
    char *shown = compiler_printf(compiler, "%.*s", (int)(end - first), line + first);
    char marks[2 * CONTEXT_BYTES + 2] = "", *mark = marks;

    for (size_t i = first; i < caret; i++)
        if (!continues_character(line[i]))
            *mark++ = ' ';
    *mark++ = '^';
    for (size_t i = caret + 1; i < end && i < caret + place.length; i++)
        if (!continues_character(line[i]))
            *mark++ = '~';
    for (char *at = shown; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    return compiler_printf(compiler, "%5u | %s%s%s\n      | %s%s\n", place.line,
                           first > indent ? "..." : "", shown, end < length ? "..." : "",
                           first > indent ? "   " : "", marks);
}

void mistake(struct compiler *compiler, struct place place, const char *advice, const char *format,
             ...)
{
    char message[MESSAGE_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    const char *position =
        place.line ? compiler_printf(compiler, ":%u:%u", place.line, place.column) : "";

    compiler->diagnosis =
        compiler_printf(compiler, "%s%s: error: %s\n%s  advice: %s\n", compiler->name, position,
                        message, place.line ? show_place(compiler, place) : "", advice);
    longjmp(compiler->on_mistake, 1);
}

static bool are_alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours, without regard to case. */
static unsigned count_edits(const char *a, const char *b)
{
    enum { LONGEST = SCRIPT_MAX_NAME_BYTES + 2 };
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST);
    uint8_t cost[LONGEST + 1][LONGEST + 1] = {0};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            uint64_t least = i + j;

            if (i && j)
                least = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + !are_alike(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && are_alike(a[i - 1], b[j - 2]) && are_alike(a[i - 2], b[j - 1]))
                least = min_u64(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = least;
        }
    }
    return cost[rows][columns];
}

void speller_offer(struct speller *speller, const char *candidate)
{
    unsigned distance = count_edits(speller->word, candidate);
    bool sigil = *candidate == '$' || *candidate == '@'; /* makes no two names alike */
    size_t longer = max_u64(strlen(speller->word), strlen(candidate)) - sigil;

    if (distance <= (longer + 1) / 3 && strcmp(speller->word, candidate) != 0 &&
        (!speller->best || distance < speller->distance)) {
        speller->best = candidate;
        speller->distance = distance;
    }
}

const char *speller_advice(struct compiler *compiler, const struct speller *speller,
                           const char *fallback)
{
    return speller->best ? compiler_printf(compiler, "did you mean '%s'?", speller->best)
                         : fallback;
}
