#include "agent/stage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loader/loader.h"

enum { MAX_PUPPETS = 8 };

struct stage stage;

static struct probe_set set;
static struct splice_probe probes[2];
static struct puppet puppets[MAX_PUPPETS];

int stage_compile(void **state)
{
    static const char *const names[] = {"counted", "pinned", "by_thread", "tallies",
                                        "totals",  "steps",  "gifts",     "jobs"};
    struct bytes diagnostics = {0};

    (void)state;
    unsetenv(TRACE_ENVIRONMENT_VARIABLE);
    assert_ok(probe_set_add_file(&set, SOURCE_DIR "/tests/gpu/access/probes/access.bpf.c",
                                 SOURCE_DIR "/include", &diagnostics, &stage.error),
              &stage.error);
    free(diagnostics.data);
    assert_ok(probe_set_verify(&set, &(struct verify_options){0}, &stage.error), &stage.error);
    assert_true(probe_set_accepted(&set));
    assert_ok(probe_set_compile(&set, &(struct ir_options){0}, &stage.error), &stage.error);
    for (size_t i = 0; i < ARRAY_COUNT(probes); i++) {
        const struct loaded_probe *loaded = &set.probes.items[i];

        probes[i] = (struct splice_probe){loaded->probe.kind, "*", .program = loaded->program};
    }
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        assert_string_equal(set.maps.maps[i].name, names[i]);
    return 0;
}

int stage_free(void **state)
{
    (void)state;
    probe_set_free(&set);
    return 0;
}

int stage_set_up(void **state)
{
    struct trace_plan plan = {probes, ARRAY_COUNT(probes), .maps = &set.maps};

    (void)state;
    return trace_new(&plan, &stage.trace, NULL) ||
           trace_access_open(trace_locator(stage.trace), &stage.access, NULL);
}

static int reap(struct puppet *puppet)
{
    int status = -1;

    close(puppet->orders);
    waitpid(puppet->pid, &status, 0);
    close(puppet->echoes);
    puppet->pid = 0;
    return status;
}

int stage_tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < MAX_PUPPETS; i++)
        if (puppets[i].pid && !kill(puppets[i].pid, SIGKILL))
            reap(&puppets[i]);
    trace_access_close(stage.access);
    trace_free(stage.trace);
    arena_free(&stage.arena);
    return 0;
}

struct puppet *puppet_start(char *setting)
{
    struct puppet *puppet = puppets;
    char *locator =
        arena_printf(&stage.arena, "%s=%s", TRACE_ENVIRONMENT_VARIABLE, trace_locator(stage.trace));
    int orders[2] = {0}, echoes[2] = {0};

    while (puppet->pid)
        assert_true(++puppet < puppets + MAX_PUPPETS);
    assert_false(pipe2(orders, O_CLOEXEC) || pipe2(echoes, O_CLOEXEC));
    *puppet = (struct puppet){fork(), orders[1], echoes[0]};
    assert_true(puppet->pid >= 0);
    if (!puppet->pid) {
        dup2(orders[0], STDIN_FILENO);
        dup2(echoes[1], STDOUT_FILENO);
        execle(PROGRAM_DIR "/puppet", PROGRAM_DIR "/puppet", NULL,
               (char *[]){locator, "LD_PRELOAD=" AGENT, "LD_LIBRARY_PATH=" STANDIN_DIR, setting,
                          NULL});
        _exit(1);
    }
    close(orders[0]);
    close(echoes[1]);
    return puppet;
}

void puppet_tell(struct puppet *puppet, enum puppet_order order)
{
    char letter = (char)order;

    assert_int_equal(write(puppet->orders, &letter, 1), 1);
    assert_int_equal(read(puppet->echoes, &letter, 1), 1);
}

void puppet_finish(struct puppet *puppet)
{
    assert_int_equal(reap(puppet), 0);
}

void puppet_signal(struct puppet *puppet, int signal)
{
    siginfo_t info;

    assert_int_equal(kill(puppet->pid, signal), 0);
    assert_int_equal(waitid(P_PID, puppet->pid, &info, WEXITED | WSTOPPED | WNOWAIT), 0);
}

/* Room for a value of any of the maps. */
static uint64_t words[MAP_DEFAULT_THREADS];

uint64_t looked_up(uint32_t map, uint32_t key)
{
    int status = trace_access_lookup(stage.access, map, &key, words, &stage.error);

    if (status == -ENOENT)
        return ABSENT;
    assert_ok(status, &stage.error);
    return words[0];
}

uint64_t in_table(const struct map_table *table, uint32_t key)
{
    const uint64_t *value = map_table_find(table, &key);

    return value ? *value : ABSENT;
}

uint64_t in_snapshot(uint32_t map, uint32_t key, bool fresh)
{
    struct map_table table;

    assert_ok(trace_access_snapshot(stage.access, map, fresh, &stage.arena, &table, &stage.error),
              &stage.error);
    return in_table(&table, key);
}

int try_update(uint32_t map, uint32_t key, uint64_t value, uint64_t flags)
{
    memset(words, 0, sizeof words);
    words[0] = value;
    return trace_access_update(stage.access, map, &key, words, flags, &stage.error);
}

void update(uint32_t map, uint32_t key, uint64_t value)
{
    assert_ok(try_update(map, key, value, ACCESS_ANY), &stage.error);
}

int try_delete(uint32_t map, uint32_t key)
{
    return trace_access_delete(stage.access, map, &key, &stage.error);
}

struct trace_result stage_collect(void)
{
    struct trace_result result;

    assert_ok(trace_collect(stage.trace, &stage.arena, &result, &stage.error), &stage.error);
    return result;
}
