/* What the loader makes of each kind of map, and what it plans for them. */
#include "loader/source.h"

#include "abi/host_call.h"
#include "base/util.h"
#include "loader/map_rules.h"

#define THREAD_COUNT "BPFTIME_MAP_GPU_THREAD_COUNT"

static struct probe_set set;

static int free_set(void **state)
{
    (void)state;
    probe_set_free(&set);
    memset(&set, 0, sizeof set);
    return unsetenv(THREAD_COUNT);
}

static void verify(const char *source, bool strict)
{
    source_add(&set, "a.bpf.o", source);
    assert_int_equal(
        probe_set_verify(&set, &(struct verify_options){.hazards = true, .strict = strict}, NULL),
        0);
}

static void plan(const char *source)
{
    struct verdict verdicts[MAX_PROBES];

    verify(source, false);
    assert_true(probe_set_accepted(&set));
    for (size_t i = 0; i < set.probes.count; i++)
        verdicts[i] = set.probes.items[i].verdict;
    assert_int_equal(verify_plan_maps(&set.arena, verdicts, set.probes.count, &set.maps, NULL), 0);
}

static void definitions_are_checked(void **state)
{
    static const struct {
        uint32_t type, key_size, value_size, max_entries;
        const char *fault;
    } cases[] = {
        {MAP_HASH, 64, 1, 1, NULL},
        {MAP_GPU_HASH, 65, 8, 1, "1 to 64 bytes"},
        {MAP_GPU_HASH, 0, 8, 1, "1 to 64 bytes"},
        {MAP_HASH, 4, 8, 0, "needs max_entries"},
        {MAP_HOST_THREAD_ARRAY, 8, 8, 1, "4 bytes"},
        {MAP_GPU_THREAD_ARRAY, 4, 1 << 20, 1, NULL},
        {MAP_GPU_THREAD_ARRAY, 4, 1 << 20, 2, "each of 1024 threads"},
        {MAP_HOST_ARRAY, 4, UINT32_MAX, UINT32_MAX, "the limit is"},
        {MAP_GPU_KERNEL_ARRAY, 4, 4, 1, NULL},
        {MAP_GPU_KERNEL_ARRAY, 4, 12, 2, "multiple of 8"},
        {MAP_PERF_EVENTS, 4, 4, 0, NULL},
        {MAP_RINGBUF, 0, 0, 4096, NULL},
        {MAP_RINGBUF, 0, 0, 0, "size in bytes"},
        {MAP_GPU_RING, 4, 0, 16, "and a value"},
        {1505, 4, 8, 1, "not supported"},
    };
    struct error error;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct map map = {"m", cases[i].type, cases[i].key_size, cases[i].value_size,
                          .max_entries = cases[i].max_entries};

        assert_int_equal(map_rules_apply(&map, &error) < 0, cases[i].fault != NULL);
        if (cases[i].fault)
            assert_contains(error.text, cases[i].fault);
    }
}

static void the_environment_gives_the_thread_count(void **state)
{
    static const struct {
        const char *text;
        uint32_t count; /* 0 if refused */
    } cases[] = {{"", 1024}, {"1", 1},  {"1000000", 1000000}, {"0", 0},         {"-1", 0},
                 {" 8", 0},  {"8k", 0}, {"0x10", 0},          {"4294967297", 0}};
    struct error error;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct map ring = {"m", MAP_GPU_RING, 4, 8, .max_entries = 1};
        struct map array = {"m", MAP_ARRAY, 4, 8, .max_entries = 1};

        setenv(THREAD_COUNT, cases[i].text, 1);
        assert_int_equal(map_rules_apply(&ring, &error), cases[i].count ? 0 : -EINVAL);
        assert_int_equal(ring.thread_count, cases[i].count);
        if (!cases[i].count)
            assert_contains(error.text, THREAD_COUNT);
        assert_int_equal(map_rules_apply(&array, &error), 0);
    }
}

static const struct value_type *type_of(const char *name)
{
    return set.views[find_map(&set, name) - set.maps.maps].value;
}

static void rings_get_their_types_and_sizes(void **state)
{
    (void)state;
    plan(PROBE_H "struct event { u64 time; u32 sm; };\n"
                 "WBEE_RING(typed, struct event, 4096);\n"
                 "struct { __uint(type, 27); __uint(max_entries, 4096); } plain SEC(\".maps\");\n"
                 "WBEE_MAP(perf, BPF_MAP_TYPE_PERF_EVENT_ARRAY, u32, u32, 0);\n"
                 "SEC(\"gpu/exit/*\") int gpu(void) { struct event e = {0};\n"
                 "  bpf_ringbuf_output(&typed, &e, sizeof e, 0);\n"
                 "  return bpf_ringbuf_output(&plain, &e, 4, 0); }\n"
                 "SEC(\"host/sync\") int cpu(void) {\n"
                 "  void *e = bpf_ringbuf_reserve(&plain, 40, 0);\n"
                 "  if (e) bpf_ringbuf_discard(e, 0);\n"
                 "  return bpf_printk(\"waited\"); }\n");
    const struct map *typed = find_map(&set, "typed"), *plain = find_map(&set, "plain");
    const struct map *prints = map_set_find_own(&set.maps, ROLE_PRINTS);

    assert_true(type_of("typed")->kind == VALUE_STRUCT && type_of("typed")->count == 2);
    assert_true(!type_of("plain")->size && !type_of("perf")->size);
    assert_true(typed->record_min == 16 && typed->record_max == 16 && !typed->deleted_from);
    assert_true(plain->record_min == 4 && plain->record_max == 40 && plain->deleted_from);
    assert_true(typed->used_on_device && !typed->used_on_host && plain->used_on_host);
    assert_true(prints && prints->used_on_host && !prints->used_on_device);
    assert_non_null(map_set_find_own(&set.maps, ROLE_LOSSES));
}

static const char *warning_of(const char *name)
{
    vec_for_each (loaded, &set.probes)
        for (uint32_t i = 0; i < loaded->verdict.finding_count; i++)
            if (!strcmp(loaded->probe.name, name) &&
                loaded->verdict.findings[i].severity != FINDING_REPAIRED)
                return loaded->verdict.findings[i].text;
    return "none";
}

static void counters_get_copies_where_they_can(void **state)
{
    (void)state;
    plan(PROBE_H
         "WBEE_HASH(counts, wbee_kernel_id, u64, 64); WBEE_HASH(started, u32, u64, 64);\n"
         "WBEE_ARRAY(both_add, u64, 1); WBEE_ARRAY(host_reads, u64, 1);\n"
         "#define ADD(value) ({ u64 *v = value; if (v) __sync_fetch_and_add(v, 1); })\n"
         "SEC(\"gpu/exit/*\") int gpu(void) { u32 id = bpf_get_kernel_id(), zero = 0;\n"
         "  ADD(wbee_lookup_or_zero(&counts, &id));\n"
         "  ADD(bpf_map_lookup_elem(&both_add, &zero));\n"
         "  ADD(bpf_map_lookup_elem(&host_reads, &zero));\n"
         "  return bpf_map_delete_elem(&started, &id); }\n"
         "SEC(\"host/launch/*\") int cpu(void) { u32 zero = 0;\n"
         "  ADD(bpf_map_lookup_elem(&both_add, &zero));\n"
         "  u64 *seen = bpf_map_lookup_elem(&host_reads, &zero); return seen && *seen; }\n");
    const struct map *counts = find_map(&set, "counts"), *started = find_map(&set, "started");
    const struct map *added = find_map(&set, "both_add"), *read = find_map(&set, "host_reads");

    assert_true(counts->wants_copies && counts->cells[0] == CELL_ADD64 && !counts->deleted_from);
    assert_true(started->deleted_from && !map_is_in_host_memory(started));
    assert_true(added->wants_copies && map_is_in_host_memory(added));
    assert_true(!read->wants_copies && map_is_in_host_memory(read));
    assert_null(map_set_find_own(&set.maps, ROLE_PRINTS));
    assert_contains(warning_of("gpu"), "crosses PCIe, as host_reads is in host memory, where a");
}

static void atomics_from_both_sides_are_found(void **state)
{
    static const char source[] = PROBE_H
        "struct pair { u64 a, b; }; WBEE_HASH(table, u32, u64, 8);\n"
        "WBEE_MAP(pinned, BPF_MAP_TYPE_GPU_ARRAY_HOST_MAP, u32, struct pair, 4);\n"
        "#define ADD(key, field) u32 k = key; struct pair *v = "
        "bpf_map_lookup_elem(&pinned, &k); if (v) __sync_fetch_and_add(&v->field, 1);\n"
        "#define GPU(name, body) SEC(\"gpu/exit/*\") int name(void) { body return 0; }\n"
        "GPU(same_word, ADD(1, a)) GPU(other_key, ADD(0, a)) GPU(other_field, ADD(1, b))\n"
        "GPU(leader, if (!bpf_get_lane_id()) { ADD(2, a) })\n"
        "GPU(spread, ADD(bpf_get_lane_id(), b))\n"
        "GPU(loads, u32 k = 0; u64 *v = bpf_map_lookup_elem(&table, &k); if (v) return *v;)\n"
        "GPU(inserts, u64 k = 0; bpf_map_update_elem(&table, &k, &k, BPF_ANY);)\n"
        "GPU(deletes, u32 k = 0; bpf_map_delete_elem(&table, &k);)\n"
        "GPU(looks_up, u32 k = 0; bpf_map_lookup_elem(&table, &k);)\n"
        "SEC(\"host/alloc\") int cpu(void) { ADD(1, a) u64 one = 1;\n"
        "  return bpf_map_update_elem(&table, &k, &one, BPF_ANY); }\n";

    verify(source, false);
    assert_true(probe_set_accepted(&set));
    assert_contains(warning_of("same_word"), "atomics on these bytes of pinned");
    assert_contains(warning_of("inserts"), "also updates table");
    assert_string_equal(warning_of("deletes"), "none");
    assert_contains(warning_of("other_key"), "crosses PCIe");
    assert_contains(warning_of("other_field"), "crosses PCIe");
    assert_contains(warning_of("loads"), "this load crosses PCIe, as table");
    assert_string_equal(warning_of("spread"), "none");
    assert_string_equal(warning_of("leader"), "none");
    assert_string_equal(warning_of("looks_up"), "none");
    assert_string_equal(warning_of("cpu"), "none");
    free_set(state);
    verify(source, true);
    assert_false(probe_set_accepted(&set));
}

static void only_a_values_padding_may_stay_unwritten(void **state)
{
    (void)state;
    verify(PROBE_H "struct gaps { u8 first; u64 middle; u16 last; };\n"
                   "WBEE_HASH(values, u32, struct gaps, 1); WBEE_HASH(keys, struct gaps, u32, 1);\n"
                   "#define P(name, rest, ...) SEC(\"gpu/exit/*\") int name(void) { u32 n = 0; "
                   "struct gaps g; g.first = 1; g.middle = 2; rest; "
                   "return bpf_map_update_elem(__VA_ARGS__, 0); }\n"
                   "P(whole, g.last = 3, &values, &n, &g) P(partial, , &values, &n, &g)\n"
                   "P(as_key, g.last = 3, &keys, &g, &n)",
           false);
    assert_string_equal(warning_of("whole"), "none");
    assert_contains(warning_of("partial"), "argument 3 of bpf_map_update_elem reads the stack");
    assert_contains(warning_of("as_key"), "argument 2 of bpf_map_update_elem reads the stack");
}

static void a_struct_is_copied_with_its_padding(void **state)
{
    (void)state;
    verify(PROBE_H "struct gaps { u8 first; u64 middle; u16 last; };\n"
                   "WBEE_HASH(values, u32, struct gaps, 1); WBEE_RING(ring, struct gaps, 4096);\n"
                   "#define G(rest) u32 n = 0; u64 y; struct gaps g, *to; g.first = 1; rest; "
                   "bpf_get_block_idx(&g.middle, &y, &y);\n"
                   "#define P(name, rest) SEC(\"gpu/exit/*\") int name(void) { G(rest) "
                   "if ((to = bpf_map_lookup_elem(&values, &n))) *to = g; return 0; }\n"
                   "P(whole, g.last = 3) P(partial, )\n"
                   "SEC(\"gpu/exit/*\") int sent(void) { G() "
                   "if ((to = bpf_ringbuf_reserve(&ring, sizeof g, 0))) "
                   "{ *to = g; bpf_ringbuf_submit(to, 0); } return 0; }",
           false);
    assert_string_equal(warning_of("whole"), "none");
    assert_string_equal(warning_of("sent"), "none");
    assert_contains(warning_of("partial"), "may be uninitialised");
}

static void a_lost_update_tells_of_its_repair(void **state)
{
    (void)state;
    verify(PROBE_H "u64 sum, product;\n"
                   "SEC(\"gpu/exit/*\") int adds(void) { sum++; return 0; }\n"
                   "SEC(\"gpu/exit/*\") int multiplies(void) { product *= 3; return 0; }",
           false);
    assert_contains(set.probes.items[0].verdict.findings[0].cost_text, "none is lost");
    assert_contains(set.probes.items[1].verdict.findings[0].cost_text, "all but one may be lost");
}

static const struct verified_format *format_of(size_t probe)
{
    const struct verified_program *program = &set.probes.items[probe].verdict.program;

    for (uint32_t i = 0; i < program->step_count; i++)
        if (program->steps[i].format_count)
            return program->steps[i].formats;
    fail_msg("probe %zu does not print", probe);
    abort();
}

static void printk_takes_up_to_twelve_values(void **state)
{
    struct bytes object = {0};

    (void)state;
    plan(PROBE_H "#define P(name, ...) SEC(\"gpu/exit/*\") int name(void) "
                 "{ return bpf_printk(__VA_ARGS__); }\n"
                 "P(none, \"hi\") P(three, \"%d %s %c\", -1, \"two\", '3')\n"
                 "P(twelve, \"%d%d%d%d%d%d%d%d%d%d%d%s\", 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, \"z\")");
    assert_int_equal(format_of(0)->argument_count, 0);
    assert_string_equal(format_of(1)->strings[1].constant, "two");
    assert_int_equal(format_of(2)->argument_count, 12);
    assert_string_equal(format_of(2)->strings[11].constant, "z");
    assert_true(source_try_compile(PROBE_H "int f(void) { return bpf_printk(\"\", 1, 2, 3, 4, 5, "
                                           "6, 7, 8, 9, 10, 11, 12, 13); }",
                                   &object, true) < 0);
    free(object.data);
}

static void the_header_agrees_on_the_hosts_contexts(void **state)
{
#define SAME_PLACE(field) \
    "_Static_assert(__builtin_offsetof(struct wbee_host_context, " #field ") == %zu, \"\");"
    char source[2048];

    (void)state;
    snprintf(
        source, sizeof source,
        PROBE_H SAME_PLACE(stream) SAME_PLACE(source) SAME_PLACE(block) SAME_PLACE(kind)
            SAME_PLACE(duration_ns) "_Static_assert(sizeof(struct wbee_host_context) == %zu &&"
                                    "sizeof(struct wbee_registers) == %d &&"
                                    "WBEE_LAUNCH_GRAPH == %d && WBEE_COPY_DEVICE_TO_HOST == %d"
                                    "&& WBEE_ALLOC_FREE == %d && WBEE_SYNC_EVENT == %d, \"\");",
        offsetof(struct host_context, stream), offsetof(struct host_context, source),
        offsetof(struct host_context, block), offsetof(struct host_context, kind),
        offsetof(struct host_context, duration_ns), sizeof(struct host_context),
        UPROBE_CONTEXT_BYTES, LAUNCH_GRAPH, COPY_DEVICE_TO_HOST, ALLOC_FREE, SYNC_EVENT);
    free(source_compile(source).data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(definitions_are_checked, free_set),
        cmocka_unit_test_teardown(the_environment_gives_the_thread_count, free_set),
        cmocka_unit_test_teardown(rings_get_their_types_and_sizes, free_set),
        cmocka_unit_test_teardown(counters_get_copies_where_they_can, free_set),
        cmocka_unit_test_teardown(atomics_from_both_sides_are_found, free_set),
        cmocka_unit_test_teardown(only_a_values_padding_may_stay_unwritten, free_set),
        cmocka_unit_test_teardown(a_struct_is_copied_with_its_padding, free_set),
        cmocka_unit_test_teardown(a_lost_update_tells_of_its_repair, free_set),
        cmocka_unit_test_teardown(printk_takes_up_to_twelve_values, free_set),
        cmocka_unit_test(the_header_agrees_on_the_hosts_contexts),
    };

    free_set(NULL);
    return clang_is_usable() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
