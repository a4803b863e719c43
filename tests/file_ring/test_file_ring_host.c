/* File rings in a process that has no driver. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "buffer/peer.h"
#include "file_ring/scenarios.h"

static int create(struct wbee_file_ring_options options)
{
    struct wbee_file_ring *ring;

    options.size = sizeof options;
    return wbee_file_ring_create(&options, &ring);
}

#define CREATE(...) create((struct wbee_file_ring_options){__VA_ARGS__})

TEST(options_stay_within_the_staging_limit)
{
    assert_refused(CREATE(.threads = 65), EINVAL, "64 threads at most");
    assert_refused(CREATE(.entries = UINT32_MAX), EINVAL, "entries at most");
    assert_refused(CREATE(.chunk_bytes = 1000), EINVAL, "multiple of 4096");
    assert_refused(CREATE(.threads = 17, .chunk_bytes = 4 * MIB), EINVAL, "256 MiB");
    assert_refused(CREATE(.chunk_bytes = 65 * MIB), EINVAL, "256 MiB");
    assert_refused(CREATE(.engine = 3), EINVAL, "engine");
    assert_refused(CREATE(.cufile = 3), EINVAL, "cuFile");

    struct wbee_file_ring *rings[] = {RING(.threads = 37), RING(.chunk_bytes = 32 * MIB), NULL};
    assert_done(wbee_file_ring_create(NULL, &rings[2]));
    for (size_t i = 0; i < ARRAY_COUNT(rings); i++) {
        struct wbee_file_ring_info info = ring_info(rings[i]);

        assert_in_range((uint64_t)4 * info.threads * info.chunk_bytes, 64 * MIB, 256 * MIB);
        assert_int_equal(info.engine, WBEE_FILE_ENGINE_DEFAULT);
        assert_int_equal(info.staging_bytes, 0);
        wbee_file_ring_destroy(rings[i]);
    }
}

TEST(misuse_is_refused_at_once)
{
    struct wbee_file_ring *ring = RING(.entries = 2);
    struct wbee_buffer *buffer = created(9, WBEE_ON_ANY_NODE);
    struct wbee_file_completion done[2];
    int file = new_file(9, 1);

    assert_refused(wbee_file_ring_prepare_read(ring, NULL, 0, file, 0, 1, 0, 0), EINVAL, "NULL");
    assert_refused(wbee_file_ring_prepare_write(ring, buffer, 0, file, 0, 1, 6, 0), EINVAL, "0x6");
    assert_refused(wbee_file_ring_submit(NULL), EINVAL, "NULL");
    assert_refused(wbee_file_ring_wait(ring, done, 1, 2, 0), EINVAL, "capacity");
    assert_refused(wbee_file_ring_submit_ordered(ring, -1, ring, 0), EINVAL, "ordinal");
    assert_refused(wbee_file_ring_submit_ordered(ring, -1, NULL, 2), EINVAL, "order");
    read_all(ring, buffer, file, 0, 0);
    assert_done(wbee_file_ring_prepare_read(ring, buffer, 9, file, 0, 0, 0, 1));
    assert_refused(wbee_file_ring_prepare_read(ring, buffer, 0, file, 0, 1, 0, 0), EAGAIN, "all 2");
    assert_int_equal(wbee_file_ring_wait(ring, done, 2, 2, -1), 0);

    setenv("WARPBEE_GDR_ENABLED", "0", 1);
    assert_refused(wbee_file_ring_submit_ordered(ring, 0, NULL, WBEE_FILE_IN_STREAM), ENODEV, "");
    assert_int_equal(wbee_file_ring_submit_ordered(ring, -1, NULL, WBEE_FILE_IN_STREAM), 2);
    assert_true(holds(buffer, 1));
    assert_int_equal(wbee_file_ring_wait(ring, done, 2, 0, 0), 2);
    read_all(ring, buffer, file, 0, 0);
    assert_moved(run_one(ring), 9);
    close(file);
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
}

TEST(completions_name_their_path)
{
    struct wbee_buffer *buffer = created(64 * KIB, WBEE_ON_ANY_NODE);
    int file = new_file(64 * KIB, 1);
    uint32_t direct = has_direct_io(file) ? WBEE_FILE_PATH_DIRECT : 0;

    for (uint32_t engine = WBEE_FILE_ENGINE_DEFAULT; engine <= WBEE_FILE_ENGINE_URING; engine++) {
        struct wbee_file_ring *ring = RING(.engine = engine);

        read_all(ring, buffer, file, 0, 0);
        uint32_t cached_paths = run_one(ring).paths;
        read_all(ring, buffer, file, WBEE_FILE_DIRECT, 0);
        uint32_t direct_paths = run_one(ring).paths;
        struct wbee_file_ring_info info = ring_info(ring);
        uint32_t path = info.engine == WBEE_FILE_ENGINE_URING || (!info.engine && direct)
                            ? WBEE_FILE_PATH_URING
                            : WBEE_FILE_PATH_THREADS;

        assert_int_equal(info.engine == engine, !info.engine_note[0]);
        assert_int_equal(cached_paths, engine ? path : WBEE_FILE_PATH_THREADS);
        assert_int_equal(direct_paths, path | direct);
        assert_int_equal(ring_info(ring).staging_bytes, 0);
        assert_done(
            wbee_file_ring_prepare_read(ring, buffer, 1, file, 0, 8192, WBEE_FILE_DIRECT, 0));
        assert_int_equal(run_one(ring).paths, path | direct | (direct ? WBEE_FILE_PATH_STAGED : 0));
        wbee_file_ring_destroy(ring);
    }
    close(file);
    wbee_buffer_destroy(buffer);
}

/* As a container does. */
static bool refuse_system_call(uint32_t number)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
}

static bool reads_without(void *argument)
{
    uint32_t number = *(uint32_t *)argument;

    if (!refuse_system_call(number))
        return false;
    struct wbee_file_ring *ring = RING(.engine = WBEE_FILE_ENGINE_URING, .chunk_bytes = 4 * KIB);
    struct wbee_buffer *buffer = created(MIB, WBEE_ON_ANY_NODE);

    read_all(ring, buffer, new_file(MIB, 1), 0, 0);
    uint32_t paths = run_one(ring).paths;
    struct wbee_file_ring_info info = ring_info(ring);
    return paths == WBEE_FILE_PATH_THREADS && holds(buffer, 1) &&
           (number != SYS_io_uring_setup ||
            (info.engine == WBEE_FILE_ENGINE_THREADS && strstr(info.engine_note, "not permitted")));
}

TEST(threads_take_over_where_io_uring_is_refused)
{
    assert_in_child(reads_without, &(uint32_t){SYS_io_uring_setup});
    assert_in_child(reads_without, &(uint32_t){SYS_io_uring_enter});
}

TEST(requests_share_descriptors_and_survive_their_lack)
{
    struct wbee_file_ring *ring = RING(0);
    struct wbee_buffer *buffer = created(52, WBEE_ON_ANY_NODE);
    int file = new_file(9, 1), other = dup(file), open_before = count_descriptors();
    struct wbee_file_completion done[52];
    struct rlimit limit;

    for (int i = 0; i < 50; i++) {
        assert_done(wbee_file_ring_prepare_read(ring, buffer, i, file, 0, 1, 0, i));
        assert_int_equal(wbee_file_ring_submit(ring), 1);
    }
    assert_int_equal(count_descriptors(), open_before + 1);
    assert_done(wbee_file_ring_prepare_read(ring, buffer, 50, other, 0, 1, 0, 50));
    assert_done(wbee_file_ring_prepare_read(ring, buffer, 51, file, 0, 1, 0, 51));
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, limit.rlim_max});
    int count = wbee_file_ring_submit(ring);
    setrlimit(RLIMIT_NOFILE, &limit);
    assert_int_equal(count, 2);
    collect(ring, done, 52);
    assert_failed(done[50], EMFILE, 0, "Too many");
    assert_moved(done[51], 1);
    assert_int_equal(count_descriptors(), open_before);
    close(file);
    close(other);
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
}

static bool is_refused_in_child(void *ring)
{
    bool is_refused = wbee_file_ring_submit(ring) == -EBADF &&
                      wbee_file_ring_wait(ring, NULL, 0, 0, -1) == -EBADF;

    wbee_file_ring_destroy(ring);
    return is_refused;
}

TEST(a_ring_stays_its_process_s)
{
    struct wbee_file_ring *ring = RING(0);
    struct wbee_buffer *buffer = created(MIB, WBEE_ON_ANY_NODE);
    int file = new_file(MIB, 1);

    read_all(ring, buffer, file, 0, 0);
    assert_in_child(is_refused_in_child, ring);
    assert_moved(run_one(ring), MIB);
    close(file);
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin_test, require_no_leak)

int main(int argc, char **argv __attribute__((unused)))
{
    const struct CMUnitTest scenarios[] = {SCENARIOS(CASE)};
    const struct CMUnitTest tests[] = {
        CASE(options_stay_within_the_staging_limit),
        CASE(misuse_is_refused_at_once),
        CASE(completions_name_their_path),
        CASE(threads_take_over_where_io_uring_is_refused),
        CASE(requests_share_descriptors_and_survive_their_lack),
        CASE(a_ring_stays_its_process_s),
    };

    if (argc > 1)
        return peer_serve();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    setting = (struct setting){WBEE_ON_ANY_NODE, WBEE_FILE_ENGINE_THREADS, wbee_file_ring_submit};
    failures += cmocka_run_group_tests_name("threads", scenarios, NULL, NULL);
    setting.engine = WBEE_FILE_ENGINE_URING;
    return failures + cmocka_run_group_tests_name("io_uring", scenarios, NULL, NULL);
}
