/* Sites on their way through the shared memory, and into a report. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/coverage.h"
#include "report/events.h"
#include "report/sites.h"
#include "support/test.h"
#include "trace/site_publisher.h"

enum { MAX_SITES = 3 * SHARED_RUN_SITES, FUNCTIONS = 120, PROCESSES = 6 };

static const struct site_shape load = {SITE_MEMORY, SITE_GLOBAL, SITE_READ, .size = 4};
static const struct value_type site_id = {VALUE_INTEGER, 4, .is_site_id = true};

static struct shared_memory *shared;
static struct site_publisher publisher;
static struct report report;
static struct spliced_site sites[MAX_SITES];
static struct site_source sources[MAX_SITES];
static char *printed;
static size_t printed_bytes;

static void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    assert_ptr_not_equal(memory, MAP_FAILED);
    return memory;
}

static int set_up(void **state)
{
    (void)state;
    shared = map_shared(sizeof *shared);
    for (uint32_t i = 0; i < MAX_SITES; i++) {
        sites[i] = (struct spliced_site){i % 2 ? "LD" : "LDG", 16 * i, load};
        sources[i] = (struct site_source){{"/src/a.h", i + 1}, {"/src/b.cu", 7}};
    }
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    site_publisher_free(&publisher);
    report_free(&report);
    report = (struct report){0};
    free(printed);
    printed = NULL;
    return munmap(shared, sizeof *shared);
}

static uint32_t publish(const char *name, uint32_t site_count, const struct site_source *lines)
{
    struct spliced_function function = {name, .sites = sites, .site_count = site_count};

    return site_publisher_add(&publisher, shared, &function, lines, false);
}

static struct traced_site fetch(uint32_t id)
{
    struct traced_site site;

    assert_true(site_table_fetch(&report.sites, shared, id, &site));
    return site;
}

static FILE *start_printing(void)
{
    free(printed);
    return open_memstream(&printed, &printed_bytes);
}

static void assert_printed(FILE *out, const char *expected)
{
    assert_int_equal(fclose(out), 0);
    assert_string_equal(printed, expected);
}

static void ids_are_dense_and_stay_with_their_code(void **state)
{
    struct traced_site site;

    (void)state;
    assert_int_equal(publish("f", 3, sources), 1);
    assert_int_equal(publish("g", 2, NULL), 4);
    assert_int_equal(publish("f", 3, sources), 1);
    assert_null(fetch(5).source.innermost.file);
    assert_int_equal(fetch(5).site.offset, 16);
    sources[2].innermost.line = 99;
    assert_int_equal(publish("f", 3, sources), 6);
    assert_int_equal(fetch(3).source.innermost.line, 3);
    assert_int_equal(fetch(8).source.innermost.line, 99);
    assert_false(site_table_fetch(&report.sites, shared, 0, &site));
    assert_false(site_table_fetch(&report.sites, shared, 9, &site));
    assert_int_equal(report.sites.described_count, 8);
}

static void many_sites_and_long_paths_arrive_whole(void **state)
{
    static char paths[100][3000];

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        snprintf(paths[i], sizeof paths[i], "%2900zu", i);
    for (uint32_t i = 0; i < 1000; i++)
        sources[i].outermost.file = paths[i / 3 % ARRAY_COUNT(paths)];
    assert_int_equal(publish("f", MAX_SITES, sources), 1);
    for (uint32_t i = 0; i < MAX_SITES; i++) {
        struct traced_site site = fetch(i + 1);

        assert_string_equal(site.site.opcode, sites[i].opcode);
        assert_int_equal(site.site.offset, sites[i].offset);
        assert_memory_equal(&site.site.shape, &load, sizeof load);
        assert_int_equal(site.source.innermost.line, i + 1);
        assert_string_equal(site.source.outermost.file, sources[i].outermost.file);
    }
}

static uint32_t publish_numbered(uint32_t number)
{
    char name[16];

    snprintf(name, sizeof name, "f%u", number);
    return publish(name, 1 + 3 * number, sources);
}

/* Every other process is killed wherever it happens to be. */
static void processes_that_race_or_die_agree(void **state)
{
    uint32_t(*bases)[FUNCTIONS] = map_shared(PROCESSES * sizeof *bases);
    pid_t children[PROCESSES];
    uint32_t total = 0;

    (void)state;
    for (uint32_t child = 0; child < PROCESSES; child++) {
        children[child] = fork();
        assert_true(children[child] >= 0);
        for (uint32_t i = 0; !children[child] && i < FUNCTIONS; i++) {
            uint32_t number = (7 * i + 3 * child) % FUNCTIONS;

            bases[child][number] = publish_numbered(number);
        }
        if (!children[child])
            _exit(0);
    }
    for (uint32_t child = 1; child < PROCESSES; child += 2) {
        usleep(200);
        kill(children[child], SIGKILL);
    }
    for (uint32_t child = 0; child < PROCESSES; child++)
        assert_int_equal(waitpid(children[child], NULL, 0), children[child]);
    for (uint32_t number = 0; number < FUNCTIONS; number++) {
        uint32_t base = bases[0][number];

        for (uint32_t child = 1; child < PROCESSES; child++)
            assert_true(bases[child][number] == base || (child % 2 && !bases[child][number]));
        assert_int_equal(fetch(base + 3 * number).source.innermost.line, 1 + 3 * number);
        assert_int_equal(publish_numbered(number), base);
        total += 1 + 3 * number;
    }
    assert_int_equal(report.sites.site_count, total);
    assert_int_equal(report.sites.described_count, total);
    munmap(bases, PROCESSES * sizeof *bases);
}

static void a_full_table_keeps_ids_and_room_for_notes(void **state)
{
    (void)state;
    publish("f", 2, sources);
    shared->heap_used = SHARED_RUNS_HEAP_BYTES + 1;
    assert_int_equal(publish("_Z1gv", 2, sources), 3);
    assert_true(shared->overflowed[SHARED_SITES]);
    assert_int_equal(shared_list_add(shared, SHARED_NOTES, "", 1), 0);
    assert_true(fetch(2).is_described);
    struct traced_site site = fetch(3);
    FILE *out = start_printing();

    site_print(out, STYLE_TEXT, &site);
    assert_printed(out, "g()");
    shared->heap_used = SHARED_HEAP_BYTES;
    assert_int_equal(publish("h", 2, sources), SITE_UNLISTED_ID);
    assert_true(shared->overflowed[SHARED_FUNCTIONS]);
    assert_int_equal(publish("f", 2, sources), 1);
}

/* Changed records are listed anew, so that their hashes do not give them away. */
static void nonsense_in_records_is_survived(void **state)
{
    enum { ROUNDS = 3000 };
    static uint8_t records[SHARED_LISTS][SHARED_RECORD_BYTES], changed[SHARED_RECORD_BYTES];
    struct uncovered_sites uncovered = {"SUST", "why", 2};
    int sizes[SHARED_LISTS];
    unsigned damaged = 0;
    uint64_t seed = 1;

    (void)state;
    publish("f", 3, sources);
    site_coverage_publish(shared, 1,
                          &(struct site_coverage){.uncovered = &uncovered, .uncovered_count = 1});
    for (int list = SHARED_FUNCTIONS; list <= SHARED_COVERAGE; list++)
        sizes[list] = shared_list_read(shared, list, 0, records[list]);
    for (int round = 0; round < ROUNDS; round++) {
        struct traced_site site;
        FILE *out = start_printing();

        shared->heap_used = 0;
        for (int list = SHARED_FUNCTIONS; list <= SHARED_COVERAGE; list++) {
            memcpy(changed, records[list], sizes[list]);
            changed[random_below(&seed, sizes[list])] = random_next(&seed);
            shared->items[list][0] = 0;
            shared_list_add(shared, list, changed,
                            random_below(&seed, 8) ? (size_t)sizes[list]
                                                   : random_below(&seed, sizes[list]));
        }
        assert_int_equal(site_table_read(&report.sites, shared), 0);
        for (uint32_t id = 0; id < 5; id++)
            if (site_table_find(&report.sites, id, &site))
                site_print(out, STYLE_JSON, &site);
        vec_for_each (kernel, &report.sites.kernels)
            coverage_print_json(out, &kernel->coverage);
        report_print_site_table(out, &report);
        assert_int_equal(fclose(out), 0);
        damaged += report.sites.damaged;
        site_table_free(&report.sites);
    }
    assert_in_range(damaged, ROUNDS / 10, ROUNDS * 9 / 10);
}

static void ids_are_found_in_structs_and_arrays(void **state)
{
    static const struct value_type word = {VALUE_INTEGER, .size = 4};
    static const struct value_type ids = {VALUE_ARRAY, 24, .count = 6, .element = &site_id};
    static const struct value_member members[] = {{"n", &word, .offset = 0},
                                                  {"at", &ids, .offset = 4}};
    static const struct value_type type = {VALUE_STRUCT, 28, .count = 2, .members = members};
    static const uint32_t value[] = {1, 2, 0, 3, 99, 3, 3};
    const uint8_t *bytes = (const uint8_t *)value;

    (void)state;
    sources[1].innermost.file = "/src/\033[2J\"\xff.h";
    publish("_Z1fv", 2, sources);
    site_publisher_add(&publisher, shared,
                       &(struct spliced_function){"g", .sites = sites + 2, .site_count = 1}, NULL,
                       true);
    report_fetch_sites_of(&report, shared, &type, bytes);
    FILE *out = start_printing();

    assert_false(report_print_sites_of(out, STYLE_TEXT, &report, &word, bytes));
    assert_true(report_print_sites_of(out, STYLE_TEXT, &report, &type, bytes));
    assert_printed(out, "  f()+0x10 LD \\x1b[2J\"\\xff.h:2 from b.cu:7; g+ptx:32 LDG; unknown "
                        "site; g+ptx:32 LDG; ...");
    out = start_printing();
    report_print_sites_of(out, STYLE_JSON, &report, &type, bytes);
    assert_printed(out, ", \"site\": \"f()+0x10 LD \\u001b[2J\\\"\\ufffd.h:2 from b.cu:7\"");
}

static void a_huge_table_is_cut_to_the_sites_that_are_named(void **state)
{
    struct event_log log;

    (void)state;
    assert_true(vec_push(&report.rings, (struct report_ring){"r", .record = &site_id}));
    event_log_start(&log, &report, NULL, NULL);
    for (int i = 0; i < 3; i++)
        event_log_add(&log, 0, &(uint32_t){i ? 3 : UINT32_MAX}, sizeof(uint32_t));
    publish("f", REPORT_ALL_SITES + 1, sources);
    assert_int_equal(site_table_read(&report.sites, shared), 0);
    FILE *out = start_printing();

    report_print_site_table(out, &report);
    assert_printed(
        out,
        " \"site_count\": 4097,\n \"sites\": [\n"
        "  {\"id\": 3, \"function\": \"f\", \"backend\": \"sass\", \"offset\": 32, "
        "\"opcode\": \"LDG\", \"class\": \"memory\", \"space\": \"global\", "
        "\"access\": \"read\", \"scope\": null, \"size\": 4, \"file\": \"/src/a.h\", \"line\": 3, "
        "\"outer_file\": \"/src/b.cu\", \"outer_line\": 7}],\n");
}

static void coverage_sums_a_kernels_functions_and_names_what_is_left(void **state)
{
    struct uncovered_sites own[] = {{"SULD", "a surface", 1}, {"TEX", "a texture", 2}};
    struct uncovered_sites called = {"TEX", "a texture", 3};
    struct spliced_function functions[] = {
        {"k", .sites = sites, .site_count = 5, .filtered_count = 2, .spilling_count = 1,
         .uncovered = own, .uncovered_count = 2},
        {"other", .sites = sites, .site_count = 100},
        {"f", .sites = sites, .site_count = 1, .uncovered = &called, .uncovered_count = 1,
         .kernel_unknown = true},
    };
    struct spliced_kernel kernel = {"k", .matched = 3, .functions = (uint32_t[]){0, 2},
                                    .function_count = 2};
    static uint16_t at_loads[SITE_SHAPES], nowhere[SITE_SHAPES];
    static struct ir_program program;
    struct splice_probe probes[] = {
        {PROBE_BEFORE_SITE, "k", .variants = {&program, 1, at_loads},
         .site_classes = SITE_MEMORY_CLASSES},
        {PROBE_AFTER_SITE, "k*", .variants = {&program, 1, nowhere}, .site_classes = 1 << SITE_MMA,
         .name = "count", .file = "mma.bpf.o"},
    };
    struct site_coverage coverage;

    (void)state;
    at_loads[site_shape_number(load)] = 1;
    assert_true(spliced_kernel_coverage(&(struct spliced_image){.functions = functions}, &kernel,
                                        probes, &report.arena, &coverage));
    site_coverage_publish(shared, 1, &coverage);
    assert_int_equal(site_table_read(&report.sites, shared), 0);
    assert_int_equal(report.sites.kernels.count, 1);
    report_add_kernel(&report,
                      (struct report_kernel){"k", .matched = 3, .probed = true,
                                             .coverage = &report.sites.kernels.items->coverage});
    report_note_unplaced(&report, &(struct trace_plan){probes, .probe_count = 2});
    FILE *out = start_printing();

    report_print_summary(out, &report);
    assert_printed(
        out, "warpbee: probed 1 of 1 kernel\n"
             "warpbee: probed 6 sites (1 with spills), 2 filtered out, 6 not covered; at 1 in "
             "functions that kernels share, the kernel's id and arguments are 0\n"
             "warpbee: not covered: 5 TEX: a texture; 1 SULD: a surface\n"
             "warpbee: mma.bpf.o: the probe count matched kernels, but no site in them\n");
}

#define SITE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(ids_are_dense_and_stay_with_their_code),
        SITE_TEST(many_sites_and_long_paths_arrive_whole),
        SITE_TEST(processes_that_race_or_die_agree),
        SITE_TEST(a_full_table_keeps_ids_and_room_for_notes),
        SITE_TEST(nonsense_in_records_is_survived),
        SITE_TEST(ids_are_found_in_structs_and_arrays),
        SITE_TEST(a_huge_table_is_cut_to_the_sites_that_are_named),
        SITE_TEST(coverage_sums_a_kernels_functions_and_names_what_is_left),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
