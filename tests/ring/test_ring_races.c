/* Probes fill rings while the host drains them, in orders that a seed decides. */
#include "support/test.h"

#include <stdio.h>

#include "exec/grid.h"
#include "ir/race.h"
#include "maps/ring_drain.h"
#include "ring/audit.h"
#include "ring/loaded.h"
#include "sass/emulated.h"

enum { MAX_WARPS = 64 };

static const char *const senders[] = {"fixed", "odd", "mixed", "reserved", "discarding"};
static struct probe_set tiny, small;

struct trial {
    const struct probe_set *set;
    const struct loaded_probe *probe;
    const struct map *ring;
    uint8_t *image;
    struct ring_drain *drain;
    struct audit *audit;
    uint64_t seed;
    uint32_t drain_period; /* in accesses; 0 for never */
    uint32_t refusal_period;
    uint32_t parameters[3]; /* events a thread, first thread, first sequence number */
    struct launch launch;
    struct race_runner runners[MAX_WARPS];
    uint64_t time;
};

static struct error error;

static void check(int64_t status)
{
    if (status < 0)
        fail_msg("%s", error.text);
}

static void open_trial(struct trial *trial, const struct probe_set *set, const char *sender)
{
    static const struct kernel_arg args[] = {{0, 4}, {4, 4}, {8, 4}};
    char name[MAP_NAME_BYTES];

    snprintf(name, sizeof name, "%s_ring", sender);
    *trial = (struct trial){set,
                            loaded_probe(set, sender),
                            loaded_map(set, name),
                            .image = calloc(1, map_set_image_bytes(&set->maps)),
                            .audit = calloc(1, sizeof *trial->audit),
                            .time = RING_TIME_MASK - 5000};
    trial->launch = (struct launch){{1, 1, 1},
                                    {1, 1, 1},
                                    .parameters = (uint8_t *)trial->parameters,
                                    .args = args,
                                    .arg_count = ARRAY_COUNT(args)};
    check(ring_drain_open_memory(trial->ring, trial->image + set->maps.total_bytes, &trial->drain,
                                 &error));
}

static bool take(void *context, const void *data, uint32_t size)
{
    struct trial *trial = context;

    if (trial->refusal_period && !random_below(&trial->seed, trial->refusal_period))
        return false;
    audit_event(trial->audit, data, size);
    return true;
}

/* Also runs the timer, which the interpreter leaves standing. */
static void drain_now_and_then(void *context)
{
    struct trial *trial = context;

    trial->time++;
    for (unsigned i = 0; i < MAX_WARPS; i++)
        trial->runners[i].warp.time = trial->time;
    if (trial->drain_period && !random_below(&trial->seed, trial->drain_period))
        check(ring_drain_records(trial->drain, take, trial, &error));
}

static void race(struct trial *trial, uint32_t blocks, uint32_t block, uint32_t events, bool one_sm)
{
    struct race_runner *runners = trial->runners;
    struct race race = {runners,
                        .maps = &trial->set->maps,
                        trial->image,
                        random_next(&trial->seed),
                        drain_now_and_then,
                        trial};

    trial->launch.grid[0] = blocks;
    trial->launch.block[0] = block;
    trial->parameters[0] = events;
    for (; race.count < grid_warp_count(&trial->launch); race.count++) {
        runners[race.count] =
            (struct race_runner){&trial->probe->program, grid_warp(&trial->launch, race.count)};
        runners[race.count].warp.time = trial->time;
        /* A thread may move between launches, as if it were preempted. */
        runners[race.count].warp.sm = one_sm ? 7 : random_below(&trial->seed, 132);
    }
    check(race_run(&race, &error));
    trial->parameters[2] += events;
}

static uint64_t check_sums(const struct trial *trial, const uint8_t *values)
{
    const struct map_set *maps = &trial->set->maps;
    const struct map_losses *losses =
        (const void *)(values + map_set_find_own(maps, ROLE_LOSSES)->layout.offset);
    const struct tally *tally =
        (const void *)(values + loaded_map(trial->set, "tally")->layout.offset);
    uint64_t dropped = losses[trial->ring - maps->maps].counts[LOSS_FULL];

    assert_int_equal(trial->audit->torn, 0);
    assert_int_equal(trial->audit->disordered, 0);
    assert_int_equal(dropped, tally->refused);
    assert_int_equal(trial->audit->received + dropped, tally->sent);
    assert_true(trial->audit->received);
    return dropped;
}

static void free_trial(struct trial *trial)
{
    ring_drain_close(trial->drain, true);
    free(trial->image);
    free(trial->audit);
}

/* Returns how many were dropped. */
static uint64_t finish_trial(struct trial *trial)
{
    trial->refusal_period = 0;
    check(ring_drain_records(trial->drain, take, trial, &error));
    assert_int_equal(ring_drain_backlog(trial->drain), 0);
    map_set_fold_copies(&trial->set->maps, trial->image, trial->image);

    uint64_t dropped = check_sums(trial, trial->image);
    free_trial(trial);
    return dropped;
}

static void every_event_is_whole_and_in_order_or_counted(void **state)
{
    unsigned overflowed = 0, trials = 20;
    (void)state;

    for (uint64_t seed = 0; seed < trials; seed++) {
        bool has_homes = seed % 2;
        struct trial trial;

        open_trial(&trial, has_homes ? &small : &tiny, senders[seed % ARRAY_COUNT(senders)]);
        assert_int_equal(ring_shape_of(trial.ring).home_count > 0, has_homes);
        trial.seed = seed;
        trial.drain_period = (has_homes ? 30 : 3) << seed / 5 * 3;
        trial.refusal_period = seed % 3 ? 0 : 300;
        for (unsigned i = 0; i < (has_homes ? 6 : 3); i++)
            race(&trial, 6, 1 + random_below(&trial.seed, 128), has_homes ? 8 : 2, seed % 4 == 1);
        overflowed += finish_trial(&trial) > 0;
    }
    assert_in_range(overflowed, 3, trials - 3);
}

/* Single lanes need the most room. The drains move the start to any place in a segment. */
static void one_sm_can_use_the_declared_capacity(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 4; i++) {
        const struct probe_set *set = i % 2 ? &small : &tiny;
        uint32_t block = i < 2 ? 1 : 32, events = 16;
        struct trial trial;

        open_trial(&trial, set, "fixed");
        for (unsigned lap = 0; lap < 2; lap++) {
            for (uint32_t left = trial.ring->max_entries / (8 + 16); left;) {
                uint32_t threads = left < block ? 1 : block, each = min_u64(events, left / threads);
                uint32_t blocks = min_u64(8, left / threads / each);

                race(&trial, blocks, threads, each, true);
                left -= blocks * threads * each;
            }
            check(ring_drain_records(trial.drain, take, &trial, &error));
        }
        assert_int_equal(finish_trial(&trial), 0);
    }
}

/* The races keep stores in order, so they would not miss it. */
static void a_fence_comes_between_a_record_and_its_commit(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(senders); i++) {
        const struct ir_program *program = &loaded_probe(&small, senders[i])->program;
        enum ir_op last = IR_MOV, before_last_adds = IR_MOV;

        for (uint32_t at = 0; at < program->insn_count; at++) {
            const struct ir_insn *insn = &program->insns[at];

            if (insn->op == IR_FENCE || (insn->op == IR_STORE && insn->space == IR_RINGS))
                last = insn->op;
            if (insn->op == IR_ATOMIC && insn->space == IR_RINGS)
                before_last_adds = last;
        }
        assert_int_equal(before_last_adds, IR_FENCE);
    }
}

static void take_from_exec(void *context, const struct map *ring, const void *data, uint32_t size)
{
    struct trial *trial = context;

    assert_ptr_equal(ring, trial->ring);
    audit_event(trial->audit, data, size);
}

static void machine_code_sends_and_drops_exactly(void **state)
{
    (void)state;
    for (unsigned i = 0; i < 2 * ARRAY_COUNT(senders); i++) {
        struct emulated emulated = {.register_budget = i % 2 ? 32 : 24, .at_exit = i % 2};
        struct exec_runner runner = emulated_runner(&emulated);
        struct trial trial;

        open_trial(&trial, i % 2 ? &small : &tiny, senders[i / 2]);
        trial.launch.grid[0] = i % 2 ? 9 : 2;
        trial.launch.block[0] = 90;
        trial.parameters[0] = i % 2 ? 32 : 8;

        struct exec_job job = {&trial.probe->probe, &trial.probe->program, &trial.set->maps,
                               trial.launch, .events = {take_from_exec, &trial}};
        check(runner.run(runner.context, &job, trial.image, &error));
        assert_true(check_sums(&trial, trial.image) > 0);
        free_trial(&trial);
    }
}

static int load(void **state)
{
    (void)state;
    check(loaded_from_file(&tiny, BUILD_DIR "/gpu/events_tiny.bpf.o", &error));
    check(loaded_from_file(&small, BUILD_DIR "/gpu/events_small.bpf.o", &error));
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_is_whole_and_in_order_or_counted),
        cmocka_unit_test(one_sm_can_use_the_declared_capacity),
        cmocka_unit_test(a_fence_comes_between_a_record_and_its_commit),
        cmocka_unit_test(machine_code_sends_and_drops_exactly),
    };
    int failed = cmocka_run_group_tests(tests, load, NULL);

    probe_set_free(&tiny);
    probe_set_free(&small);
    return failed;
}
