/* The unprobed copies of kernels. An argument names another library to give them to, whole. */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "machine/hazards.h"
#include "machine/sections.h"
#include "sass/flow_graph.h"
#include "sass/twin.h"
#include "splice/attribute.h"
#include "splice/code_offsets.h"
#include "splice/site_fixtures.h"

enum { WORD_BYTES = sizeof(struct sass_word), LINE_BYTES = 128 };

static const char *library_name = "libcublas.so";
static size_t stride = 16;

static struct spliced_image with_twins(struct bytes cubin, const struct map_set *gated)
{
    struct splice_probe probes[] = {
        site_probe(PROBE_BEFORE_SITE, "*", SITE_MEMORY_CLASSES, SITE_COUNTS),
        test_probe(PROBE_ENTRY, "*e*", COUNTS), test_probe(PROBE_EXIT, "*a*", COUNTS)};

    return rewrite_with_twins(cubin, probes, ARRAY_COUNT(probes), gated);
}

static bool has_twin(const char *file, const char *kernel)
{
    struct spliced_image image = with_twins(fixture(file), NULL);
    bool has = kernel_named(&image, kernel)->twin_offset;

    assert_true(kernel_named(&image, kernel)->probed);
    spliced_image_free(&image);
    return has;
}

static void kernels_get_one_if_it_helps_and_is_safe(void **state)
{
    (void)state;
    assert_true(has_twin("transfers.cubin", "by_table"));
    assert_true(has_twin("transfers.cubin", "by_call"));
    assert_true(has_twin("transfers.cubin", "to_the_driver"));
    assert_true(has_twin("resources.cubin", "gives_up_registers"));
    assert_true(has_twin("resources.cubin", "capped"));
    assert_true(has_twin("calls.cubin", "recurses"));
    assert_false(has_twin("transfers.cubin", "without_accesses"));
    assert_false(has_twin("debug.cubin", "recurses"));
    assert_false(has_twin("linked.cubin", "recurses"));
}

static void they_can_be_turned_off(void **state)
{
    struct splice_probe probe = site_probe(PROBE_BEFORE_SITE, "*", UINT8_MAX, SITE_COUNTS);
    struct bytes cubin = fixture("transfers.cubin");
    struct spliced_image plain = rewrite_cubin(cubin, NULL, &probe, 1);

    (void)state;
    setenv("WARPBEE_SITES", "single", 1);
    struct spliced_image single = rewrite_with_twins(cubin, &probe, 1, NULL);

    unsetenv("WARPBEE_SITES");
    assert_int_equal(single.cubin.size, plain.cubin.size);
    assert_memory_equal(single.cubin.data, plain.cubin.data, plain.cubin.size);
    spliced_image_free(&single);
    spliced_image_free(&plain);
}

static sass_text copy_of(struct machine_text code)
{
    sass_text text = {0};

    assert_non_null(vec_extend(&text, code.count));
    memcpy(text.items, code.code, code.count * WORD_BYTES);
    return text;
}

static size_t first_with(const sass_text *text, unsigned operation)
{
    size_t at = 0;

    while (sass_get(text->items[at], SASS_OPERATION) != operation)
        assert_true(++at < text->count);
    return at;
}

/* Flips bits of the first instruction of a kind. */
static void assert_refused(const char *kernel, unsigned operation, uint64_t flipped)
{
    sass_text text = copy_of(text_section_find(fixture("transfers.cubin").data, kernel));

    assert_true(sass_may_have_twin(text.items, text.count));
    text.items[first_with(&text, operation)].low ^= flipped;
    assert_false(sass_may_have_twin(text.items, text.count));
    vec_free(&text);
}

static void code_that_depends_on_its_place_gets_none(void **state)
{
    const uint64_t next_instruction = 4 << 16, far_away = UINT64_C(1) << 50, other_form = 0xa00;

    (void)state;
    assert_refused("by_table", OP_BRX, next_instruction);
    assert_refused("by_table", OP_BRX, OP_BRX ^ OP_JMX);
    assert_refused("by_table", OP_BRA, OP_BRA ^ OP_JMP);
    assert_refused("by_call", OP_RET, next_instruction);
    assert_refused("by_call", OP_CALL, far_away);
    assert_refused("to_the_driver", OP_CALL_ABSOLUTE, other_form);
}

#define RECORD(id, words) (ATTRIBUTE_FORMAT_SIZED | (id) << 8 | 4 * (words) << 16)
#define CAN_REPEAT(...) \
    code_offsets_can_repeat((uint8_t *)(uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

static void attributes_name_both_copies(void **state)
{
    /* clang-format off */
    const uint32_t records[] = {
        RECORD(0x28, 2), 0x10, 0x20,
        RECORD(0x29, 2), 0xffffffff, 5,
        0x00ff1b03,
        RECORD(0x34, 9), 0x30, 0, 2, 0x40, 0x50, 0x60, 0, 1, 0x70,
        RECORD(0x39, 4), 0x80, 0xff, 8, 0x60100,
        RECORD(0x46, 1), 0x90,
        RECORD(0x55, 2), 1, 0x30,
        RECORD(ATTRIBUTE_EXIT_OFFSETS, 1), 0xa0};
    const uint32_t expected[] = {
        RECORD(0x28, 4), 0x10, 0x20, 0x1010, 0x1020,
        RECORD(0x29, 4), 0xffffffff, 5, 0xffffffff, 5,
        0x00ff1b03,
        RECORD(0x34, 18), 0x30, 0, 2, 0x40, 0x50, 0x60, 0, 1, 0x70,
                          0x1030, 0, 2, 0x1040, 0x1050, 0x1060, 0, 1, 0x1070,
        RECORD(0x39, 8), 0x80, 0xff, 8, 0x60100, 0x1080, 0xff, 8, 0x60100,
        RECORD(0x46, 2), 0x90, 0x1090,
        RECORD(0x55, 2), 1, 0x30,
        RECORD(ATTRIBUTE_EXIT_OFFSETS, 1), 0xa0};
    /* clang-format on */
    struct bytes repeated = code_offsets_repeat((const uint8_t *)records, sizeof records, 0x1000);

    (void)state;
    assert_true(code_offsets_can_repeat((const uint8_t *)records, sizeof records));
    assert_int_equal(repeated.size, sizeof expected);
    assert_memory_equal(repeated.data, expected, sizeof expected);
    free(repeated.data);
}

static uint32_t named_load(struct bytes bytes, size_t index)
{
    enum { UNUSED_LOAD_BYTES = 0x44, ENTRY_BYTES = 8 };
    struct cubin cubin = cubin_of(bytes);
    Elf64_Shdr records =
        cubin_section(&cubin, cubin_find_section(&cubin, ".nv.info.with_unused_bytes"));
    struct attribute record = {0};

    while (record.id != UNUSED_LOAD_BYTES)
        assert_true(attribute_next(cubin.data + records.sh_offset, records.sh_size, &record));
    assert_true(index < record.size / ENTRY_BYTES);
    return load_u32(record.data + index * ENTRY_BYTES);
}

static void only_the_probed_copys_attribute_follows_its_site(void **state)
{
    struct splice_probe probe = site_probe(PROBE_BEFORE_SITE, "*", UINT8_MAX, SITE_COUNTS);
    struct bytes cubin = fixture("transfers.cubin");
    struct spliced_image single = rewrite_cubin(cubin, NULL, &probe, 1);
    struct spliced_image both = rewrite_with_twins(cubin, &probe, 1, NULL);
    uint32_t in_stub = named_load(single.cubin, 0);

    (void)state;
    assert_int_not_equal(in_stub, named_load(cubin, 0));
    assert_int_equal(named_load(both.cubin, 0), in_stub);
    assert_int_equal(named_load(both.cubin, 1),
                     named_load(cubin, 0) + kernel_named(&both, "with_unused_bytes")->twin_offset);
    spliced_image_free(&single);
    spliced_image_free(&both);
}

static void unknown_damaged_and_long_attributes_forbid_one(void **state)
{
    enum { TOO_MANY = ATTRIBUTE_MAX_DATA_BYTES / 8 + 1 };
    static uint32_t longest[1 + TOO_MANY] = {RECORD(0x31, TOO_MANY - 1)};

    (void)state;
    assert_false(CAN_REPEAT(RECORD(0x47, 1), 0x10));
    assert_false(CAN_REPEAT(RECORD(0x39, 3), 0x10, 0, 0));
    assert_false(CAN_REPEAT(RECORD(0x34, 4), 0x10, 0, 2, 0x20));
    assert_false(CAN_REPEAT(RECORD(0x34, 3), 0x10, 0, 0x40000000));
    assert_true(code_offsets_can_repeat((uint8_t *)longest, sizeof longest - 4));
    longest[0] = (uint32_t)RECORD(0x31, (uint32_t)TOO_MANY);
    assert_false(code_offsets_can_repeat((uint8_t *)longest, sizeof longest));
}

/* Every label that nvdisasm finds an instruction of the twin to lead to must lie in the twin. */
static unsigned count_labels_used(const char *twin, const char *end)
{
    unsigned count = 0;

    for (const char *use = twin; (use = strstr(use + 1, ".L_x_")) && use < end;) {
        char label[32];
        int length = 5 + (int)strspn(use + 5, "0123456789");

        if (use[-1] == '\n')
            continue;
        snprintf(label, sizeof label, "\n%.*s:", length, use);
        assert_non_null(memmem(twin, end - twin, label, strlen(label)));
        count++;
    }
    assert_null(memmem(twin, end - twin, "`($", 3));
    assert_null(memmem(twin, end - twin, "`(by_", 5));
    return count;
}

static void nvdisasm_finds_no_way_out_of_a_twin(void **state)
{
    enum { FINAL_BRANCHES = 2 };
    static const struct {
        const char *kernel;
        unsigned labels;
    } expected[] = {{"by_table", 3}, {"by_call", 3}, {"to_the_driver", 1}};

    (void)state;
    if (!*NVDISASM)
        skip();

    struct spliced_image image = with_twins(fixture("transfers.cubin"), NULL);
    const char *listing = disassemble(image.cubin);

    for (size_t i = 0; i < ARRAY_COUNT(expected); i++) {
        char text[64];

        snprintf(text, sizeof text, "\n.text.%s:", expected[i].kernel);
        const char *twin = strstr(listing, text), *end = strstr(twin, "\n//-");

        snprintf(text, sizeof text, "/*%04x*/",
                 kernel_named(&image, expected[i].kernel)->twin_offset - WORD_BYTES);
        assert_true(count_labels_used(strstr(twin, text), end) >=
                    expected[i].labels + FINAL_BRANCHES);
    }
    spliced_image_free(&image);
}

struct census {
    const struct map_set *gated;
    size_t turn, with_sites, twins, checked;
};

/* All else is as it is without twins. */
static void assert_only_added(struct machine_text original, struct machine_text single,
                              struct machine_text both, uint32_t twin_offset)
{
    assert_int_equal(twin_offset % LINE_BYTES, 0);
    assert_in_range(twin_offset / WORD_BYTES, single.count, both.count - original.count);
    assert_memory_equal((const uint8_t *)both.code + twin_offset, original.code,
                        original.count * WORD_BYTES);
    assert_memory_equal((const uint8_t *)both.code + WORD_BYTES,
                        (const uint8_t *)single.code + WORD_BYTES, (single.count - 1) * WORD_BYTES);
}

/* The checker follows the chooser into the twin, and into the entry stub as far as an EXIT that is
 * put in the place of the second instruction. Stubs at sites have a checker of their own. */
static void assert_chooser_sound(struct machine_text both)
{
    sass_text text = copy_of(both);
    struct error error;

    text.items[1] = sass_control_word(SASS_EXIT, 0, 0);
    assert_succeeded(hazards_check((struct machine_text){text.items, text.count}, &error), &error);
    vec_free(&text);
}

static void survey_twins(struct bytes cubin, void *context)
{
    struct census *census = context;
    struct splice_probe probe =
        site_probe(PROBE_BEFORE_SITE, "*", SITE_MEMORY_CLASSES, SITE_COUNTS);

    if (cubin_of(cubin).relocatable || census->turn++ % stride)
        return;

    struct spliced_image single = rewrite_cubin(cubin, NULL, &probe, 1);
    struct spliced_image both = rewrite_with_twins(cubin, &probe, 1, census->gated);

    for (size_t i = 0; i < both.kernel_count; i++) {
        const struct spliced_kernel *kernel = &both.kernels[i];

        census->with_sites += kernel->probed && both.functions[kernel->functions[0]].site_count;
        if (!kernel->twin_offset)
            continue;

        struct machine_text original = text_section_find(cubin.data, kernel->name);
        struct machine_text text = text_section_find(both.cubin.data, kernel->name);

        census->twins++;
        assert_only_added(original, text_section_find(single.cubin.data, kernel->name), text,
                          kernel->twin_offset);
        assert_keeps_occupancy(kernel);
        if (stride > 1 && original.count < 400 && !hazards_check(original, NULL)) {
            assert_chooser_sound(text);
            census->checked++;
        }
    }
    spliced_image_free(&single);
    spliced_image_free(&both);
}

static void nearly_all_of_a_library_gets_them(void **state)
{
    const struct map_set gated = {.total_bytes = 1 << 20, .identity_offset = 1 << 24};
    struct bytes library = toolkit_library(library_name);
    struct census censuses[] = {{0}, {&gated, .turn = 1}};

    (void)state;
    if (!library.data)
        skip();
    for (struct census *census = censuses; census < censuses + ARRAY_COUNT(censuses); census++) {
        library_for_each_cubin(library, survey_twins, census);
        printf("%zu of %zu kernels with sites have a twin; %zu checked for hazards\n",
               census->twins, census->with_sites, census->checked);
        assert_true(census->twins > 0.99 * (double)census->with_sites);
        assert_true(census->checked || stride == 1);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_get_one_if_it_helps_and_is_safe),
        cmocka_unit_test(they_can_be_turned_off),
        cmocka_unit_test(code_that_depends_on_its_place_gets_none),
        cmocka_unit_test(attributes_name_both_copies),
        cmocka_unit_test(only_the_probed_copys_attribute_follows_its_site),
        cmocka_unit_test(unknown_damaged_and_long_attributes_forbid_one),
        cmocka_unit_test(nvdisasm_finds_no_way_out_of_a_twin),
        cmocka_unit_test(nearly_all_of_a_library_gets_them),
    };

    if (argc > 1) {
        library_name = argv[1];
        stride = 1;
    }
    return fixtures_exist() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
