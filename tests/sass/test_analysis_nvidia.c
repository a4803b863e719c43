/* The reading of kernels against nvdisasm: its text for sites, and its life ranges for operands and
 * liveness. Arguments name further cubins; FILE.txt beside one is taken to be its listing. */
#include "base/util.h"
#include "sass/flow_graph.h"
#include "sass/listing.h"
#include "sass/site_text.h"
#include "splice/attribute.h"
#include "splice/fixtures.h"
#include "support/status.h"

enum { ALL_CLASSES = (1 << SITE_CLASSES) - 1, PATHS = 16, PATH_STEPS = 4000 };

static char **extra_paths;
static size_t disagreements, checked_sites;

static void disagree(const struct listing *listing, size_t at, const char *what, const char *detail)
{
    printf("%s %s: %s (%.60s+0x%zx)\n", what, detail, listing->insns.items[at].text,
           listing->section, at * sizeof(struct sass_word));
    disagreements++;
}

static void expect_subset(const struct listing *listing, size_t at, const char *what,
                          struct sass_set part, const struct sass_set *whole)
{
    char name[8] = "";

    sass_set_subtract(&part, whole);
    if (part.predicates)
        snprintf(name, sizeof name, "P%d", __builtin_ctz(part.predicates));
    for (unsigned i = 0; i < ARRAY_COUNT(part.registers); i++)
        if (part.registers[i])
            snprintf(name, sizeof name, "R%u", i * 64 + __builtin_ctzll(part.registers[i]));
    if (*name)
        disagree(listing, at, what, name);
}

/* nvdisasm lists these with what the ABI passes, even where ptxas does not keep to it. */
static bool follows_abi(const struct listed_insn *insn)
{
    return strstr(insn->text, "CALL.") || strstr(insn->text, "RET.");
}

static void check_operands(const struct listing *listing, const struct sass_graph *graph)
{
    for (size_t at = 0; at < graph->function->count; at++) {
        const struct sass_operands *operands = &graph->operands[at];
        const struct listed_insn *insn = &listing->insns.items[at];
        struct sass_set reads = {.predicates = operands->guard}, writes = {0};

        if (!operands->known)
            disagree(listing, at, "unknown", "opcode");
        if (!*insn->text || follows_abi(insn))
            continue;
        sass_set_add_reads(&reads, operands);
        sass_set_add_writes(&writes, operands);
        expect_subset(listing, at, "reads", insn->read, &reads);
        expect_subset(listing, at, "writes", insn->written, &writes);
        if (operands->kills)
            expect_subset(listing, at, "keeps", writes, &insn->written);
    }
}

/* Takes branches at random, and returns to where each call was made. */
static size_t draw_path(const struct listing *listing, const struct sass_function *function,
                        uint64_t seed, uint32_t path[PATH_STEPS])
{
    uint32_t returns[PATH_STEPS] = {0};
    size_t steps = 0, depth = 0;

    for (uint32_t at = 0; steps < PATH_STEPS && at < function->count;) {
        const char *text = listing->insns.items[at].text;
        bool optional = *text == '@' || strchr(text, ',') || strstr(text, "EXIT P");
        bool is_branch = strstr(text, "BRA ") || strstr(text, "BRA.");
        int64_t target = at + 1 + sass_branch_distance(function->words[at]) / 16;

        path[steps++] = at++;
        if (optional && random_below(&seed, strstr(text, "EXIT") ? 16 : 2))
            continue;
        if (strstr(text, "EXIT") || (strstr(text, "RET.") && !depth))
            break;
        if (strstr(text, "CALL.REL.NOINC `"))
            returns[depth++] = at;
        if (strstr(text, "CALL.REL.NOINC `") || is_branch)
            at = target;
        else if (depth && strstr(text, "RET."))
            at = returns[--depth];
        else if (strstr(text, "BRX"))
            at = function->jump_targets[random_below(&seed, function->jump_target_count)] / 16;
    }
    return steps;
}

/* What one thread writes and later reads must be live in between. */
static void check_path(const struct listing *listing, const struct sass_function *function,
                       const struct sass_found_site *sites, uint64_t seed)
{
    static struct sass_set written[PATH_STEPS + 1];
    uint32_t path[PATH_STEPS];
    size_t steps = draw_path(listing, function, seed, path);
    struct sass_set needed = {0};

    for (size_t i = 0; i < steps; i++) {
        written[i + 1] = written[i];
        if (!follows_abi(&listing->insns.items[path[i]]))
            sass_set_join(&written[i + 1], &listing->insns.items[path[i]].written);
    }
    while (steps--) {
        const struct listed_insn *insn = &listing->insns.items[path[steps]];

        expect_subset(listing, path[steps], "after", needed, &sites[path[steps]].after.live);
        if (*insn->text != '@' && !follows_abi(insn))
            sass_set_subtract(&needed, &insn->written);
        if (!follows_abi(insn))
            sass_set_join(&needed, &insn->read);
        sass_set_intersect(&needed, &written[steps]);
        expect_subset(listing, path[steps], "before", needed, &sites[path[steps]].before.live);
    }
}

static void check_liveness(const struct listing *listing, const struct sass_graph *graph)
{
    struct sass_analysis all = {0};
    bool comparable = true, moves_predicates = false;

    for (uint32_t at = 0; at < graph->function->count; at++) {
        const struct listed_insn *insn = &listing->insns.items[at];

        assert_true(vec_push(&all.sites, (struct sass_found_site){.at = at}));
        comparable &= !follows_abi(insn);
        moves_predicates |= strstr(insn->text, "R2P") != NULL;
    }
    assert_false(graph->is_opaque);
    assert_int_equal(sass_find_live(graph, &all), 0);
    for (size_t at = 0; comparable && at < all.sites.count; at++) {
        struct sass_set live = all.sites.items[at].before.live;

        sass_set_add(&live, SASS_STACK_POINTER);
        live.predicates |= moves_predicates ? SASS_ALL_PREDICATES : 0;
        expect_subset(listing, at, "live", listing->insns.items[at].live_before, &live);
    }
    assert_int_equal(sass_analyse(graph->function, &all, NULL), 0);
    for (uint64_t seed = 0; seed < PATHS; seed++)
        check_path(listing, graph->function, all.sites.items, seed);
    sass_analysis_free(&all);
}

static void check_sites(const struct listing *listing, const struct sass_function *function)
{
    struct sass_analysis analysis = {0};
    size_t next = 0;

    assert_int_equal(sass_find_sites(function, ALL_CLASSES, &analysis, NULL), 0);
    assert_int_equal(sass_analyse(function, &analysis, NULL), 0);
    if (analysis.stack_pointer_is_general)
        disagree(listing, 0, "general", "R1");
    for (size_t at = 0; at < function->count; at++) {
        const char *text = listing->insns.items[at].text, *wrong;
        size_t first = next;

        for (; next < analysis.sites.count && analysis.sites.items[next].at == at; next++)
            if (*text && (wrong = wrong_in_site(&analysis.sites.items[next], text)))
                disagree(listing, at, "wrong", wrong);
        if (first == next && looks_like_access(text))
            disagree(listing, at, "missed", "access");
    }
    checked_sites += analysis.sites.count;
    sass_analysis_free(&analysis);
}

typedef VEC(uint32_t) offsets;

static void read_jump_targets(const struct cubin *cubin, const char *name, offsets *targets)
{
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        Elf64_Shdr info = cubin_section(cubin, i);

        if (info.sh_type != CUBIN_SECTION_ATTRIBUTES ||
            strcmp(cubin_section_name(cubin, info.sh_info), name) != 0)
            continue;
        for (struct attribute record = {0};
             attribute_next(cubin->data + info.sh_offset, info.sh_size, &record);)
            for (size_t at = 0; record.id == ATTRIBUTE_INDIRECT_BRANCHES && at < record.size;) {
                uint32_t count = load_u32(record.data + at + 8);

                for (at += 12; count--; at += 4)
                    assert_true(vec_push(targets, load_u32(record.data + at)));
            }
    }
}

static void check_function(const struct cubin *cubin, const struct listing *listing)
{
    Elf64_Shdr text = cubin_section(cubin, cubin_find_section(cubin, listing->section));
    uint32_t symbol = cubin_find_symbol(cubin, listing->section + strlen(".text."));
    struct sass_word *words = malloc(text.sh_size);
    struct sass_graph graph;
    offsets targets = {0};

    assert_non_null(words);
    memcpy(words, cubin->data + text.sh_offset, text.sh_size);
    read_jump_targets(cubin, listing->section, &targets);

    struct sass_function function = {words, text.sh_size / sizeof *words,
                                     cubin_symbol_is_kernel(cubin, symbol), targets.items,
                                     targets.count};
    assert_true(listing->insns.count <= function.count);
    function.count = listing->insns.count; /* the padding is not listed */
    assert_true(sass_graph_build(&function, &graph));
    check_operands(listing, &graph);
    check_liveness(listing, &graph);
    check_sites(listing, &function);
    sass_graph_free(&graph);
    vec_free(&targets);
    free(words);
}

static void check_cubin(const char *path)
{
    char command[4096];
    struct bytes bytes;

    snprintf(command, sizeof command,
             "cat '%s.txt' 2>/dev/null || '" NVDISASM "' -c -plr -lrm narrow '%s'", path, path);
    assert_int_equal(file_read(path, CUBIN_MAX_BYTES, &bytes, NULL), 0);

    struct cubin cubin = cubin_of(bytes);
    struct listing listing = {.file = popen(command, "r")};
    assert_non_null(listing.file);
    while (listing_next(&listing))
        check_function(&cubin, &listing);
    assert_int_equal(pclose(listing.file), 0);
    free(bytes.data);
}

static void nvdisasm_agrees(void **state)
{
    static const char *const paths[] = {
        OPERATIONS_CUBIN,
        FIXTURE_DIR "/calls.cubin",
        FIXTURE_DIR "/debug.cubin",
        FIXTURE_DIR "/linked.cubin",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        check_cubin(paths[i]);
    for (char **path = extra_paths; *path; path++)
        check_cubin(*path);
    printf("%zu sites\n", checked_sites);
    assert_true(checked_sites > 0);
    assert_int_equal(disagreements, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nvdisasm_agrees)};

    (void)argc;
    if (!*NVDISASM || !fixtures_exist())
        return TEST_SKIPPED;
    extra_paths = argv + 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
