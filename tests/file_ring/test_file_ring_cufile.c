/* File rings and a stand-in for cuFile. A process starts cuFile once, so an argument may name the
 * cause that is expected when STANDIN_CUFILE keeps it from starting. */
#include "buffer/device_rig.h"
#include "file_ring/cufile.h"
#include "file_ring/ring_rig.h"
#include "file_ring/standin_cufile.h"

enum { SIZE = 100001 };

static const char *obstacle;

/* Reads and writes a device buffer, and checks the bytes. */
static struct wbee_file_ring_info round_trip(enum wbee_cufile_use use, uint32_t flags)
{
    struct wbee_file_ring *ring =
        RING(.chunk_bytes = 16 * KIB, .engine = WBEE_FILE_ENGINE_THREADS, .cufile = use);
    struct wbee_buffer *buffer = created(SIZE, WBEE_ON_DEVICE(0));
    int source = new_file(SIZE, 1), target = new_file(0, 0);

    assert_done(wbee_file_ring_prepare_read(ring, buffer, 3, source, 7, SIZE - 7, flags, 0));
    assert_moved(run_one(ring), SIZE - 7);
    assert_done(wbee_file_ring_prepare_write(ring, buffer, 3, target, 7, SIZE - 7, flags, 0));
    assert_moved(run_one(ring), SIZE - 7);
    uint8_t *expected = pattern(SIZE, 1);
    assert_buffer_is(buffer, 3, expected + 7, SIZE - 7);
    assert_file_is(target, memset(expected, 0, 7), SIZE);
    free(expected);

    assert_int_equal(ftruncate(source, 40000), 0);
    read_all(ring, buffer, source, flags, 0);
    assert_failed(run_one(ring), ENODATA, 40000, "no byte");
    assert_int_equal(standin_cufile_handles(), 0);
    struct wbee_file_ring_info info = ring_info(ring);
    close(source);
    close(target);
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
    return info;
}

static void assert_passed_over(const char *cause)
{
    struct wbee_file_ring_info info = round_trip(WBEE_CUFILE_IF_POSSIBLE, WBEE_FILE_DIRECT);

    assert_int_equal(info.paths,
                     WBEE_FILE_PATH_THREADS | WBEE_FILE_PATH_STAGED | WBEE_FILE_PATH_DIRECT);
    assert_non_null(strstr(info.cufile_note, cause));
}

TEST(it_serves_direct_requests_alone)
{
    round_trip(WBEE_CUFILE_IF_POSSIBLE, 0);
    round_trip(WBEE_CUFILE_NEVER, WBEE_FILE_DIRECT);
    assert_int_equal(standin_cufile_transfers(), 0);
    assert_true(round_trip(WBEE_CUFILE_IF_POSSIBLE, WBEE_FILE_DIRECT).paths &
                WBEE_FILE_PATH_CUFILE);

    struct wbee_file_ring_info info = round_trip(WBEE_CUFILE_IF_FASTER, WBEE_FILE_DIRECT);
    bool has_module = !access(CUFILE_MODULE_FOLDER, F_OK);
    assert_int_equal(!!(info.paths & WBEE_FILE_PATH_CUFILE), has_module);
    assert_int_equal(!strstr(info.cufile_note, "nvidia-fs"), has_module);
}

TEST(staging_takes_over_when_it_fails)
{
    setenv("STANDIN_CUFILE", "refuse", 1);
    assert_passed_over("refuses the file: error 5008");
    setenv("STANDIN_CUFILE", "fail", 1);
    assert_passed_over("failed: error 5030");
    unsetenv("STANDIN_CUFILE");
}

/* How many of the last 10 of 60 pieces it takes, if staging needs this long for each. */
static int pieces_won(uint64_t staged_ns)
{
    struct cufile_choice choice = {.lock = PTHREAD_MUTEX_INITIALIZER};
    int file = new_file(4096, 1), won = 0;
    struct ring_file own = {.direct = reopen(file, O_RDONLY | O_DIRECT)};
    struct request request = {.buffer = created(4096, WBEE_ON_DEVICE(0)), .file = &own};

    for (int i = 0; i < 60; i++) {
        struct piece piece = {.request = &request, .size = 4096, .is_direct = true};

        cufile_try(&choice, &piece);
        if (!piece.moved)
            cufile_time_staged(&choice, &piece, staged_ns);
        won += i >= 50 && piece.moved;
    }
    assert_int_equal(!won, strstr(choice.note.text, "slower") != NULL);
    cufile_forget(&own);
    close(own.direct);
    close(file);
    wbee_buffer_destroy(request.buffer);
    return won;
}

TEST(the_faster_path_wins)
{
    assert_int_equal(pieces_won(1), 0);
    assert_int_equal(pieces_won(UINT64_C(1) << 50), 10);
}

TEST(it_is_not_used_without_a_native_path)
{
    assert_passed_over(obstacle);
    assert_int_equal(standin_cufile_transfers(), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest working[] = {CASE(it_serves_direct_requests_alone),
                                         CASE(staging_takes_over_when_it_fails),
                                         CASE(the_faster_path_wins)};
    const struct CMUnitTest hindered[] = {CASE(it_is_not_used_without_a_native_path)};
    int file = new_file(0, 0);

    if (!has_direct_io(file)) {
        puts("skipped: the build folder's file system has no O_DIRECT");
        return TEST_SKIPPED;
    }
    if (start_driver())
        return 1;
    obstacle = argv[1];
    return argc > 1 ? cmocka_run_group_tests(hindered, NULL, NULL)
                    : cmocka_run_group_tests(working, NULL, NULL);
}
