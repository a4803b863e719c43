#include "loader/source.h"

#include "base/util.h"
#include "loader/description.h"
#include "report/parse.h"
#include "report/value.h"

enum { VALUE_BYTES_MAX = 256, ROUNDS = 300 };

static const char source[] =
    PROBE_H "u8 byte = 1; s16 half = 1; u64 quad = 1; __int128 huge = 1; bool flag = 1;\n"
            "float real = 1; double twice = 1; char name[4] = \"a\"; enum { OFF, ON } mode = 1;\n"
            "u16 row[10] = {1}; u8 grid[2][2] = {{1}};\n"
            "struct pair { u8 tag; union { u16 all; u8 low; }; int x : 3; u32 y : 9; };\n"
            "struct pair pair = {1}, pairs[2] = {{1}};\n"
            "struct { __uint(type, 2); __uint(max_entries, 2); __uint(key_size, 4);\n"
            "  __uint(value_size, 3); } untyped SEC(\".maps\");\n" EMPTY_PROBE;

static struct probe_set set;
static struct bytes description;
static struct map_view views[MAX_MAPS]; /* as another process gets them */

static int set_up(void **state)
{
    (void)state;
    source_add(&set, "a.bpf.o", source);
    return description_encode(&set.maps, set.views, &description, NULL) ||
           description_decode(&set.maps, description.data, description.size, &set.arena, views,
                              NULL);
}

static int tear_down(void **state)
{
    (void)state;
    free(description.data);
    probe_set_free(&set);
    return 0;
}

static const struct value_type *type_of(const char *name)
{
    for (uint32_t i = 0; i < set.maps.count; i++) {
        const struct value_type *value = views[i].value;

        if (!strcmp(views[i].name, name))
            return value;
        for (uint32_t part = 0; views[i].holds_globals && part < value->count; part++)
            if (!strcmp(value->members[part].name, name))
                return value->members[part].type;
    }
    fail_msg("no %s", name);
    abort();
}

static const char *show(enum value_style style, const struct value_type *type, const uint8_t *bytes)
{
    char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");

    value_print(out, style, type, bytes);
    fclose(out);
    return arena_strdup(&set.arena, text);
}

/* The value as the report shows it, or the error. */
static const char *reread(enum value_style style, const struct value_type *type, const char *text)
{
    uint8_t bytes[VALUE_BYTES_MAX];
    struct error error;

    if (value_parse(type, text, bytes, &error))
        return arena_strdup(&set.arena, error.text);
    return show(style, type, bytes);
}

static void text_gives_a_value_or_names_its_fault(void **state)
{
    static const char *const cases[][3] = {
        {"byte", " 0xFF ", "255"},
        {"byte", "010", "10"},
        {"byte", "256", "256 does not fit in 8 unsigned bits"},
        {"byte", "-1", "-1 does not fit in 8 unsigned bits"},
        {"byte", "", "expected an integer at the end"},
        {"byte", "1x", "expected an integer at '1x'"},
        {"byte", "1 2", "expected nothing more at '2'"},
        {"half", "-32768", "-32768"},
        {"half", "32768", "32768 does not fit in 16 signed bits"},
        {"half", "<01 80>", "-32767"},
        {"quad", "18446744073709551615", "18446744073709551615"},
        {"huge", "999999999999999999999999999999999999999999",
         "999999999999999999999999999999999999999999 does not fit in 128 signed bits"},
        {"flag", "true", "true"},
        {"flag", "2", "2 does not fit in 1 unsigned bit"},
        {"flag", "yes", "expected true or false at 'yes'"},
        {"real", "1.5e3", "1500"},
        {"real", "1e60", "expected a smaller number at '1e60'"},
        {"twice", "\"-inf\"", "-inf"},
        {"twice", "1,5", "expected nothing more at ',5'"},
        {"name", "a b", "\"a b\""},
        {"name", "\"\\u00e9\\x41\\n\"",
         "\"\xc3\xa9"
         "A\\x0a\""},
        {"name", "abcde", "the text is longer than 4 bytes"},
        {"name", "\"ab", "expected a closing quote at the end"},
        {"mode", "ON", "ON"},
        {"mode", "O", "expected an integer or a name of the enum at 'O'"},
        {"row", "[1, 2,]", "{[0] = 1, [1] = 2}"},
        {"row", "{[7] = 5, 6}", "{[7] = 5, [8] = 6}"},
        {"row", "{[10] = 5}", "the array has only 10 elements"},
        {"row", "[1 2]", "expected ',' or ']' at '2]'"},
        {"grid", "[[1], [0, 2]]", "[[1, 0], [0, 2]]"},
        {"pair", "{.low = 7, x = -4}", "{tag = 0, all = 7, low = 7, x = -4, y = 0}"},
        {"pair", "{1, {258}, 3, 511}", "{tag = 1, all = 258, low = 2, x = 3, y = 511}"},
        {"pair", "{x = 4}", "4 does not fit in 3 signed bits"},
        {"pair", "{z = 4}", "there is no member 'z'"},
        {"pair", "{tag = 4", "expected ',' or '}' at the end"},
        {"untyped", "<0102ab>", "<01 02 ab>"},
        {"untyped", "<01 02>", "expected 3 bytes, not 2"},
        {"untyped", "7", "expected bytes such as <00 ab> at '7'"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_string_equal(reread(STYLE_TEXT, type_of(cases[i][0]), cases[i][1]), cases[i][2]);
}

static void what_is_printed_reads_back(void **state)
{
    static const char *const names[] = {"byte", "half", "quad", "huge",  "real",   "twice",
                                        "mode", "row",  "grid", "pairs", "untyped"};
    uint64_t seed = 1;
    uint8_t bytes[VALUE_BYTES_MAX];

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const struct value_type *type = type_of(names[round % ARRAY_COUNT(names)]);
        enum value_style style = random_below(&seed, 2);

        for (uint32_t i = 0; i < type->size; i++)
            bytes[i] = random_below(&seed, 2) ? random_next(&seed) : 0;
        const char *text = show(style, type, bytes);

        assert_string_equal(reread(style, type, text), text);
    }
}

static void a_damaged_description_is_refused_or_still_safe(void **state)
{
    static const uint8_t zeroes[VALUE_BYTES_MAX];
    struct map_view damaged[MAX_MAPS];
    uint64_t seed = 2;
    int refused = 0;

    (void)state;
    assert_int_equal(description_decode(&set.maps, description.data, description.size - 8,
                                        &set.arena, damaged, NULL),
                     -EILSEQ);
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t *copy = arena_copy(&set.arena, description.data, description.size);

        copy[random_below(&seed, description.size)] ^= 1 << random_below(&seed, 8);
        if (description_decode(&set.maps, copy, description.size, &set.arena, damaged, NULL)) {
            refused++;
            continue;
        }
        for (uint32_t i = 0; i < set.maps.count; i++)
            assert_true(*show(STYLE_JSON, damaged[i].value, zeroes));
    }
    assert_in_range(refused, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_gives_a_value_or_names_its_fault),
        cmocka_unit_test(what_is_printed_reads_back),
        cmocka_unit_test(a_damaged_description_is_refused_or_still_safe),
    };

    return clang_is_usable() ? cmocka_run_group_tests(tests, set_up, tear_down) : TEST_SKIPPED;
}
