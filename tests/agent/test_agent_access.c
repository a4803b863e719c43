/* Reading and writing the maps of running processes. */
#include <sys/wait.h>
#include <unistd.h>

#include "agent/stage.h"
#include "driver/clock.h"
#include "trace/store.h"

static const uint32_t counters[] = {COUNTED, PINNED, BY_THREAD, TALLIES};

static uint64_t per_launch(uint32_t map)
{
    return map == BY_THREAD ? 1 : LAUNCH_THREADS;
}

static struct puppet *launched_once(void)
{
    struct puppet *puppet = puppet_start(NULL);

    puppet_tell(puppet, ORDER_LAUNCH);
    return puppet;
}

/* The counters behave as one number each, whatever the contexts and processes do. */
TEST(a_written_value_counts_once)
{
    enum { PUPPETS = 2, ROUNDS = 80 };
    struct puppet *puppets[PUPPETS] = {launched_once(), puppet_start(NULL)};
    uint64_t seed = 4, model[TOTALS], received = 0, step = 0;

    for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
        model[counters[i]] = per_launch(counters[i]);
    for (int round = 0; round < ROUNDS; round++) {
        struct puppet **puppet = &puppets[random_below(&seed, PUPPETS)];
        uint32_t map = counters[random_below(&seed, ARRAY_COUNT(counters))];
        uint64_t choice = random_below(&seed, 20);

        if (choice < 7) {
            puppet_tell(*puppet, ORDER_LAUNCH);
            for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
                model[counters[i]] += per_launch(counters[i]);
            received += step * LAUNCH_THREADS;
        } else if (choice < 13) {
            update(map, 0, model[map] = random_next(&seed) >> 1);
        } else if (choice < 15) {
            update(STEPS, 0, step = random_below(&seed, 1000));
        } else if (choice < 19) {
            puppet_tell(*puppet, choice < 17 ? ORDER_END_CONTEXT : ORDER_EXEC);
        } else {
            puppet_finish(*puppet);
            *puppet = puppet_start(NULL);
        }
        for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
            assert_int_equal(looked_up(counters[i], 0), model[counters[i]]);
        assert_int_equal(in_snapshot(map, 0, true), model[map]);
        assert_int_equal(looked_up(TOTALS, 0), received);
    }
    for (size_t i = 0; i < PUPPETS; i++)
        puppet_finish(puppets[i]);

    struct trace_result result = stage_collect();
    assert_true(result.complete);
    for (size_t i = 0; i < ARRAY_COUNT(counters); i++)
        assert_int_equal(in_table(&result.tables[counters[i]], 0), model[counters[i]]);
}

TEST(later_contexts_see_what_was_written_before)
{
    update(GIFTS, 0, 3);
    update(JOBS, 0, 1);
    update(JOBS, 1, 1);
    assert_int_equal(trace_access_last_path(stage.access), PATH_HOST_MEMORY);
    struct puppet *puppet = launched_once();

    assert_int_equal(looked_up(TOTALS, 0), 3 * LAUNCH_THREADS);
    assert_int_equal(trace_access_last_path(stage.access), PATH_DRIVER_COPY);
    assert_int_equal(looked_up(JOBS, 0), ABSENT);
    puppet_tell(puppet, ORDER_END_CONTEXT);
    assert_ok(try_delete(GIFTS, 0), &stage.error);
    puppet_tell(puppet, ORDER_LAUNCH);
    puppet_finish(puppet);

    struct trace_result result = stage_collect();
    assert_int_equal(in_table(&result.tables[TOTALS], 0), 3 * LAUNCH_THREADS);
    assert_int_equal(result.tables[GIFTS].count, 0);
    assert_int_equal(result.tables[JOBS].count, 1);
}

TEST(room_that_an_ended_process_made_is_there)
{
    for (uint32_t key = 0; key < 4; key++)
        update(JOBS, key, 1);
    puppet_finish(launched_once());
    update(JOBS, 4, 1);
    assert_int_equal(try_update(JOBS, 5, 1, ACCESS_ANY), -E2BIG);
}

static void check_linux_errors(void)
{
    for (uint32_t map = COUNTED; map <= PINNED; map++) {
        assert_int_equal(looked_up(map, 4), ABSENT);
        assert_int_equal(try_update(map, 4, 1, ACCESS_ANY), -E2BIG);
        assert_int_equal(try_update(map, 1, 1, ACCESS_NOEXIST), -EEXIST);
        assert_int_equal(try_update(map, 1, 1, 3), -EINVAL);
        assert_int_equal(try_delete(map, 1), -EINVAL);
        assert_int_equal(looked_up(map, 1), 0);
    }
    assert_int_equal(try_update(GIFTS, 1, 1, ACCESS_EXIST), -ENOENT);
    assert_int_equal(try_delete(GIFTS, 1), -ENOENT);
    for (uint32_t key = 1; key <= 4; key++)
        assert_ok(try_update(GIFTS, key, key, ACCESS_NOEXIST), &stage.error);
    assert_int_equal(try_update(GIFTS, 1, 1, ACCESS_NOEXIST), -EEXIST);
    assert_int_equal(try_update(GIFTS, 5, 1, ACCESS_ANY), -E2BIG);
    assert_contains(stage.error.text, "'gifts' is full");
    assert_int_equal(looked_up(GIFTS, 5), ABSENT);
    assert_ok(try_update(GIFTS, 4, 9, ACCESS_EXIST), &stage.error);

    uint32_t keys[] = {1, 2, 3, 2, 4}, count = ARRAY_COUNT(keys);
    assert_int_equal(trace_access_delete_batch(stage.access, GIFTS, keys, &count, NULL), -ENOENT);
    assert_int_equal(count, 3);
    assert_int_equal(looked_up(GIFTS, 4), 9);
    assert_ok(try_delete(GIFTS, 4), &stage.error);
    assert_int_equal(try_delete(MAX_MAPS, 0), -EBADF);
}

TEST(errors_are_linux_s_with_any_number_of_contexts)
{
    for (int contexts = 0; contexts < 3; contexts++) {
        check_linux_errors();
        launched_once();
    }
}

TEST(part_of_a_value_is_written_alone)
{
    uint64_t job = 2;

    update(STEPS, 0, 1);
    update(JOBS, 2, 1);
    struct puppet *puppet = launched_once();

    assert_ok(trace_access_update_part(stage.access, TOTALS, 0, 8, &job, 8, &stage.error),
              &stage.error);
    assert_int_equal(trace_access_update_part(stage.access, TOTALS, 0, 9, &job, 8, NULL), -EINVAL);
    puppet_tell(puppet, ORDER_LAUNCH);
    assert_int_equal(looked_up(TOTALS, 0), 2 * LAUNCH_THREADS);
    assert_int_equal(looked_up(JOBS, 2), ABSENT);
}

TEST(keys_that_probes_delete_leave_room)
{
    struct puppet *puppet = launched_once();
    uint64_t rounds = 2 * (uint64_t)store_entries(trace_client_of(stage.trace), JOBS).capacity;

    update(JOBS, UINT32_MAX, 7);
    for (uint64_t job = 1; job <= rounds; job++) {
        update(JOBS, job, job);
        assert_ok(trace_access_update_part(stage.access, TOTALS, 0, 8, &job, 8, NULL),
                  &stage.error);
        assert_int_equal(looked_up(JOBS, job), job);
        puppet_tell(puppet, ORDER_LAUNCH);
    }
    puppet_finish(puppet);
    assert_int_equal(stage_collect().tables[JOBS].count, 1);
    assert_int_equal(looked_up(JOBS, UINT32_MAX), 7);
}

TEST(nodes_that_the_host_deletes_are_used_again)
{
    const struct map *gifts = &trace_client_of(stage.trace)->plan.maps->maps[GIFTS];

    launched_once();
    for (uint32_t key = 0; key < 2 * gifts->layout.value_count; key++) {
        update(GIFTS, key, 1);
        assert_ok(try_delete(GIFTS, key), &stage.error);
    }
    assert_int_equal(in_snapshot(GIFTS, 0, true), ABSENT);
}

static uint64_t walk_and_delete(bool deletes, bool restarts)
{
    uint32_t key, *from = NULL;
    uint64_t seen = 0;

    while (!trace_access_next_key(stage.access, TALLIES, from, &key, NULL)) {
        assert_false(seen >> key & 1);
        seen |= UINT64_C(1) << key;
        if (deletes)
            assert_ok(try_delete(TALLIES, key), &stage.error);
        from = restarts ? NULL : &key;
    }
    return seen;
}

TEST(walks_and_batches_meet_every_key_once)
{
    enum { KEYS = 9, BATCH = 4 };
    uint32_t keys[KEYS], count, position = 0, total = 0;
    uint64_t values[KEYS];
    int status;

    launched_once();
    for (int way = 0; way < 3; way++) {
        for (uint32_t i = 0; i < KEYS; i++)
            values[i] = 100 + (keys[i] = i);
        assert_ok(trace_access_update_batch(stage.access, TALLIES, keys, values, &(uint32_t){KEYS},
                                            ACCESS_ANY, &stage.error),
                  &stage.error);
        assert_int_equal(walk_and_delete(way < 2, way == 0), (1 << KEYS) - 1);
    }
    do {
        count = BATCH;
        status =
            trace_access_lookup_batch(stage.access, TALLIES, &position, keys, values, &count, NULL);
        for (uint32_t i = 0; i < count; i++, total++)
            assert_int_equal(values[i], 100 + keys[i]);
    } while (!status);
    assert_true(status == -ENOENT && total == KEYS);

    position = 0;
    count = KEYS;
    assert_int_equal(
        trace_access_lookup_batch(stage.access, PINNED, &position, keys, values, &count, NULL),
        -ENOENT);
    assert_true(count == 4 && keys[3] == 3 && values[0] == LAUNCH_THREADS && !values[1]);
}

TEST(snapshots_come_unasked)
{
    launched_once();
    uint64_t start = clock_now_ns();

    while (in_snapshot(COUNTED, 0, false) != LAUNCH_THREADS && clock_ms_since(start) < 20000)
        usleep(10000);
    assert_int_equal(in_snapshot(COUNTED, 0, false), LAUNCH_THREADS);
    assert_int_equal(trace_access_last_path(stage.access), PATH_SNAPSHOT);
    update(COUNTED, 0, 5);
    assert_int_equal(in_snapshot(COUNTED, 0, false), 5);
}

static void write_and_read(uint64_t value)
{
    update(COUNTED, 0, value);
    assert_int_equal(in_snapshot(COUNTED, 0, true), value);
    assert_int_equal(looked_up(TALLIES, 0), LAUNCH_THREADS);
}

TEST(a_capture_is_left_alone)
{
    struct puppet *puppet = launched_once();

    puppet_tell(puppet, ORDER_FORK);
    puppet_tell(puppet, ORDER_BEGIN_CAPTURE);
    update(GIFTS, 1, 2);
    assert_ok(try_delete(GIFTS, 1), &stage.error);
    write_and_read(1);
    puppet_tell(puppet, ORDER_END_CAPTURE);
}

TEST(a_kernel_that_never_ends_holds_nobody_up)
{
    puppet_tell(launched_once(), ORDER_HANG);
    write_and_read(1);
}

/* More clients than mailboxes, each with a key of its own, while contexts come and go. */
TEST(clients_work_side_by_side)
{
    enum { CLIENTS = SHARED_MAILBOXES + 2, ROUNDS = 20, LAUNCHES = 4 };
    struct puppet *puppet = launched_once();
    pid_t clients[CLIENTS];
    int status;

    for (uint32_t key = 1; key <= CLIENTS; key++) {
        bool right = true;

        if ((clients[key - 1] = fork()))
            continue;
        for (uint64_t value = 1, seen; right && value <= ROUNDS; value++)
            right = !trace_access_update(stage.access, TALLIES, &key, &value, 0, NULL) &&
                    !trace_access_lookup(stage.access, TALLIES, &key, &seen, NULL) && seen == value;
        _exit(!right);
    }
    for (int i = 1; i < LAUNCHES; i++) {
        puppet_tell(puppet, ORDER_END_CONTEXT);
        puppet_tell(puppet, ORDER_LAUNCH);
    }
    for (size_t i = 0; i < CLIENTS; i++)
        assert_true(waitpid(clients[i], &status, 0) > 0 && !status);
    assert_int_equal(looked_up(TALLIES, 0), LAUNCHES * LAUNCH_THREADS);
    assert_int_equal(looked_up(TALLIES, CLIENTS), ROUNDS);
}

TEST(a_trace_is_found_by_any_of_its_processes)
{
    struct puppet *puppet = launched_once();
    struct running_trace *traces;
    struct trace_access *other;
    size_t count, ours = 0;

    assert_ok(trace_list_running(&stage.arena, &traces, &count, &stage.error), &stage.error);
    for (size_t i = 0; i < count; i++)
        ours += traces[i].pid == getpid();
    assert_int_equal(ours, 1);
    for (int i = 0; i < 2; i++) {
        assert_ok(trace_access_open_pid(i ? puppet->pid : getpid(), &other, &stage.error),
                  &stage.error);
        assert_string_equal(trace_access_client(other)->locator.token,
                            trace_client_of(stage.trace)->locator.token);
        trace_access_close(other);
    }
    assert_fails(trace_access_open_pid(getppid(), &other, &stage.error), &stage.error,
                 "not in a running trace");
    trace_free(stage.trace);
    stage.trace = NULL;
    assert_int_equal(looked_up(COUNTED, 0), LAUNCH_THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_written_value_counts_once),
        STAGED(later_contexts_see_what_was_written_before),
        STAGED(room_that_an_ended_process_made_is_there),
        STAGED(errors_are_linux_s_with_any_number_of_contexts),
        STAGED(part_of_a_value_is_written_alone),
        STAGED(keys_that_probes_delete_leave_room),
        STAGED(nodes_that_the_host_deletes_are_used_again),
        STAGED(walks_and_batches_meet_every_key_once),
        STAGED(snapshots_come_unasked),
        STAGED(a_capture_is_left_alone),
        STAGED(a_kernel_that_never_ends_holds_nobody_up),
        STAGED(clients_work_side_by_side),
        STAGED(a_trace_is_found_by_any_of_its_processes),
    };

    return cmocka_run_group_tests(tests, stage_compile, stage_free);
}
