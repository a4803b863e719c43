#include "random/differential.h"

#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "exec/cpu.h"
#include "random/generate.h"

/* Paths are compared by a hash of their pcs. */
struct path_watch {
    uint64_t path, first_lanes_path;
    unsigned lane;
    uint64_t executed;
    bool diverged;
};

static void end_path(struct path_watch *watch)
{
    if (!watch->lane)
        watch->first_lanes_path = watch->path;
    watch->diverged |= watch->path != watch->first_lanes_path;
    watch->path = 0;
}

static void watch_step(void *context, const struct warp *warp, unsigned lane,
                       const struct ebpf_state *state)
{
    struct path_watch *watch = context;

    (void)warp;
    if (!state->executed) {
        end_path(watch);
        watch->lane = lane;
    }
    watch->path = watch->path * UINT64_C(0x100000001b3) + state->pc;
    watch->executed++;
}

static int run_reference(struct differential *differential, const struct trial *trial,
                         uint8_t *values, struct error *error)
{
    struct exec_job job = trial_job(trial);
    struct path_watch watch = {0};
    int status =
        cpu_run_bytecode(&job, (struct thread_observer){watch_step, &watch}, values, error);

    end_path(&watch);
    differential->diverged += watch.diverged;
    differential->executed += watch.executed;
    return status ? error_set(error, -status, "the reference run faults: %s", error->text) : 0;
}

static int report_difference(const struct map *map, uint32_t at, const uint8_t *expected,
                             const uint8_t *actual, struct error *error)
{
    uint32_t within = (at - map->layout.offset) % map->value_size, start = within & ~7u;
    size_t size = min_u64(8, map->value_size - start);
    uint64_t wanted = 0, got = 0;

    memcpy(&wanted, expected + at - within + start, size);
    memcpy(&got, actual + at - within + start, size);
    return error_set(error, EDOM, "%s[%u] at offset %u is 0x%" PRIx64 ", not 0x%" PRIx64, map->name,
                     (at - map->layout.offset) / map->value_size, start, got, wanted);
}

static int compare_maps(const struct map_set *set, const uint8_t *expected, const uint8_t *actual,
                        struct error *error)
{
    uint32_t at = 0;

    if (!memcmp(expected, actual, set->primary_bytes))
        return 0;
    while (expected[at] == actual[at])
        at++;
    for (const struct map *map = set->maps; map < set->maps + set->count; map++)
        if (at - map->layout.offset < map_bytes(map))
            return report_difference(map, at, expected, actual, error);
    return error_set(error, EDOM, "byte %u, between the maps, was overwritten", at);
}

static int check_trial(struct differential *differential, struct trial *trial, bool literal,
                       struct error *error)
{
    struct ir_options options = {.literal = literal, .dump = differential->dump};
    int status = trial_verify(trial, error);

    if (status)
        return status;
    uint8_t *expected = trial_new_values(trial), *actual = trial_new_values(trial);
    if (!expected || !actual)
        return error_no_memory(error);
    status = run_reference(differential, trial, expected, error);
    if (!status)
        status = trial_run_compiled(trial, &options, differential->compiled, actual, error);
    return status ? status : compare_maps(&trial->maps, expected, actual, error);
}

static void print_trial(FILE *stream, uint64_t seed, const struct launch *launch, const char *text)
{
    if (!stream || !text)
        return;
    fprintf(stream, "# seed %" PRIu64 ": grid %u,%u,%u, block %u,%u,%u\n", seed, launch->grid[0],
            launch->grid[1], launch->grid[2], launch->block[0], launch->block[1], launch->block[2]);
    for (unsigned line = 1; *text; line++) {
        int length = (int)strcspn(text, "\n");

        fprintf(stream, "%-40.*s # %u\n", length, text, line);
        text += length + 1;
    }
}

int differential_check(struct differential *differential, uint64_t seed, struct error *error)
{
    struct arena arena = {0};
    struct trial trial;
    const char *text;
    int status = random_trial(&arena, seed, &trial, &text, error);

    print_trial(differential->dump, seed, &trial.launch, text);
    if (!status)
        status = check_trial(differential, &trial, seed % 8 == 7, error);
    if (status)
        print_trial(differential->failures, seed, &trial.launch, text);
    arena_free(&arena);
    return status;
}
