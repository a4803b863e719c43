#include "loader/source.h"

#include "base/util.h"
#include "loader/section.h"
#include "loader/slots.h"

static uint64_t maps_loaded_by(const struct ebpf_program *program)
{
    uint64_t maps = 0;

    for (uint32_t pc = 0; pc < program->slot_count; pc++) {
        assert_false(slot_loads_map_fd(&program->slots[pc]));
        if (slot_loads_map_index(&program->slots[pc]))
            maps |= UINT64_C(1) << program->slots[pc].imm;
    }
    return maps;
}

static void sections_say_where_probes_run(void **state)
{
    static const struct {
        const char *section, *patterns;
        enum probe_kind kind;
    } cases[] = {
        {"gpu/entry/*", "*", PROBE_ENTRY},
        {"gpu/exit/add<int, 2>*", "add<int, 2>*", PROBE_EXIT},
        {"kprobe/a,cuda__Z1bv, c,", "a\n_Z1bv\nc", PROBE_ENTRY},
        {"kretprobe/cuda_copy", "cuda_copy", PROBE_EXIT},
        {"kprobe/__directly_run", "", PROBE_DIRECT},
        {"gpu/mem/f<1, 2>*", "f<1, 2>*", PROBE_BEFORE_SITE},
        {"gpu/insn/mma/a/b", "a/b", PROBE_BEFORE_SITE},
        {"gpu/insn/atomic.before/*", "*", PROBE_BEFORE_SITE},
        {"gpu/insn/barrier.after/k*", "k*", PROBE_AFTER_SITE},
        {"kprobe/__memcapture", "*", PROBE_BEFORE_SITE},
        {"host/launch/a/b*", "a/b*", PROBE_HOST},
        {"host/memcpy", "", PROBE_HOST},
        {"uprobe//usr/lib/libcuda.so.1:cuLaunchKernel", "", PROBE_UPROBE},
        {"uprobe.s/app:cudaMalloc@libcudart.so.12+0", "", PROBE_UPROBE},
        {"uretprobe/./app:_Z16cudaLaunchKernelIcE9cudaErrorPT_4dim3S3_PPvmP11CUstream_st", "",
         PROBE_URETPROBE},
    };
    struct arena arena = {0};

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct probe probe = {.section = cases[i].section};

        assert_int_equal(section_parse(&arena, &probe, NULL), 0);
        assert_int_equal(probe.kind, cases[i].kind);
        assert_string_equal(probe.patterns, cases[i].patterns);
    }
    arena_free(&arena);
}

static void other_sections_are_explained(void **state)
{
    static const char *const cases[][2] = {
        {"gpu/mem", "write gpu/mem/*"},
        {"gpu/insn/mma.after", "write gpu/insn/mma.after/*"},
        {"gpu/insn/*", "names no class"},
        {"gpu/insn/memory/*", "names no class"},
        {"gpu/insn/mma.during/*", "names no class"},
        {"host/memcpy/*", "only launches"},
        {"host/launch", "names no kernel"},
        {"host/free", "section 'host/free'"},
        {"uprobe", "names no function"},
        {"uprobe/libc.so.6:malloc", "malloc"},
        {"uprobe/app:cudaMalloc+4", "not at an offset"},
        {"gpu/entry", "names no kernel"},
        {"kprobe/,", "names no kernel"},
        {"gpu/entrypoint/x", "unknown section"},
    };
    struct arena arena = {0};
    struct error error;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        assert_true(section_parse(&arena, &(struct probe){.section = cases[i][0]}, &error) < 0);
        assert_contains(error.text, cases[i][1]);
    }
    arena_free(&arena);
}

static void globals_and_maps_arrive_with_their_values(void **state)
{
    struct probe_set set = {0};

    (void)state;
    source_add(&set, "a.bpf.o",
               PROBE_H "u64 zero; u32 seven = 7; const volatile u32 step = 3;\n"
                       "u16 apart SEC(\".data.apart\") = 9;\n"
                       "struct { __uint(type, 2); __uint(max_entries, 5); __type(key, u32);\n"
                       "  __type(value, u64); __uint(pinning, 1);\n"
                       "} a_name_longer_than_the_kernel_takes SEC(\".maps\");\n" EMPTY_PROBE);
    const struct map *array = find_map(&set, "a_name_longer_than_the_kernel_takes");

    assert_true(array->type == MAP_ARRAY && array->max_entries == 5 && array->value_size == 8);
    assert_null(find_map(&set, ".bss")->initial);
    assert_int_equal(find_map(&set, ".data")->initial[0], 7);
    assert_false(find_map(&set, ".data")->frozen || find_map(&set, ".data")->read_only);
    assert_int_equal(find_map(&set, ".data.apart")->initial[0], 9);
    assert_int_equal(find_map(&set, ".rodata")->initial[0], 3);
    assert_true(find_map(&set, ".rodata")->frozen && find_map(&set, ".rodata")->read_only);
    probe_set_free(&set);
}

static void each_object_keeps_its_own_maps(void **state)
{
    static const char source[] =
        PROBE_H "u64 total; WBEE_ARRAY(hist, u64, 4);\n"
                "SEC(\"gpu/entry/*\") int uses_both(void) { u32 key = total;\n"
                "  return bpf_map_lookup_elem(&hist, &key) != 0; }\n"
                "SEC(\"?gpu/exit/*\") int switched_off(void) { return 0; }\n";
    struct probe_set set = {0};

    (void)state;
    source_add(&set, "x/same.bpf.o", source);
    source_add(&set, "y/same.bpf.o", source);
    assert_int_equal(set.probes.count, 2);
    assert_int_equal(maps_loaded_by(&set.probes.items[0].probe.program), 0x3);
    assert_int_equal(maps_loaded_by(&set.probes.items[1].probe.program), 0xc);
    assert_string_equal(set.views[0].file, "same");
    assert_string_equal(set.views[2].file, "same#2");
    probe_set_free(&set);
}

static void called_functions_follow_with_their_lines(void **state)
{
    struct probe_set set = {0};
    struct error error;
    unsigned lines = 0;

    (void)state;
    source_add(&set, "a.bpf.o",
               PROBE_H "u64 total;\n"
                       "__noinline int shared(int x) { return x * 3; }\n"
                       "static __noinline int own(int x) { return shared(x) + 1; }\n"
                       "SEC(\"gpu/exit/*\") int p(void) { total = own(total); return 0; }\n");
    const struct ebpf_program *program = &set.probes.items[0].probe.program;

    for (uint32_t i = 0; i < program->line_count; i++)
        lines |= 1u << program->lines[i].line;
    assert_int_equal(lines, 1 << 3 | 1 << 4 | 1 << 5);
    assert_int_equal(probe_set_verify(&set, &(struct verify_options){0}, &error), 0);
    assert_true(probe_set_accepted(&set));
    assert_int_equal(probe_set_compile(&set, &(struct ir_options){0}, &error), 0);
    assert_true(set.probes.items[0].program.insn_count > 0);
    probe_set_free(&set);
}

static void stored_fields_merge_at_their_own_width(void **state)
{
    static const uint8_t expected[] = {CELL_STORED64, CELL_STORED64, CELL_ADD64,   CELL_ADD64,
                                       CELL_STORED,   CELL_STORED8,  CELL_STORED16};
    struct probe_set set = {0};

    (void)state;
    source_add(&set, "a.bpf.o",
               PROBE_H "struct { u64 last, sum; u32 word; u8 flags[4]; u16 half; } all;\n"
                       "SEC(\"gpu/exit/*\") int p(void) { all.last = 1;\n"
                       "  __sync_fetch_and_add(&all.sum, 1); return 0; }\n");
    assert_int_equal(probe_set_verify(&set, &(struct verify_options){0}, NULL), 0);
    assert_int_equal(probe_set_compile(&set, &(struct ir_options){0}, NULL), 0);
    assert_memory_equal(set.maps.maps[0].cells, expected, sizeof expected);
    probe_set_free(&set);
}

static void refusals_name_their_cause(void **state)
{
    static const char *const cases[][2] = {
        {PROBE_H "u64 lonely;", "no probe in it"},
        {PROBE_H "SEC(\"fentry/read\") int p(void) { return 0; }", "unknown section 'fentry/read'"},
        {PROBE_H "WBEE_MAP(m, 6, u32, u64, 1);" EMPTY_PROBE, "map 'm' (type 6)"},
        {PROBE_H "WBEE_MAP(m, 2, u64, u64, 1);" EMPTY_PROBE, "key must have 4 bytes"},
        {PROBE_H "WBEE_ARRAY(m, u64, 1 << 28);" EMPTY_PROBE, "the limit is 1024 MiB"},
        {PROBE_H "u64 x SEC(\"own\"); SEC(\"kprobe/k\") int p(void) { return x; }",
         "must begin with .data"},
        {PROBE_H "int absent(void); SEC(\"kprobe/k\") int p(void) { return absent(); }", "absent"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct probe_set set = {0};
        struct error error;

        assert_true(source_try_add(&set, "a.bpf.o", cases[i][0], &error) < 0);
        assert_contains(error.text, "a.bpf.o: ");
        assert_contains(error.text, cases[i][1]);
        probe_set_free(&set);
    }
}

static void the_header_follows_the_system_headers(void **state)
{
    struct probe_set set = {0};

    (void)state;
    source_add(&set, "a.bpf.o",
               "#include <stdint.h>\n#include <linux/bpf.h>\n#include <bpf/bpf_helpers.h>\n" PROBE_H
               "WBEE_MAP(m, BPF_MAP_TYPE_ARRAY, uint32_t, bool, 2);\n"
               "SEC(\"kprobe/k\") int p(struct wbee_context *context) {\n"
               "  u32 key = context->kernel_id; bool value = true;\n"
               "  bpf_printk(\"%u\", wbee_log2(key));\n"
               "  return bpf_map_update_elem(&m, &key, &value, BPF_ANY); }\n");
    assert_int_equal(find_map(&set, "m")->value_size, 1);
    probe_set_free(&set);
}

static void probes_written_for_bpftime_load(void **state)
{
    const struct verify_options options = {.destructive = true, .hazards = true};
    struct probe_set set = {0};
    struct error error;

    (void)state;
    source_add(&set, "a.bpf.o", "#include \"" SOURCE_DIR "/tests/loader/idioms.bpf.c\"\n");
    assert_int_equal(probe_set_verify(&set, &options, &error), 0);
    assert_int_equal(set.probes.count, 8);
    vec_for_each (loaded, &set.probes)
        if (!loaded->verdict.accepted)
            fail_msg("%s: %s", loaded->probe.name,
                     loaded->verdict.findings[loaded->verdict.finding_count - 1].text);
    if (probe_set_compile(&set, &(struct ir_options){0}, &error))
        fail_msg("%s", error.text);
    probe_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sections_say_where_probes_run),
        cmocka_unit_test(other_sections_are_explained),
        cmocka_unit_test(globals_and_maps_arrive_with_their_values),
        cmocka_unit_test(each_object_keeps_its_own_maps),
        cmocka_unit_test(called_functions_follow_with_their_lines),
        cmocka_unit_test(stored_fields_merge_at_their_own_width),
        cmocka_unit_test(refusals_name_their_cause),
        cmocka_unit_test(the_header_follows_the_system_headers),
        cmocka_unit_test(probes_written_for_bpftime_load),
    };

    return clang_is_usable() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
