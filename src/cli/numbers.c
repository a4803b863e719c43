#include "cli/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

/* CUDA's limits. */
static const uint32_t most_blocks[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
static const uint32_t most_threads[3] = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64};

bool parse_number(const char *text, long least, long most, long *out)
{
    char *end;

    *out = strtol(text, &end, 10);
    return end != text && !*end && *out >= least && *out <= most;
}

static const char units[] = "KMGT";

/* -1 if the text is no unit. */
static int unit_shift(const char *text)
{
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    const char *rest = text + (unit != NULL);

    if (*rest && strcasecmp(rest, "B") != 0 && (!unit || strcasecmp(rest, "iB") != 0))
        return -1;
    return unit ? 10 * (int)(unit - units + 1) : 0;
}

static const char *format_bytes(char text[32], uint64_t bytes)
{
    int unit = 0;

    for (; bytes && !(bytes % 1024) && units[unit]; unit++)
        bytes /= 1024;
    snprintf(text, 32, "%" PRIu64 "%.*s", bytes, unit > 0, units + unit - (unit > 0));
    return text;
}

bool parse_bytes(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *out)
{
    char *end, low[32], high[32];
    uint64_t number = strtoull(text, &end, 10);
    int shift = unit_shift(end);

    if (!isdigit((unsigned char)*text) || shift < 0)
        return fail(false, "%s takes a whole size such as 512M or 2G, not '%s'", option, text);
    *out = number << shift;
    if (number > most >> shift || *out < least)
        return fail(false, "%s must be from %s to %s, not %s", option, format_bytes(low, least),
                    format_bytes(high, most), text);
    return true;
}

static bool parse_size(const char *option, const char *text, const uint32_t most[3],
                       uint32_t size[3])
{
    const char *next = text;

    size[0] = size[1] = size[2] = 1;
    for (int axis = 0; axis < 3 && isdigit((unsigned char)*next); axis++) {
        char *end;
        unsigned long long value = strtoull(next, &end, 10);

        if (!value || value > most[axis])
            return fail(false, "%s %s: %c must be from 1 to %u", option, text, "XYZ"[axis],
                        most[axis]);
        size[axis] = value;
        if (!*end)
            return true;
        if (*end != ',')
            break;
        next = end + 1;
    }
    return fail(false, "%s takes X[,Y[,Z]], not '%s'", option, text);
}

bool parse_grid(const char *text, struct launch *launch)
{
    return parse_size("--grid", text, most_blocks, launch->grid);
}

bool parse_block(const char *text, struct launch *launch)
{
    uint32_t *block = launch->block;

    return parse_size("--block", text, most_threads, block) &&
           (block[0] * block[1] * block[2] <= MAX_BLOCK_THREADS ||
            fail(false, "--block: a block has at most %d threads", MAX_BLOCK_THREADS));
}
