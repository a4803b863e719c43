/* Prints a map of a running trace in hexadecimal.
 *
 *   cc examples/print_map.c -Ibuild/include -Lbuild/lib -lwarpbee -Wl,-rpath,"$PWD/build/lib"
 *   ./a.out MAP [PID] */
#include <stdio.h>
#include <stdlib.h>
#include <warpbee/warpbee.h>

enum { MAX_KEY_BYTES = 64 };

static void print_bytes(const unsigned char *bytes, size_t size, const char *after)
{
    for (size_t i = 0; i < size; i++)
        printf("%02x", bytes[i]);
    fputs(after, stdout);
}

static int print_map(struct wbee_map *map)
{
    struct wbee_map_info info = {.size = sizeof info};
    struct wbee_snapshot *snapshot;
    unsigned char key[MAX_KEY_BYTES];

    if (wbee_map_get_info(map, &info) || wbee_snapshot_take(map, WBEE_FRESH, &snapshot))
        return -1;
    printf("%s, by %s:\n", info.name, wbee_path_name(wbee_map_last_path(map)));
    for (size_t i = 0; i < wbee_snapshot_count(snapshot); i++) {
        const void *value = wbee_snapshot_entry(snapshot, i, key);

        print_bytes(key, info.key_size, ": ");
        print_bytes(value, info.entry_size, "\n");
    }
    wbee_snapshot_free(snapshot);
    return 0;
}

int main(int argc, char **argv)
{
    struct wbee_trace *trace = NULL;
    struct wbee_map *map;

    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s MAP [PID]\n", argv[0]);
        return 2;
    }
    pid_t pid = argv[2] ? (pid_t)strtol(argv[2], NULL, 10) : 0;
    bool failed =
        wbee_trace_open(pid, &trace) || wbee_trace_find_map(trace, argv[1], &map) || print_map(map);

    if (failed)
        fprintf(stderr, "%s\n", wbee_last_error());
    wbee_trace_close(trace);
    return failed;
}
