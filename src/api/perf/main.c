#include <inttypes.h>
#include <stdio.h>

#include "api/perf/perf.h"

#ifdef PERF_PER_THREAD
enum { PER_THREAD = true };
#else
enum { PER_THREAD = false };
#endif

enum { FAILED = 1, MISUSED = 2 };

static const char *const method_names[METHODS] = {
    [BARE_COPY] = "bare cuMemcpyDtoH",       [SINGLE_LOOKUP] = "single lookup",
    [BATCHED_LOOKUP] = "batched lookup",     [SNAPSHOT_LOOKUP] = "snapshot lookup",
    [SNAPSHOT_TAKING] = "taking a snapshot", [SINGLE_UPDATE] = "single update",
    [BATCHED_UPDATE] = "batched update",
};

static void print_map(const struct wbee_map_options *map, const char *gpu)
{
    printf("%s: %u keys, each ", gpu, map->max_entries);
    if (PER_THREAD)
        printf("%u threads of ", map->thread_count);
    printf("%u bytes\n", map->value_size);
}

static void print_gdrcopy(const struct perf_options *options, struct wbee_map *map, bool served)
{
    const char *obstacle = wbee_map_gdrcopy_error(map);

    if (served)
        puts("GDRCopy: serves single lookups");
    else if (!options->gdrcopy)
        puts("GDRCopy: off");
    else if (*obstacle)
        printf("GDRCopy: not available, so the driver copies: %s\n", obstacle);
    else
        printf("GDRCopy: not used, as a key has more than %" PRIu64 " bytes\n",
               options->gdrcopy_key_bytes);
}

static void print_results(const struct perf_result *results)
{
    puts("An operation is on one key; a batch or a snapshot takes all keys at once.");
    for (size_t i = 0; i < METHODS; i++)
        printf("%-18s %12.2f ns/op %10.4fx bare  path: %s\n", method_names[i], results[i].ns_a_key,
               results[i].ns_a_key / results[BARE_COPY].ns_a_key, wbee_path_name(results[i].path));
    puts("Every value that was read is the one written.");
}

static int measure(const struct driver *driver, const struct perf_options *options, const char *gpu,
                   struct error *error)
{
    struct perf_result results[METHODS];
    struct wbee_map *map;
    int status = wbee_map_create(&options->map, &map);

    if (status)
        return error_set(error, -status, "%s", wbee_last_error());
    wbee_map_set_gdrcopy(map, options->gdrcopy, options->gdrcopy_key_bytes);
    status = perf_measure(driver, map, options->iterations, results, error);
    if (!status) {
        print_map(&options->map, gpu);
        print_gdrcopy(options, map, results[SINGLE_LOOKUP].path == WBEE_PATH_GDRCOPY);
        print_results(results);
    }
    wbee_map_destroy(map);
    wbee_trim();
    return status;
}

static int run(const struct perf_options *options, struct error *error)
{
    struct device_facts facts;
    struct driver driver;
    int status = driver_open(&driver, error);

    if (!status)
        status = driver_describe_device(&driver, 0, &facts, error);
    if (!status)
        status = driver_enter_device(&driver, facts.device, error);
    if (status)
        return error_set(error, -status, "nothing was measured, since that needs a GPU: %s",
                         error->text);
    status = measure(&driver, options, facts.name, error);
    driver_leave_device(&driver, facts.device);
    return status;
}

int main(int argc, char **argv)
{
    const char *program = program_invocation_short_name;
    struct perf_options options = {
        .map = {.size = sizeof options.map,
                .name = "timed",
                .type = PER_THREAD ? WBEE_MAP_THREAD_ARRAY : WBEE_MAP_ARRAY},
    };
    struct error error;

    if (perf_parse(argc, argv, &options, &error)) {
        fprintf(stderr, "%s: %s; see --help\n", program, error.text);
        return MISUSED;
    }
    if (options.help) {
        perf_print_usage(program, PER_THREAD);
    } else if (run(&options, &error)) {
        fprintf(stderr, "%s: %s\n", program, error.text);
        return FAILED;
    }
    return fflush(stdout) ? FAILED : 0;
}
