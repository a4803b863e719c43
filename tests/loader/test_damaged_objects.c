/* Usage: test_damaged_objects [ROUNDS [SEED]] */
#include "loader/source.h"

#include <elf.h>

#include "base/util.h"
#include "report/findings.h"
#include "report/report.h"

enum { LARGEST_REPORTED_BYTES = 1 << 20 };

static uint64_t rounds = 400, seed = 1;

static const char source[] =
    PROBE_H "enum colour { RED, GREEN };\n"
            "struct cell { u64 sum; enum colour colour; int bits : 5; char name[6]; union { float "
            "f; }; };\n"
            "WBEE_KERNEL_ARRAY(cells, struct cell, 8);\n"
            "struct cell first = {1, GREEN, -2, \"ab\"}; u64 total; const volatile u32 step = 2;\n"
            "static __noinline u64 twice(u64 x) { return x * step; }\n"
            "SEC(\"gpu/entry/*\") int p(void) { u32 key = bpf_get_lane_id();\n"
            "  struct cell *cell = bpf_map_lookup_elem(&cells, &key);\n"
            "  if (cell) __sync_fetch_and_add(&cell->sum, twice(total + first.sum)); return 0; }\n";

/* Takes what loaded as far as it will go. */
static void use_set(struct probe_set *set, FILE *sink)
{
    struct report report = {0};

    if (probe_set_verify(set, &(struct verify_options){0}, NULL))
        return;
    findings_print_text(sink, set, true);
    if (!probe_set_accepted(set) || map_set_lay_out(&set->maps, NULL) ||
        set->maps.primary_bytes > LARGEST_REPORTED_BYTES ||
        probe_set_compile(set, &(struct ir_options){0}, NULL))
        return;
    uint8_t *values = malloc(set->maps.primary_bytes);

    memset(values, 0xa5, set->maps.primary_bytes);
    report_name_maps(&report, &set->maps, set->views);
    report_add_tables(&report, set->views,
                      map_tables_from_memory(&set->maps, values, &report.arena));
    report_print_json(sink, &report);
    report_free(&report);
    free(values);
}

static int try_object(const struct bytes *object, struct error *error)
{
    struct probe_set set = {0};
    int status = probe_set_add_object(&set, "a.bpf.o", object, error);
    FILE *sink = fopen("/dev/null", "w");

    if (status)
        assert_contains(error->text, "a.bpf.o: ");
    else
        use_set(&set, sink);
    fclose(sink);
    probe_set_free(&set);
    return status;
}

/* Aims at the section table or at a section that libbpf reads: the rest is mostly DWARF. */
static size_t pick_offset(const struct bytes *object)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)object->data;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(object->data + header->e_shoff);
    const char *names = (const char *)object->data + sections[header->e_shstrndx].sh_offset;
    const Elf64_Shdr *section = &sections[random_below(&seed, header->e_shnum)];

    if (section->sh_type == SHT_NOBITS || !section->sh_size)
        return header->e_shoff + random_below(&seed, header->e_shnum * sizeof *sections);
    if (strstr(names + section->sh_name, ".debug"))
        for (section = sections; strcmp(names + section->sh_name, ".BTF") != 0;)
            section++;
    return section->sh_offset + random_below(&seed, section->sh_size);
}

static void mutations_load_or_are_refused(void **state)
{
    struct bytes original = source_compile(source), mutant = source_compile(source);
    uint64_t loaded = 0, contained = 0;
    struct error error;

    (void)state;
    assert_int_equal(try_object(&original, &error), 0);
    for (uint64_t round = 0; round < rounds; round++) {
        memcpy(mutant.data, original.data, original.size);
        for (uint64_t left = 1 + random_below(&seed, 3); left; left--)
            mutant.data[pick_offset(&original)] = random_below(&seed, round % 2 ? 256 : 24);
        if (!try_object(&mutant, &error))
            loaded++;
        else
            contained += strstr(error.text, "libbpf could not get through") != NULL;
    }
    print_message("of %lu mutants, %lu loaded and %lu brought libbpf down\n", rounds, loaded,
                  contained);
    assert_in_range(loaded, 1, rounds - 1);
    free(original.data);
    free(mutant.data);
}

static void every_truncation_is_refused(void **state)
{
    struct bytes object = source_compile(source);
    struct error error;

    (void)state;
    while (--object.size) {
        assert_int_equal(try_object(&object, &error), -EINVAL);
        assert_contains(error.text, "truncated");
    }
    free(object.data);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutations_load_or_are_refused),
        cmocka_unit_test(every_truncation_is_refused),
    };

    rounds = argc > 1 ? strtoull(argv[1], NULL, 10) : rounds;
    seed = argc > 2 ? strtoull(argv[2], NULL, 10) : seed;
    return clang_is_usable() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
