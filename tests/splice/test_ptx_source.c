/* Which PTX serves which GPU and driver. tests/agent has the images with cubins. */
#include "support/status.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "splice/fatbin.h"
#include "splice/ptx_source.h"

static bool selects(const void *data, size_t size, unsigned arch)
{
    struct ptx_source source;
    struct image image;
    struct error error;

    assert_ok(image_open(data, size, &image, &error), &error);
    int status = ptx_source_select(&image, arch, false, &source, &error);

    ptx_source_free(&source);
    assert_true(!status || status == -ENOTSUP);
    return !status;
}

static void targets_serve_later_gpus_unless_they_are_specific(void **state)
{
    static const struct {
        const char *target;
        unsigned arch;
        bool serves;
    } cases[] = {
        {"52", 75, true},    {"80", 120, true},    {"86", 80, false},
        {"90a", 90, true},   {"90a", 100, false},  {"100a", 103, false},
        {"100f", 103, true}, {"100f", 120, false}, {"103f", 100, false},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        char text[64];
        size_t size = snprintf(text, sizeof text, ".version 8.8\n.target sm_%s\n", cases[i].target);
        struct bytes fatbin;
        struct error error;

        assert_ok(fatbin_from_ptx(text, size, &fatbin, &error), &error);
        assert_int_equal(selects(text, size, cases[i].arch), cases[i].serves);
        assert_int_equal(selects(fatbin.data, fatbin.size, cases[i].arch), cases[i].serves);
        free(fatbin.data);
    }
}

static void assert_suited(const char *version, bool has_cubin, unsigned driver, const char *result)
{
    char text[64], expected[64];
    uint8_t cubin;
    struct ptx_source source = {{(uint8_t *)text, 0}, {has_cubin ? &cubin : NULL, has_cubin}};

    source.text.size = snprintf(text, sizeof text, "// 1.0\n.version %s\n.target sm_80\n", version);
    snprintf(expected, sizeof expected, "// 1.0\n.version %s\n.target sm_80\n", result);
    ptx_source_suit_driver(&source, driver);
    assert_string_equal(text, expected);
}

static void a_cubins_ptx_is_lowered_to_the_drivers_version(void **state)
{
    (void)state;
    assert_suited("9.4", true, 13000, "9.0");
    assert_suited("10.0", true, 12080, "8.7 ");
    assert_suited("9.0", true, 12040, "8.4");
    assert_suited("8.7", true, 13000, "8.7");
    assert_suited("9.4", false, 13000, "9.4");
}

static void weak_functions_become_strong(void **state)
{
    static const char text[] =
        ".weak .global .u32 n; // .weak .func\n.weak\t.entry k(){}.weak .func f;";
    struct ptx_source source = {.text = {(uint8_t *)strdup(text), sizeof text - 1}};
    struct error error;

    (void)state;
    assert_ok(ptx_source_make_strong(&source, &error), &error);
    assert_string_equal(
        source.text.data,
        ".weak .global .u32 n; // .weak .func\n.visible\t.entry k(){}.visible .func f;");
    ptx_source_free(&source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(targets_serve_later_gpus_unless_they_are_specific),
        cmocka_unit_test(a_cubins_ptx_is_lowered_to_the_drivers_version),
        cmocka_unit_test(weak_functions_become_strong),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
