#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/format.h"
#include "base/util.h"

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static const char *const words[] = {"", "a", "eight ch", "some more words"};

static void read_word(void *context, uint64_t pointer, char *room, size_t size)
{
    const char *text = context ? context : words[pointer % ARRAY_COUNT(words)];

    memcpy(room, text, strnlen(text, size));
}

static const char *print(const char *format, const uint64_t *values, size_t count, char *string)
{
    static uint8_t record[FORMAT_RECORD_BYTES];
    static char text[FORMAT_TEXT_BYTES];
    int size = format_pack(record, format, strlen(format) + 1, values, count, read_word, string);

    assert_in_range(size, 8, sizeof record);
    int length = format_render(record, size, text);
    assert_int_equal(length, strlen(text));
    return text;
}

#define PICK(seed, choices) (choices)[random_below(seed, ARRAY_COUNT(choices))]

static void conversions_agree_with_printf(void **state)
{
    static const char *const flags[] = {"", "-", "+", " ", "#", "0", "-0", "+0", "#0", "--+ #0"};
    static const char *const widths[] = {"", "1", "7", "30"};
    static const char *const precisions[] = {"", "", ".", ".3", ".25"};
    static const char *const lengths[] = {"", "h", "hh", "l", "ll", "z", "j", "t"};
    uint64_t seed = 1;
    (void)state;

    for (unsigned i = 0; i < 20000; i++) {
        char letter = "diuoxXcs"[random_below(&seed, 8)], format[64], expected[128];
        bool number = !strchr("cs", letter);
        const char *flag = flags[random_below(&seed, number ? ARRAY_COUNT(flags) : 2)];
        const char *width = PICK(&seed, widths);
        const char *precision = letter == 'c' ? "" : PICK(&seed, precisions);
        const char *length = number ? PICK(&seed, lengths) : "";
        uint64_t value = random_next(&seed);

        value = (value >> random_below(&seed, 64)) | (letter == 'c');
        snprintf(format, sizeof format, "<%%%%%%%s%s%s%s%c>", flag, width, precision, length,
                 letter);
        if (letter == 's')
            snprintf(expected, sizeof expected, format, words[value % ARRAY_COUNT(words)]);
        else if (*length && *length != 'h')
            snprintf(expected, sizeof expected, format, value);
        else
            snprintf(expected, sizeof expected, format, (unsigned)value);
        assert_string_equal(print(format, &value, 1, NULL), expected);
    }
    assert_string_equal(print("%p|%-6p|", (uint64_t[]){UINT64_MAX, 0}, 2, NULL),
                        "0xffffffffffffffff|0x0   |");
}

static void the_largest_print_fits(void **state)
{
    char format[FORMAT_MAX_BYTES] = "", string[2 * FORMAT_STRING_BYTES] = "";
    (void)state;

    memset(format, '.', sizeof format - 1);
    memset(string, 'x', sizeof string - 1);
    for (size_t i = 0; i < FORMAT_MAX_ARGS; i++) {
        format[2 * i] = '%';
        format[2 * i + 1] = 's';
    }
    assert_int_equal(strlen(print(format, (uint64_t[FORMAT_MAX_ARGS]){0}, FORMAT_MAX_ARGS, string)),
                     sizeof format - 1 + (size_t)FORMAT_MAX_ARGS * (FORMAT_STRING_BYTES - 2));
    assert_int_equal(strlen(print("%#256.256llx", &(uint64_t){1}, 1, NULL)), 258);
}

static void bad_formats_are_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"a %f", "'%f'"},
        {"%n", "'%n'"},
        {"%*d", "'%*'"},
        {"50%", "'%'"},
        {"%ls", "'%ls'"},
        {"%lllu", "'%lll'"},
        {"%\033[", "'%?'"},
        {"%257d", "over 256"},
        {"%.99999999999d", "over 256"},
        {"%d%d%d%d%d%d%d%d%d%d%d%d%d", "over 12 arguments"},
    };
    char endless[FORMAT_MAX_BYTES + 1] = "";
    struct format_facts facts;
    struct error error;
    (void)state;

    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        assert_true(format_check(cases[i][0], strlen(cases[i][0]) + 1, &facts, &error) < 0);
        assert_non_null(strstr(error.text, cases[i][1]));
    }
    memset(endless, 'x', FORMAT_MAX_BYTES);
    assert_int_equal(format_check(endless, sizeof endless, &facts, NULL), -E2BIG);
    assert_int_equal(format_check(endless, 4, &facts, NULL), -EINVAL);
    assert_int_equal(format_check("%d%%%s%5s", 10, &facts, NULL), 0);
    assert_int_equal(facts.argument_count, 3);
    assert_int_equal(facts.strings, 6);
    assert_int_equal(format_pack((uint8_t *)endless, "%d", 3, NULL, 0, NULL, NULL), -EINVAL);
}

/* Each is an allocation of its own, so that a sanitizer sees any read past it. */
static void damaged_records_are_refused_or_stay_in_bounds(void **state)
{
    static const char format[] = "%s and %-9lx and %.4s%c";
    uint8_t good[FORMAT_RECORD_BYTES];
    char text[FORMAT_TEXT_BYTES];
    int size =
        format_pack(good, format, sizeof format, (uint64_t[]){3, 5, 2, '!'}, 4, read_word, NULL);
    uint64_t seed = 2;
    (void)state;

    for (int kept = 1; kept <= size; kept++)
        for (unsigned flips = 0; flips < 200; flips++) {
            uint8_t *record = memcpy(malloc(kept), good, kept);

            if (flips)
                record[random_below(&seed, kept)] = random_next(&seed);
            int length = format_render(record, kept, text);
            free(record);
            if (!flips)
                assert_int_equal(length < 0, kept < size);
            assert_true(length == -EILSEQ || !text[length]);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_agree_with_printf),
        cmocka_unit_test(the_largest_print_fits),
        cmocka_unit_test(bad_formats_are_refused_by_name),
        cmocka_unit_test(damaged_records_are_refused_or_stay_in_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
