#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "file_ring/perf/perf.h"

const struct path paths[] = {
    {.name = "default"},
    {.name = "threads", .engine = WBEE_FILE_ENGINE_THREADS},
    {.name = "uring", .engine = WBEE_FILE_ENGINE_URING},
    {.name = "stream", .is_in_stream = true},
    {.name = "direct",
     .engine = WBEE_FILE_ENGINE_THREADS,
     .cufile = WBEE_CUFILE_NEVER,
     .flags = WBEE_FILE_DIRECT},
    {.name = "uring-direct",
     .engine = WBEE_FILE_ENGINE_URING,
     .cufile = WBEE_CUFILE_NEVER,
     .flags = WBEE_FILE_DIRECT},
    {.name = "cufile", .cufile = WBEE_CUFILE_IF_POSSIBLE, .flags = WBEE_FILE_DIRECT},
};

void perf_print_usage(void)
{
    puts("Usage: ring_perf [OPTION]...\n"
         "Times a file ring between a file of its own and the first GPU, or else host memory.\n\n"
         "  --size BYTES    of the file: a multiple of 4M (default 2G)\n"
         "  --dir FOLDER    for the file (default: the current one, or else /tmp)\n"
         "  --rounds N      of which the median counts (default 5)\n"
         "  --host          use host memory even if there is a GPU\n\n"
         "Any of these lists, such as 4,8,16, adds a row for each of their combinations:\n"
         "  --threads LIST\n"
         "  --chunk LIST    in bytes, with K or M\n"
         "  --path LIST     of default, threads, uring, stream, direct, uring-direct and cufile");
}

static int parse_number(const char *text, uint64_t most, uint64_t *out, struct error *error)
{
    static const char units[] = "KMG";
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unit - units + 1) : 0;

    if (!isdigit((unsigned char)*text) || end[unit != NULL] || !value || value > most >> shift)
        return error_set(error, EINVAL, "'%s' is not a number from 1 to %llu", text,
                         (unsigned long long)most);
    *out = value << shift;
    return 0;
}

static int parse_path(const char *text, uint64_t *out, struct error *error)
{
    for (*out = 0; *out < ARRAY_COUNT(paths); ++*out)
        if (!strcmp(text, paths[*out].name))
            return 0;
    return error_set(error, EINVAL, "there is no path '%s'; see --help", text);
}

static int parse_list(char *text, bool has_names, struct choices *list, struct error *error)
{
    int status = 0;

    for (list->count = 0; text && !status; list->count++) {
        const char *item = strsep(&text, ",");

        if (list->count == MAX_CHOICES)
            return error_set(error, EINVAL, "a list has %d items at most", MAX_CHOICES);
        status = has_names ? parse_path(item, &list->values[list->count], error)
                           : parse_number(item, UINT32_MAX, &list->values[list->count], error);
    }
    return status;
}

static int take_option(int letter, struct perf_options *options, struct error *error)
{
    options->sweeps |= letter == 't' || letter == 'c' || letter == 'p';
    switch (letter) {
    case 's':
        return parse_number(optarg, UINT64_C(1) << 40, &options->size, error);
    case 'r':
        return parse_number(optarg, MAX_ROUNDS, &options->rounds, error);
    case 't':
        return parse_list(optarg, false, &options->threads, error);
    case 'c':
        return parse_list(optarg, false, &options->chunks, error);
    case 'p':
        return parse_list(optarg, true, &options->paths, error);
    case 'd':
        options->folder = optarg;
        return 0;
    case 'H':
        options->is_on_host = true;
        return 0;
    default:
        options->wants_help = true;
        return 0;
    }
}

int perf_parse(int argc, char **argv, struct perf_options *options, struct error *error)
{
    static const struct option known[] = {{"size", required_argument, NULL, 's'},
                                          {"rounds", required_argument, NULL, 'r'},
                                          {"dir", required_argument, NULL, 'd'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"chunk", required_argument, NULL, 'c'},
                                          {"path", required_argument, NULL, 'p'},
                                          {"host", no_argument, NULL, 'H'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};

    /* A list's one zero stands for the default. */
    *options = (struct perf_options){.size = UINT64_C(2) << 30,
                                     .rounds = 5,
                                     .threads.count = 1,
                                     .chunks.count = 1,
                                     .paths.count = 1};
    opterr = 0;
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (letter == '?')
            return error_set(error, EINVAL, "'%s' is no option, or lacks its value; see --help",
                             argv[optind - 1]);
        int status = take_option(letter, options, error);
        if (status)
            return status;
    }
    if (optind < argc)
        return error_set(error, EINVAL, "unexpected argument '%s'; see --help", argv[optind]);
    if (options->size % BLOCK_BYTES)
        return error_set(error, EINVAL, "--size must be a multiple of 4M");
    return 0;
}
