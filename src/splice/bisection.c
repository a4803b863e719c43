#include "splice/bisection.h"

#include <ctype.h>
#include <string.h>

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

static bool read_offset(const char **text, uint32_t *out)
{
    char *end;
    unsigned long long number = strtoull(*text, &end, 16);
    bool valid = isxdigit((unsigned char)**text) && number <= UINT32_MAX;

    *text = end;
    *out = number;
    return valid;
}

static bool read_range(const char *text, size_t length, struct bisection *out)
{
    const char *end = text + length;

    return read_offset(&text, &out->first) && *text++ == '-' && read_offset(&text, &out->last) &&
           text == end;
}

int bisection_read(struct bisection *out, struct error *error)
{
    const char *text = getenv("WARPBEE_SITES");

    *out = (struct bisection){.last = UINT32_MAX};
    while (text && *text) {
        size_t length = strcspn(text, ",");

        if (is_word(text, length, "save"))
            out->saves = true;
        else if (is_word(text, length, "drain"))
            out->drains = true;
        else if (is_word(text, length, "call"))
            out->calls = true;
        else if (is_word(text, length, "single"))
            out->is_single = true;
        else if (is_word(text, length, "split"))
            out->splits = true;
        else if (!read_range(text, length, out))
            return error_set(
                error, EINVAL,
                "WARPBEE_SITES takes save, drain, call, single, split and a range such as 100-2f0");
        text += length + (text[length] == ',');
    }
    return 0;
}

static void distrust(const struct bisection *bisection, struct sass_moment *moment)
{
    if (bisection->saves)
        memset(&moment->live, UINT8_MAX, sizeof moment->live);
    if (bisection->drains)
        memset(moment->in_flight.registers, UINT8_MAX, sizeof moment->in_flight.registers);
}

void bisection_apply(const struct bisection *bisection, struct sass_found_site *site)
{
    uint32_t offset = site->at * sizeof(struct sass_word);

    if (offset < bisection->first || offset > bisection->last)
        site->uncovered = "WARPBEE_SITES leaves it out";
    distrust(bisection, &site->before);
    distrust(bisection, &site->after);
}
