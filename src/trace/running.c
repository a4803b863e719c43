/* Finding the traces that run, by what /proc shows of their shared memory. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "trace/access.h"

enum { PATH_BYTES = 64 };

struct scan {
    VEC(struct running_trace) traces;
    bool out_of_memory;
};

static int number_of(const struct dirent *entry)
{
    char *end;
    long number = strtol(entry->d_name, &end, 10);

    return *end || end == entry->d_name ? -1 : (int)number;
}

/* Clients and the owner's children have the file open too. */
static bool is_owner(const struct running_trace *trace, int fd_number)
{
    struct locator locator;
    int32_t owner[2] = {0};
    int fd = locator_parse(trace->locator, &locator) ? locator_open(&locator) : -1;

    if (fd < 0)
        return false;
    (void)!pread(fd, owner, sizeof owner, offsetof(struct shared_memory, owner));
    close(fd);
    return owner[0] == trace->pid && owner[1] == fd_number;
}

static void scan_process(struct scan *scan, pid_t pid)
{
    char path[PATH_BYTES], token[LOCATOR_TOKEN_DIGITS + 1];
    struct stat status;

    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    DIR *folder = !stat(path, &status) && status.st_uid == geteuid() ? opendir(path) : NULL;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct running_trace trace = {.pid = pid};
        int fd = number_of(entry);

        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
        if (fd < 0 || !locator_read_token(path, token))
            continue;
        snprintf(trace.locator, sizeof trace.locator, "%d:%d:%s", pid, fd, token);
        if (is_owner(&trace, fd))
            scan->out_of_memory |= !vec_push(&scan->traces, trace);
    }
    if (folder)
        closedir(folder);
}

static int compare_traces(const void *a, const void *b)
{
    return ((const struct running_trace *)a)->pid - ((const struct running_trace *)b)->pid;
}

int trace_list_running(struct arena *arena, struct running_trace **out, size_t *count,
                       struct error *error)
{
    struct scan scan = {0};
    DIR *folder = opendir("/proc");

    if (!folder)
        return error_set(error, ENOENT, "cannot look for traces: /proc cannot be read");
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (number_of(entry) > 0)
            scan_process(&scan, number_of(entry));
    closedir(folder);
    *count = scan.traces.count;
    *out = arena_copy(arena, scan.traces.items, *count * sizeof **out);
    vec_free(&scan.traces);
    if (!*out || scan.out_of_memory)
        return error_no_memory(error);
    qsort(*out, *count, sizeof **out, compare_traces);
    return 0;
}

static bool file_mentions(pid_t pid, const char *name, int separator, const char *text)
{
    char path[PATH_BYTES], *line = NULL;
    size_t size = 0;
    bool found = false;

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "re");

    while (file && !found && getdelim(&line, &size, separator, file) > 0)
        found = strstr(line, text) != NULL;
    free(line);
    if (file)
        fclose(file);
    return found;
}

enum relation { OWNS, WAS_STARTED_FOR, HAS_MAPPED, RELATIONS };

/* A process maps the memory only once it uses CUDA, and may write over its environment. */
static bool is_related(pid_t pid, const struct running_trace *trace, enum relation relation)
{
    const char *token = strrchr(trace->locator, ':') + 1;

    if (relation == OWNS)
        return !pid || pid == trace->pid;
    return pid && (relation == WAS_STARTED_FOR ? file_mentions(pid, "environ", '\0', token)
                                               : file_mentions(pid, "maps", '\n', token));
}

static int refuse_several(const struct running_trace *traces, size_t count, struct error *error)
{
    struct error pids = {""};

    for (size_t i = 0; i < count; i++)
        error_format(&pids, "%s%s%d", pids.text, i ? ", " : "", traces[i].pid);
    return error_set(error, EINVAL, "%zu traces are running; name one by its process id: %s", count,
                     pids.text);
}

static int choose(pid_t pid, const struct running_trace *traces, size_t count, size_t *chosen,
                  struct error *error)
{
    for (enum relation relation = OWNS; relation < RELATIONS; relation++) {
        size_t matches = 0;

        for (size_t i = count; i--;)
            if (is_related(pid, &traces[i], relation)) {
                *chosen = i;
                matches++;
            }
        if (matches > 1 && !pid)
            return refuse_several(traces, count, error);
        if (matches)
            return 0;
    }
    return pid ? error_set(error, ESRCH, "process %d is not in a running trace of this user", pid)
               : error_set(error, ESRCH, "no trace of this user is running");
}

int trace_access_open_pid(pid_t pid, struct trace_access **out, struct error *error)
{
    struct arena arena = {0};
    struct running_trace *traces;
    size_t count, chosen = 0;
    int status = trace_list_running(&arena, &traces, &count, error);

    if (!status)
        status = choose(pid, traces, count, &chosen, error);
    if (!status)
        status = trace_access_open(traces[chosen].locator, out, error);
    arena_free(&arena);
    return status;
}
