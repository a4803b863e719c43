/* Publishes the stories that its arguments name. The tests find lines by their marks. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "staged.h"
#include "trace/site_publisher.h"

#define KERNEL "_ZN3app5scaleIfEEvPT_"

enum { THREAD = 100, OTHER_THREAD = 200, STREAM = 0xa0, OTHER_STREAM = 0xb0, PER_THREAD = 2 };

static const struct note no_note;

static struct staged_access on_host(uint32_t place, bool writes)
{
    return (struct staged_access){{ACTION_HOST, .place = place, .thread = THREAD},
                                  .writes = writes};
}

static struct staged_access in_stream(enum action action, const char *call, uint32_t place,
                                      uint64_t stream)
{
    return (struct staged_access){
        {action, call, .place = place, .thread = THREAD, .in_stream = true,
         .stream_kind = stream == 1 ? RACE_LEGACY : RACE_NON_BLOCKING, .stream = stream},
        .writes = true};
}

static struct staged_access copy(uint32_t place)
{
    return in_stream(ACTION_COPY, "cuMemcpyAsync", place, STREAM);
}

static struct staged_access kernel(uint32_t site, uint32_t place, uint64_t stream)
{
    struct staged_access access = in_stream(ACTION_KERNEL, "cuLaunchKernel", place, stream);

    access.note.kernel_id = staged_kernel(KERNEL);
    access.site = kernel_site(access.note.kernel_id, site);
    return access;
}

static void race(struct staged_access first, struct staged_access second)
{
    staged_pair(first, second, RACE_UNORDERED, RACE_PINNED, no_note);
}

__attribute__((always_inline)) static inline uint32_t read_result(void)
{
    return staged_place(); /* mark: read */
}

static void early_read(void)
{
    struct note made = {ACTION_ALLOCATE, "cuMemHostAlloc", "_ZL7results",
                        .place = staged_place()}; /* mark: made */
    uint32_t launch = staged_place();             /* mark: launch */
    uint32_t read = read_result();                /* mark: caller */

    for (int i = 0; i < 3; i++)
        staged_pair(kernel(SITE_WITH_LINE, launch, STREAM), on_host(read, false), RACE_UNORDERED,
                    RACE_MANAGED, made);
    publish_tally(TALLY_LAUNCHES, 3);
    publish_tally(TALLY_HOST_ACCESSES, 3);
}

__attribute__((noinline)) static void download(enum race_strength order)
{
    uint32_t call = staged_place(); /* mark: download */
    uint32_t use = staged_place();  /* mark: use */

    staged_pair(copy(call), on_host(use, false), order, RACE_PAGEABLE, no_note);
    publish_tally(TALLY_TRANSFERS, 1);
}

static void unguaranteed(void)
{
    download(RACE_UNGUARANTEED);
}

static void ordered(void)
{
    download(RACE_GUARANTEED);
}

/* Twice with one stack, which gets worse, and then with another. */
static void worsening(void)
{
    for (volatile int i = 0; i < 2; i++)
        download(i ? RACE_UNORDERED : RACE_UNGUARANTEED);
    download(RACE_UNGUARANTEED);
    publish_findings(); /* a tail call would take this frame off the stack */
}

static void every_shape(void)
{
    struct staged_access a = kernel(SITE_IN_CUDA_HEADER, staged_place(), STREAM);
    struct staged_access b = on_host(staged_place(), true);

    a.scope = RACE_DEVICE_SCOPE;
    b.scope = RACE_SYSTEM_SCOPE;
    b.note.thread = OTHER_THREAD;
    race(a, b);
    race(kernel(SITE_WITHOUT_LINE, staged_place(), STREAM),
         in_stream(ACTION_MEMSET, "cuMemsetD8_v2", staged_place(), 1));
    a = kernel(SITE_WITH_LINE, staged_place(), STREAM);
    b = kernel(SITE_INLINED, staged_place(), STREAM);
    a.note.graph_node = 2;
    b.note.graph_node = 4;
    race(a, b);
    race(in_stream(ACTION_FREE, "cuMemFreeAsync", staged_place(), OTHER_STREAM),
         copy(staged_place()));
    b = in_stream(ACTION_HOST_FUNCTION, "cuLaunchHostFunc", staged_place(), OTHER_STREAM);
    b.site = staged_place();
    race(copy(staged_place()), b);
}

static void per_thread(void)
{
    struct staged_access download = copy(staged_place());
    struct staged_access own = on_host(staged_place(), false);
    struct staged_access other = on_host(staged_place(), false);

    download.note.stream = PER_THREAD;
    other.note.thread = OTHER_THREAD;
    race(download, own);
    race(download, other);
}

/* Pairs of distinct stacks, up to the engine's limit and past it. */
__attribute__((noinline)) static uint32_t nested_place(int depth, unsigned path)
{
    volatile uint32_t place;

    if (!depth)
        place = staged_place();
    else if (path & 1)
        place = nested_place(depth - 1, path / 2);
    else
        place = nested_place(depth - 1, path / 2) + (uint32_t)depth / 64;
    return place;
}

static void flood(void)
{
    enum { SIDE = 101, DEPTH = 8 };

    for (unsigned i = 0; i < SIDE * SIDE; i++)
        race(copy(nested_place(DEPTH, i % SIDE)), on_host(nested_place(DEPTH, i / SIDE), true));
}

static void odd_text(void)
{
    static const char odd[] = "a\"b\\c\n\x1b[31m\xff%s #";
    uint32_t place = staged_place();

    staged_pair(copy(place), on_host(place, true), RACE_UNORDERED, RACE_DEVICE_VARIABLE,
                (struct note){.variable = odd});
    publish_unchecked(1, "%s", odd);
}

static uint32_t place_in_plugin(const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "./lib%s.so", name);
    void *library = dlopen(path, RTLD_NOW);
    uint32_t (*call)(uint32_t(*)(void)) = library ? dlsym(library, name) : NULL;

    if (!call)
        abort();
    uint32_t place = call(staged_place);

    dlclose(library);
    return place;
}

static void unloaded(void)
{
    uint32_t first = place_in_plugin("plugin_one");
    uint32_t second = place_in_plugin("plugin_two");

    if (chdir("/"))
        abort();
    race(copy(first), on_host(second, true));
}

static void gaps(void)
{
    for (int i = 0; i < 2; i++) {
        staged_stray_access();
        publish_unchecked(2, "launches of %s", "a kind");
    }
}

static void endless_gaps(void)
{
    for (int i = 0; i <= RACE_MAX_UNCHECKED; i++)
        publish_unchecked(1, "gap %d", i);
}

static void unprobed(void)
{
    static const char text[] = "_Z3oldv\0it is too old";
    uint8_t record[sizeof(struct shared_kernel) + sizeof text] = {0};

    memcpy(record + sizeof(struct shared_kernel), text, sizeof text);
    shared_list_add(agent.trace.shared, SHARED_UNPROBED, record, sizeof record);
}

static void unprobed_launch(void)
{
    publish_unchecked(1, "launches of _Z3oldv, too");
}

static void uncovered(void)
{
    struct uncovered_sites sites[] = {{"CALL", SITE_DRIVER_CALL, 1},
                                      {"SUST", "it has no address", 2}};

    site_coverage_publish(agent.trace.shared, staged_kernel(KERNEL),
                          &(struct site_coverage){.uncovered = sites, .uncovered_count = 2});
}

static void busy(void)
{
    publish_settled(false);
}

static void settled(void)
{
    publish_settled(true);
}

static void settled_in_child(void)
{
    if (!fork()) {
        settled();
        _exit(0);
    }
    wait(NULL);
}

static void killed(void)
{
    raise(SIGKILL);
}

static void options(void)
{
    const struct race_options *given = &checker.options;

    printf("%lu %lu %d %d %d\n", given->history_bytes, given->host_accesses, given->watch,
           given->real_managed, given->trust_host_threads);
}

/* Changed records are listed anew, so that their hashes do not give them away. */
static void nonsense(void)
{
    static uint8_t record[SHARED_RECORD_BYTES];
    struct shared_memory *shared = agent.trace.shared;
    const char *text = getenv("SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 0;

    for (int list = SHARED_RACE_FILES; list <= SHARED_RACE_UNCHECKED; list++) {
        for (int round = 0; round < 200; round++) {
            int size = shared_list_read(shared, list, random_below(&seed, round + 1), record);

            if (size <= 0)
                continue;
            record[random_below(&seed, size)] = random_next(&seed) >> random_below(&seed, 64);
            shared_list_add(shared, list, record, size - !random_below(&seed, 200));
        }
    }
}

static void scribbled(void)
{
    agent.trace.shared->items[SHARED_RACE_FINDINGS][1] = UINT64_MAX;
}

int main(int argc, char **argv)
{
#define STORY(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*tell)(void);
    } stories[] = {
        STORY(early_read),       STORY(unguaranteed),    STORY(ordered),   STORY(worsening),
        STORY(every_shape),      STORY(odd_text),        STORY(unloaded),  STORY(gaps),
        STORY(endless_gaps),     STORY(unprobed),        STORY(busy),      STORY(settled),
        STORY(settled_in_child), STORY(killed),          STORY(options),   STORY(nonsense),
        STORY(scribbled),        STORY(unprobed_launch), STORY(uncovered), STORY(flood),
        STORY(per_thread),
    };

    staged_start();
    for (int i = 1; i < argc; i++) {
        size_t index = 0;

        while (strcmp(argv[i], stories[index].name) != 0)
            if (++index == ARRAY_COUNT(stories))
                return 2;
        stories[index].tell();
    }
    return 0;
}
