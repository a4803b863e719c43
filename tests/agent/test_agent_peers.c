/* Access to the maps when a process on either side stops, dies or scribbles. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/stage.h"
#include "trace/mailbox.h"

/* Its first launch is in the snapshot. */
static struct puppet *published_once(void)
{
    struct puppet *puppet = puppet_start(NULL);

    puppet_tell(puppet, ORDER_LAUNCH);
    in_snapshot(COUNTED, 0, true);
    return puppet;
}

static int try_lookup(uint32_t map, uint32_t key)
{
    uint64_t value;

    return trace_access_lookup(stage.access, map, &key, &value, &stage.error);
}

TEST(a_dead_process_leaves_its_last_snapshot)
{
    puppet_signal(published_once(), SIGKILL);
    assert_int_equal(looked_up(COUNTED, 0), LAUNCH_THREADS);
    update(COUNTED, 0, 5);
    puppet_finish(published_once());
    assert_int_equal(looked_up(COUNTED, 0), 5 + LAUNCH_THREADS);
    assert_false(stage_collect().complete);
}

TEST(a_faulted_context_leaves_its_last_snapshot)
{
    puppet_tell(published_once(), ORDER_FAULT);
    assert_int_equal(looked_up(COUNTED, 0), LAUNCH_THREADS);
    assert_int_equal(trace_access_last_path(stage.access), PATH_SNAPSHOT);
    update(COUNTED, 0, 5);
    assert_int_equal(looked_up(COUNTED, 0), 5);
    assert_false(stage_collect().complete);
}

TEST(a_stopped_process_is_an_error_until_it_goes_on)
{
    struct puppet *puppet = published_once();

    puppet_signal(puppet, SIGSTOP);
    assert_int_equal(try_lookup(COUNTED, 0), -ETIMEDOUT);
    assert_contains(stage.error.text, "is stopped");
    assert_int_equal(try_update(COUNTED, 0, 5, ACCESS_ANY), -ETIMEDOUT);
    assert_int_equal(in_snapshot(COUNTED, 0, false), LAUNCH_THREADS);
    kill(puppet->pid, SIGCONT);
    puppet_tell(puppet, ORDER_LAUNCH);
    assert_int_equal(looked_up(COUNTED, 0), 2 * LAUNCH_THREADS);
}

TEST(a_write_that_reaches_some_contexts_counts_once)
{
    published_once();
    struct puppet *second = published_once();

    puppet_signal(second, SIGSTOP);
    assert_int_equal(try_update(COUNTED, 0, 5, ACCESS_ANY), -ETIMEDOUT);
    assert_contains(stage.error.text, "may not see the write");
    kill(second->pid, SIGCONT);
    puppet_tell(second, ORDER_LAUNCH);
    assert_int_equal(looked_up(COUNTED, 0), 5 + LAUNCH_THREADS);
}

TEST(a_stopped_writer_holds_up_only_writers)
{
    const struct trace_client *client = trace_access_client(stage.access);
    pid_t writer = fork();

    assert_true(writer >= 0);
    if (!writer) {
        store_lock(client, 0, NULL);
        store_begin_write(client);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(writer, NULL, WUNTRACED);
    struct puppet *puppet = published_once();
    int status = try_update(COUNTED, 0, 5, ACCESS_ANY);
    struct error error = stage.error;
    uint64_t seen = looked_up(COUNTED, 0);

    kill(writer, SIGKILL);
    assert_int_equal(status, -EBUSY);
    assert_contains(error.text, "is stopped");
    assert_int_equal(seen, LAUNCH_THREADS);
    update(COUNTED, 0, 5);
    waitpid(writer, NULL, 0);
    puppet_finish(puppet);
    assert_int_equal(looked_up(COUNTED, 0), 5);
}

static _Noreturn void work_until_killed(void)
{
    for (;;) {
        try_update(COUNTED, 1, 1, ACCESS_ANY);
        try_lookup(COUNTED, 0);
    }
}

/* More clients die than there are mailboxes, wherever they happen to be. */
TEST(killed_clients_block_nobody)
{
    struct puppet *puppet = published_once();
    uint64_t seed = 1, launches = 1;

    for (int round = 0; round < 5 * SHARED_MAILBOXES; round++) {
        if (round % 4 == 0) {
            puppet_tell(puppet, ORDER_LAUNCH);
            puppet_tell(puppet, round % 8 ? ORDER_END_CONTEXT : ORDER_FORK);
            launches++;
        }
        pid_t client = fork();

        assert_true(client >= 0);
        if (!client)
            work_until_killed();
        usleep(random_below(&seed, 2000));
        kill(client, SIGKILL);
        waitpid(client, NULL, 0);
    }
    update(COUNTED, 1, 9);
    assert_int_equal(looked_up(COUNTED, 1), 9);
    assert_int_equal(looked_up(COUNTED, 0), launches * LAUNCH_THREADS);
}

/* The context takes the value and the store does not, which cancels what the context counted. */
TEST(a_writer_that_dies_midway_is_reported)
{
    struct puppet *puppet = published_once();
    const struct shared_slot *slot = trace_client_of(stage.trace)->shared->slots;

    puppet_signal(puppet, SIGSTOP);
    struct puppet writer = {.pid = fork()};

    assert_true(writer.pid >= 0);
    while (!writer.pid)
        try_update(COUNTED, 0, 5, ACCESS_ANY);
    do {
        kill(writer.pid, SIGCONT);
        usleep(1000);
        puppet_signal(&writer, SIGSTOP);
    } while (!mail_waits(slot));
    kill(writer.pid, SIGKILL);
    waitpid(writer.pid, NULL, 0);
    kill(puppet->pid, SIGCONT);
    puppet_finish(puppet);
    for (int writes = 0; writes < 2; writes++) {
        struct trace_result result = stage_collect();

        assert_true(!result.complete && result.note_count == 1);
        assert_contains(result.notes[0], "while it wrote");
        update(COUNTED, 1, 1);
    }
}

TEST(a_last_snapshot_that_fails_is_reported)
{
    struct puppet *puppet = puppet_start("STANDIN_FAULT=no-rows");

    puppet_tell(puppet, ORDER_LAUNCH);
    puppet_finish(puppet);

    struct trace_result result = stage_collect();
    assert_true(!result.complete && result.note_count);
    assert_contains(result.notes[0], "last counts of map 'counted'");
    assert_int_equal(in_table(&result.tables[BY_THREAD], 0), 1);
}

TEST(damaged_requests_are_refused)
{
    static const struct mail_request requests[] = {
        {MAIL_OPERATIONS, COUNTED, .end = 8},   {MAIL_UPDATE, COUNTED, 1, .end = 9},
        {MAIL_UPDATE, COUNTED, 1, 8, .end = 4}, {MAIL_UPDATE, PINNED, 1, .end = 8},
        {MAIL_UPDATE, GIFTS, 1, .end = 4},      {MAIL_LOOKUP, COUNTED, UINT32_MAX, .end = 8},
    };
    static struct used_slots slots;
    const struct trace_client *client = trace_access_client(stage.access);
    struct puppet *puppet = published_once();
    struct letter letter;

    assert_ok(store_list_slots(client, &slots, &stage.error), &stage.error);
    for (size_t i = 0; i < ARRAY_COUNT(requests); i++) {
        assert_fails(mail_ask(client, slots.items, &requests[i], NULL, NULL, &letter, &stage.error),
                     &stage.error, "damaged");
        mail_close(&letter);
    }
    puppet_finish(puppet);
    assert_int_equal(looked_up(COUNTED, 0), LAUNCH_THREADS);
}

TEST(maps_too_large_for_the_gpu_leave_the_program_alone)
{
    struct puppet *puppet = puppet_start("STANDIN_MEMORY=20000");

    puppet_tell(puppet, ORDER_LAUNCH);
    update(COUNTED, 0, 5);
    puppet_finish(puppet);

    struct trace_result result = stage_collect();
    assert_true(result.kernel_count == 1 && !result.kernels[0].probed);
    assert_contains(result.kernels[0].reason, "the maps cannot be allocated");
    assert_contains(result.kernels[0].reason, "free");
    assert_int_equal(in_table(&result.tables[COUNTED], 0), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_dead_process_leaves_its_last_snapshot),
        STAGED(a_faulted_context_leaves_its_last_snapshot),
        STAGED(a_stopped_process_is_an_error_until_it_goes_on),
        STAGED(a_write_that_reaches_some_contexts_counts_once),
        STAGED(a_stopped_writer_holds_up_only_writers),
        STAGED(killed_clients_block_nobody),
        STAGED(a_writer_that_dies_midway_is_reported),
        STAGED(a_last_snapshot_that_fails_is_reported),
        STAGED(damaged_requests_are_refused),
        STAGED(maps_too_large_for_the_gpu_leave_the_program_alone),
    };

    return cmocka_run_group_tests(tests, stage_compile, stage_free);
}
