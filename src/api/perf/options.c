#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/perf/perf.h"

enum { ITERATIONS, ENTRIES, VALUE_SIZE, GDRCOPY, KEY_BYTES, THREADS, SETTINGS, HELP = 'h' };

static const struct setting {
    const char *name, *meaning;
    uint64_t initial, least, most;
} settings[SETTINGS] = {
    [ITERATIONS] = {"iters", "keys that each method reads or writes", 20000, 1, UINT32_MAX},
    [ENTRIES] = {"max-entries", "keys in the map", 1024, 1, UINT32_MAX},
    [VALUE_SIZE] = {"value-size", "bytes in a value", 8, 1, UINT32_MAX},
    [GDRCOPY] = {"gdrcopy", "1 to use GDRCopy where it is installed, or 0", 1, 0, 1},
    [KEY_BYTES] = {"gdrcopy-max-per-key-bytes",
                   "the most that GDRCopy reads for a key; 0: no limit",
                   WBEE_GDRCOPY_DEFAULT_KEY_BYTES, 0, UINT64_MAX},
    [THREADS] = {"thread-count", "values for each key", 32, 1, UINT32_MAX},
};

void perf_print_usage(const char *program, bool per_thread)
{
    printf("Usage: %s [OPTION NUMBER]...\n"
           "Times the host's access to an array%s on the first GPU.\n\n",
           program, per_thread ? " per thread" : "");
    for (size_t i = 0; i < (per_thread ? SETTINGS : THREADS); i++)
        printf("  --%-26s %s (default %" PRIu64 ")\n", settings[i].name, settings[i].meaning,
               settings[i].initial);
}

static int parse_number(const struct setting *setting, const char *text, uint64_t *out,
                        struct error *error)
{
    char *end;

    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *out < setting->least ||
        *out > setting->most)
        return error_set(error, EINVAL,
                         "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         setting->name, setting->least, setting->most, text);
    return 0;
}

int perf_parse(int argc, char **argv, struct perf_options *options, struct error *error)
{
    int count = options->map.type == WBEE_MAP_THREAD_ARRAY ? SETTINGS : THREADS;
    struct option known[SETTINGS + 2] = {{"help", no_argument, NULL, HELP}};
    uint64_t numbers[SETTINGS] = {0};

    for (int i = 0; i < count; i++) {
        known[i + 1] = (struct option){settings[i].name, required_argument, NULL, i};
        numbers[i] = settings[i].initial;
    }
    for (int found, at = 1; (found = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        if (found == HELP)
            options->help = true;
        else if (found == ':')
            return error_set(error, EINVAL, "%s needs a number", argv[at]);
        else if (found >= count)
            return error_set(error, EINVAL, "unknown option '%s'", argv[at]);
        else if (parse_number(&settings[found], optarg, &numbers[found], error))
            return -EINVAL;
    }
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument '%s'", argv[optind]);
    options->iterations = numbers[ITERATIONS];
    options->map.max_entries = numbers[ENTRIES];
    options->map.value_size = numbers[VALUE_SIZE];
    options->map.thread_count = numbers[THREADS];
    options->gdrcopy = numbers[GDRCOPY];
    options->gdrcopy_key_bytes = numbers[KEY_BYTES];
    return 0;
}
