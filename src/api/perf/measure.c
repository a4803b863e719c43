/* The methods take turns in short rounds, so that a noisy moment favours none; each figure is the
 * median of its rounds. All values are checked, outside the timed part. */
#include <stdlib.h>
#include <string.h>

#include "api/perf/perf.h"
#include "base/util.h"
#include "driver/clock.h"

enum { MAX_ROUNDS = 15 };

struct bench {
    const struct driver *driver;
    struct wbee_map *map;
    struct wbee_map_info info;
    struct wbee_snapshot *snapshot;
    uint32_t *keys;
    uint8_t *written, *read; /* all values */
    struct error *error;
};

static int explain(const struct bench *bench, int status)
{
    return status ? error_set(bench->error, -status, "%s", wbee_last_error()) : 0;
}

static uint8_t *value_in(const struct bench *bench, uint8_t *values, uint32_t key)
{
    return values + key * bench->info.entry_size;
}

/* Each of these handles the first count keys. */

static int copy_bare(struct bench *bench, uint32_t count)
{
    uint64_t size = bench->info.entry_size;
    cu_result result = CUDA_OK;

    for (uint32_t key = 0; !result && key < count; key++)
        result = bench->driver->copy_to_host(value_in(bench, bench->read, key),
                                             bench->info.device_address + key * size, size);
    return driver_check(bench->driver, result, "copy from the GPU", bench->error);
}

static int look_up_singly(struct bench *bench, uint32_t count)
{
    int status = 0;

    for (uint32_t key = 0; !status && key < count; key++)
        status = wbee_map_lookup(bench->map, &key, value_in(bench, bench->read, key));
    return explain(bench, status);
}

static int look_up_batch(struct bench *bench, uint32_t count)
{
    int status =
        wbee_map_lookup_batch(bench->map, &(uint32_t){0}, bench->keys, bench->read, &count);

    return explain(bench, status == -ENOENT ? 0 : status);
}

static int look_up_in_snapshot(struct bench *bench, uint32_t count)
{
    for (uint32_t key = 0; key < count; key++) {
        const void *value = wbee_snapshot_lookup(bench->snapshot, &key);

        if (!value)
            return error_set(bench->error, ENOENT, "the snapshot lacks key %u", key);
        memcpy(value_in(bench, bench->read, key), value, bench->info.entry_size);
    }
    return 0;
}

static int take_snapshot(struct bench *bench, uint32_t count)
{
    (void)count;
    wbee_snapshot_free(bench->snapshot);
    bench->snapshot = NULL;
    return explain(bench, wbee_snapshot_take(bench->map, WBEE_FRESH, &bench->snapshot));
}

static int update_singly(struct bench *bench, uint32_t count)
{
    int status = 0;

    for (uint32_t key = 0; !status && key < count; key++)
        status = wbee_map_update(bench->map, &key, value_in(bench, bench->written, key), WBEE_ANY);
    return explain(bench, status);
}

static int update_batch(struct bench *bench, uint32_t count)
{
    return explain(
        bench, wbee_map_update_batch(bench->map, bench->keys, bench->written, &count, WBEE_ANY));
}

/* In the order of a round. */
static const struct step {
    int (*run)(struct bench *bench, uint32_t count);
    enum perf_method method;
    enum { WRITES, READS, NEITHER } effect;
    bool whole; /* it always takes all keys */
} steps[METHODS] = {
    {update_batch, BATCHED_UPDATE, WRITES, true},
    {look_up_batch, BATCHED_LOOKUP, READS, true},
    {update_singly, SINGLE_UPDATE, WRITES, false},
    {copy_bare, BARE_COPY, READS, false},
    {look_up_singly, SINGLE_LOOKUP, READS, false},
    {take_snapshot, SNAPSHOT_TAKING, NEITHER, true},
    {look_up_in_snapshot, SNAPSHOT_LOOKUP, READS, true},
};

static void fill_with_noise(uint8_t *bytes, size_t size)
{
    static uint64_t state;

    for (size_t at = 0; at < size; at += sizeof state) {
        uint64_t word = random_next(&state);

        memcpy(bytes + at, &word, min_u64(sizeof word, size - at));
    }
}

static int time_step(struct bench *bench, const struct step *step, uint64_t wanted, double *ns)
{
    uint32_t entries = bench->info.max_entries;
    uint32_t count = step->whole ? entries : min_u64(wanted, entries);
    size_t size = count * bench->info.entry_size;
    uint64_t done = 0;
    int status = 0;

    if (step->effect == WRITES)
        fill_with_noise(bench->written, size);
    else if (step->effect == READS)
        memset(bench->read, 0, size);
    uint64_t start = clock_now_ns();
    do {
        uint32_t now = step->whole ? count : min_u64(count, wanted - done);

        status = step->run(bench, now);
        done += now;
    } while (!status && done < wanted);
    *ns = (double)(clock_now_ns() - start) / (double)done;
    if (!status && step->effect == READS && memcmp(bench->read, bench->written, size) != 0)
        return error_set(bench->error, EILSEQ, "a value that was read is not the one written");
    return status;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int run_rounds(struct bench *bench, uint64_t iterations, struct perf_result *results)
{
    size_t rounds = min_u64(iterations, MAX_ROUNDS);
    double ns[METHODS][MAX_ROUNDS];

    for (uint32_t key = 0; key < bench->info.max_entries; key++)
        bench->keys[key] = key;
    for (size_t round = 0; round < rounds; round++) {
        for (const struct step *step = steps; step < steps + METHODS; step++) {
            int status =
                time_step(bench, step, (iterations + round) / rounds, &ns[step->method][round]);

            if (status)
                return status;
            results[step->method].path = wbee_map_last_path(bench->map);
        }
    }
    for (size_t method = 0; method < METHODS; method++) {
        qsort(ns[method], rounds, sizeof **ns, compare_doubles);
        results[method].ns_a_key = ns[method][rounds / 2];
    }
    results[SNAPSHOT_LOOKUP].path = WBEE_PATH_SNAPSHOT;
    results[BARE_COPY].path = WBEE_PATH_DRIVER_COPY;
    results[SINGLE_UPDATE].path = results[BATCHED_UPDATE].path = WBEE_PATH_DRIVER_COPY;
    return 0;
}

int perf_measure(const struct driver *driver, struct wbee_map *map, uint64_t iterations,
                 struct perf_result results[METHODS], struct error *error)
{
    struct bench bench = {driver, map, {.size = sizeof bench.info}, .error = error};
    int status = explain(&bench, wbee_map_get_info(map, &bench.info));

    if (status)
        return status;
    bench.keys = calloc(bench.info.max_entries, sizeof *bench.keys);
    bench.written = calloc(bench.info.max_entries, bench.info.entry_size);
    bench.read = calloc(bench.info.max_entries, bench.info.entry_size);
    status = bench.keys && bench.written && bench.read ? run_rounds(&bench, iterations, results)
                                                       : error_no_memory(error);
    wbee_snapshot_free(bench.snapshot);
    free(bench.keys);
    free(bench.written);
    free(bench.read);
    return status;
}
