/* A skeleton loader that does what the lines on its stdin say, and answers each with "= NUMBER...".
 * A failure is a negative errno. puppet [FACTOR] sets the constant of that name before loading. */
#include <bpf/bpf.h>
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/util.h"
#include "puppet.skel.h"

enum { MAX_WORDS = 4, MAX_VALUES = 4096, BATCH = 3, PERF_PAGES = 1 };

static struct puppet_bpf *probe;
static __u64 values[MAX_VALUES];

/* The shim's thread prints too, so an answer is written in one piece. */
static char answer[4096];
static int answer_length;

static void tell(__u64 value)
{
    answer_length += sprintf(answer + answer_length, " %llu", value);
}

static int map_named(const char *name)
{
    return bpf_object__find_map_fd_by_name(probe->obj, name);
}

static long long number(const char *word)
{
    return word ? strtoll(word, NULL, 0) : 0;
}

static struct bpf_prog_skeleton *program_named(const char *name)
{
    for (int i = 0; i < probe->skeleton->prog_cnt; i++)
        if (!strcmp(probe->skeleton->progs[i].name, name))
            return &probe->skeleton->progs[i];
    abort();
}

/* PROGRAM, PROGRAM KERNEL, or PROGRAM BINARY FUNCTION. */
static long long attach(char **words)
{
    struct bpf_prog_skeleton *program = program_named(words[0]);
    LIBBPF_OPTS(bpf_uprobe_opts, options, .func_name = words[2]);

    if (words[2])
        *program->link = bpf_program__attach_uprobe_opts(*program->prog, -1, words[1], 0, &options);
    else if (words[1])
        *program->link = bpf_program__attach_kprobe(*program->prog, false, words[1]);
    else
        *program->link = bpf_program__attach(*program->prog);
    return *program->link ? 0 : -errno;
}

static long long detach(char **words)
{
    struct bpf_link **link = program_named(words[0])->link, *old = *link;

    *link = NULL;
    return bpf_link__destroy(old);
}

/* Of all threads' values, if the map has them. */
static long long lookup(char **words)
{
    __u32 key = number(words[1]);
    long long sum = 0;

    memset(values, 0, sizeof values);
    int status = bpf_map_lookup_elem(map_named(words[0]), &key, values);

    for (size_t i = 0; i < MAX_VALUES; i++)
        sum += values[i];
    return status ? status : sum;
}

/* MAP KEY VALUE [FLAGS]. */
static long long update(char **words)
{
    __u32 key = number(words[1]);

    memset(values, 0, sizeof values);
    values[0] = number(words[2]);
    return bpf_map_update_elem(map_named(words[0]), &key, values, number(words[3]));
}

static long long erase(char **words)
{
    return bpf_map_delete_elem(map_named(words[0]), &(__u32){number(words[1])});
}

/* Tells the keys. */
static long long walk(char **words)
{
    __u32 key;
    int status;

    for (__u32 *last = NULL; !(status = bpf_map_get_next_key(map_named(words[0]), last, &key));
         last = &key)
        tell(key);
    return status;
}

/* Tells keys and values. With a second word it deletes them too. */
static long long dump(char **words)
{
    __u32 keys[BATCH], token;
    int status = 0;

    for (__u32 *from = NULL; !status; from = &token) {
        __u32 count = BATCH;

        status = (words[1] ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
            map_named(words[0]), from, &token, keys, values, &count, NULL);
        for (__u32 i = 0; i < count; i++) {
            tell(keys[i]);
            tell(values[i]);
        }
    }
    return status;
}

static __u64 lost_samples;

/* NAME [VALUE], through the skeleton's mapping; or the lost samples. */
static long long global(char **words)
{
    volatile __u64 *variable = !strcmp(words[0], "step")    ? &probe->data->step
                               : !strcmp(words[0], "bonus") ? &probe->bss->bonus
                               : !strcmp(words[0], "lost")  ? &lost_samples
                               : !strcmp(words[0], "named") ? &probe->bss->named
                                                            : &probe->bss->total;

    if (words[1])
        *variable = number(words[1]);
    return *variable;
}

static __u64 event_count, event_sum;

static int take_record(void *context, void *data, size_t size)
{
    __u64 value;

    (void)context;
    memcpy(&value, data, sizeof value);
    event_count++;
    event_sum += size == sizeof value ? value : 0;
    return 0;
}

/* Linux pads a sample. */
static void take_sample(void *context, int cpu, void *data, __u32 size)
{
    take_record(context, data, cpu ? 0 : size - 4);
}

static void take_lost(void *context, int cpu, __u64 samples)
{
    (void)context;
    lost_samples += cpu ? 0 : samples;
}

static void take_event(const void *data, uint64_t size, void *context)
{
    take_record(context, (void *)data, size);
}

/* Polls once, and tells how many events came and their sum. */
static long long poll_events(char **words)
{
    int (*poll_gpu_ring)(int, void *, void (*)(const void *, uint64_t, void *)) =
        dlsym(RTLD_DEFAULT, "bpftime_syscall_server__poll_gpu_ringbuf_map");
    static struct ring_buffer *ring;
    static struct perf_buffer *perf;
    int fd = map_named(words[0]), timeout_ms = number(words[1]), status;

    event_count = event_sum = 0;
    if (!strcmp(words[0], "ring")) {
        ring = ring ? ring : ring_buffer__new(fd, take_record, NULL, NULL);
        status = ring ? ring_buffer__poll(ring, timeout_ms) : -errno;
    } else if (!strcmp(words[0], "perf")) {
        perf = perf ? perf : perf_buffer__new(fd, PERF_PAGES, take_sample, take_lost, NULL, NULL);
        status = perf ? perf_buffer__poll(perf, timeout_ms) : -errno;
    } else {
        status = poll_gpu_ring(fd, NULL, take_event) ? -errno : 0;
    }
    tell(event_count);
    tell(event_sum);
    return status < 0 ? status : 0;
}

/* Whether the link, its program and a map describe themselves. */
static long long describe(char **words)
{
    struct bpf_prog_skeleton *program = program_named(words[0]);
    struct bpf_link_info link = {0};
    struct bpf_prog_info code = {0};
    struct bpf_map_info map = {0};

    return !bpf_obj_get_info_by_fd(bpf_link__fd(*program->link), &link, &(__u32){sizeof link}) &&
           !bpf_obj_get_info_by_fd(bpf_program__fd(*program->prog), &code, &(__u32){sizeof code}) &&
           !bpf_obj_get_info_by_fd(map_named("gpu_hash"), &map, &(__u32){sizeof map}) &&
           link.prog_id == code.id && !strcmp(code.name, words[0]) && map.type == 1501;
}

/* Whether a child program is free of the shim. */
static long long spawn(char **words)
{
    (void)words;
    return system("grep -q warpbee-shim /proc/self/maps") == 1 << 8;
}

/* What a lookup gives in a forked child, which then stays until stdin ends. */
static long long fork_child(char **words)
{
    long long result = 0;
    int ends[2];

    if (pipe(ends))
        return -errno;
    if (fork())
        return read(ends[0], &result, sizeof result) == sizeof result ? result : 0;
    result = lookup(words);
    if (write(ends[1], &result, sizeof result) == sizeof result)
        poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1);
    _exit(0);
}

static const struct {
    const char *name;
    long long (*run)(char **words);
} verbs[] = {
    {"attach", attach}, {"detach", detach},    {"lookup", lookup},     {"update", update},
    {"delete", erase},  {"walk", walk},        {"dump", dump},         {"global", global},
    {"spawn", spawn},   {"poll", poll_events}, {"describe", describe}, {"fork", fork_child},
};

static void obey(char *line)
{
    char *words[MAX_WORDS + 1];

    for (size_t i = 0; i <= MAX_WORDS; i++)
        words[i] = strtok(i ? NULL : line, " \n");
    for (size_t i = 0; words[0] && i < ARRAY_COUNT(verbs); i++) {
        if (strcmp(words[0], verbs[i].name) != 0)
            continue;
        answer_length = 0;
        long long result = verbs[i].run(words + 1);

        printf("=%.*s %lld\n", answer_length, answer, result);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
    char line[4096];

    probe = puppet_bpf__open();
    if (probe && argc > 1)
        probe->rodata->factor = number(argv[1]);
    if (!probe || puppet_bpf__load(probe))
        return 1;
    while (fgets(line, sizeof line, stdin))
        obey(line);
    puppet_bpf__destroy(probe);
    return 0;
}
