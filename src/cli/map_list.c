/* warpbee map list: each running trace, and what it holds. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/map.h"
#include "report/escape.h"

enum { SHOWN_COMMAND_BYTES = 256, NAME_WIDTH = 24 };

static void read_command(pid_t pid, char text[SHOWN_COMMAND_BYTES])
{
    snprintf(text, SHOWN_COMMAND_BYTES, "/proc/%d/cmdline", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, SHOWN_COMMAND_BYTES - 1);

    text[length > 0 ? length : 0] = '\0';
    for (ssize_t i = 0; i + 1 < length; i++)
        if (!text[i])
            text[i] = ' ';
    if (fd >= 0)
        close(fd);
}

static const char *name_kind(const struct map *map)
{
    static const char *const names[] = {
        [KIND_UNKNOWN] = "unknown", [KIND_ARRAY] = "array", [KIND_THREAD_ARRAY] = "thread-array",
        [KIND_HASH] = "hash",       [KIND_RING] = "ring",
    };

    return names[map_kind_of(map->type)];
}

struct row {
    const char *name;
    const struct map *map;
    uint32_t global_bytes; /* 0 for a map */
};

static void print_row(struct row row, bool json, bool is_first)
{
    const struct map *map = row.map;
    const char *kind = row.global_bytes ? "global" : name_kind(map);
    const char *memory = map_is_in_host_memory(map) ? "host" : "device";
    uint32_t key_bytes =
        row.global_bytes || map_kind_of(map->type) == KIND_RING ? 0 : map->key_size;
    uint32_t value_bytes = row.global_bytes ? row.global_bytes : map->value_size;

    if (json) {
        printf("%s\n   {\"name\": ", is_first ? "" : ",");
        escape_json(stdout, row.name);
        printf(", \"kind\": \"%s\", \"type\": %u, \"key_bytes\": %u, \"value_bytes\": %u, "
               "\"max_entries\": %u, \"threads\": %u, \"memory\": \"%s\"}",
               kind, map->type, key_bytes, value_bytes, map->max_entries, map->thread_count,
               memory);
        return;
    }
    if (is_first)
        printf("  %-*s %-12s %5s %4s %6s %10s %8s  MEMORY\n", NAME_WIDTH, "NAME", "KIND", "TYPE",
               "KEY", "VALUE", "ENTRIES", "THREADS");
    fputs("  ", stdout);
    escape_text(stdout, row.name);
    printf("%*s %-12s %5u %4u %6u %10u %8u  %s\n", NAME_WIDTH - (int)strnlen(row.name, NAME_WIDTH),
           "", kind, map->type, key_bytes, value_bytes, map->max_entries, map->thread_count,
           memory);
}

static void print_trace(struct opened_trace *trace, pid_t pid, bool json, bool is_first)
{
    const struct map *maps = trace->maps->maps;
    char command[SHOWN_COMMAND_BYTES];
    unsigned rows = 0;

    read_command(pid, command);
    if (json) {
        printf("%s\n  {\"pid\": %d, \"command\": ", is_first ? "" : ",", pid);
        escape_json(stdout, command);
        fputs(", \"maps\": [", stdout);
    } else {
        printf("%d: ", pid);
        escape_text(stdout, command);
        putchar('\n');
    }
    vec_for_each (item, &trace->report.globals)
        print_row((struct row){item->name, &maps[item->map_index], item->value->size}, json,
                  !rows++);
    vec_for_each (item, &trace->report.maps)
        print_row((struct row){item->name, &maps[item->map_index], 0}, json, !rows++);
    vec_for_each (ring, &trace->report.rings)
        print_row((struct row){ring->name, &maps[ring->map_index], 0}, json, !rows++);
    if (json)
        fputs("]}", stdout);
}

int map_list(const struct map_options *options)
{
    struct running_trace chosen = {.pid = options->pid}, *running = &chosen;
    struct arena arena = {0};
    struct error error;
    size_t count = 1, listed = 0;

    if (!options->pid && trace_list_running(&arena, &running, &count, &error)) {
        arena_free(&arena);
        return fail(STATUS_FAILED, "%s", error.text);
    }
    if (options->json)
        fputs("{\"version\": 1, \"traces\": [", stdout);
    for (size_t i = 0; i < count; i++) {
        struct opened_trace trace = {0};

        if (!opened_trace_open(&trace, running[i].pid))
            print_trace(&trace, running[i].pid, options->json, !listed++);
        opened_trace_close(&trace);
    }
    if (options->json)
        puts("]}");
    arena_free(&arena);
    if (!count)
        say("no trace of yours is running" LOADER_HINT);
    return listed ? STATUS_OK : STATUS_FAILED;
}
