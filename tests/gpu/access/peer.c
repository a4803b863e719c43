/* Opens the trace of a process, and answers each line "OPERATION MAP KEY VALUE" on its input with
 * "NUMBER PATH" or "error TEXT". Keys have 4 bytes, and only the first 8 of a value are used. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver/clock.h"
#include "trace/access.h"

static struct trace_access *trace;
static struct error error;

static int read_snapshot(uint32_t map, uint32_t key, bool fresh, uint64_t *value)
{
    struct arena arena = {0};
    struct map_table table;
    int status = trace_access_snapshot(trace, map, fresh, &arena, &table, &error);
    const uint64_t *found = status ? NULL : map_table_find(&table, &key);

    if (found)
        *value = *found;
    arena_free(&arena);
    return status || found ? status : error_set(&error, ENOENT, "no such key");
}

/* Gives the nanoseconds that a lookup takes, over so many. */
static int time_lookups(uint32_t map, uint32_t key, uint64_t *value)
{
    uint64_t count = *value, start = clock_now_ns();
    int status = 0;

    for (uint64_t i = 0; !status && i < count; i++)
        status = trace_access_lookup(trace, map, &key, value, &error);
    *value = (clock_now_ns() - start) / max_u64(count, 1);
    return status;
}

static int operate(const char *operation, uint32_t map, uint32_t key, uint64_t *value)
{
    if (!strcmp(operation, "lookup"))
        return trace_access_lookup(trace, map, &key, value, &error);
    if (!strcmp(operation, "update"))
        return trace_access_update(trace, map, &key, value, ACCESS_ANY, &error);
    if (!strcmp(operation, "delete"))
        return trace_access_delete(trace, map, &key, &error);
    if (!strcmp(operation, "time"))
        return time_lookups(map, key, value);
    return read_snapshot(map, key, !strcmp(operation, "fresh"), value);
}

static void answer(const char *operation, const char *name, uint32_t key, uint64_t number)
{
    const struct map_set *set = trace_access_client(trace)->plan.maps;
    uint32_t map = 0;

    while (map < set->count && strcmp(set->maps[map].name, name) != 0)
        map++;
    uint64_t *value = map < set->count ? calloc(map_entry_bytes(&set->maps[map]) + 8, 1) : NULL;

    if (value)
        *value = number;
    if (!value || operate(operation, map, key, value))
        printf("error %s\n", value ? error.text : "no such map");
    else
        printf("%" PRIu64 " %s\n", *value, read_path_name(trace_access_last_path(trace)));
    fflush(stdout);
    free(value);
}

int main(int argc, char **argv)
{
    char operation[20], name[MAP_NAME_BYTES], key[24], number[24];

    if (argc != 2 || trace_access_open_pid((pid_t)strtol(argv[1], NULL, 10), &trace, &error)) {
        printf("error %s\n", error.text);
        return 1;
    }
    while (scanf("%19s %63s %23s %23s", operation, name, key, number) == 4)
        answer(operation, name, strtoul(key, NULL, 10), strtoull(number, NULL, 10));
    trace_access_close(trace);
    return 0;
}
