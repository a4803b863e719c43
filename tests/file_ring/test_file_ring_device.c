/* File rings and the stand-in's device memory. */
#include "buffer/device_rig.h"
#include "buffer/peer.h"
#include "file_ring/scenarios.h"

enum { SIZE = 100001 };

TEST(one_submit_serves_every_kind_of_memory)
{
    struct wbee_file_ring *ring = RING(.threads = 2, .chunk_bytes = 32 * KIB);
    int file = new_file(SIZE, 1);
    CUdeviceptr managed;
    void *pinned;

    assert_cuda(cuMemAllocManaged(&managed, SIZE, CU_MEM_ATTACH_GLOBAL));
    assert_cuda(cuMemAllocHost(&pinned, SIZE));
    struct wbee_buffer *buffers[] = {
        wrapped(pinned, SIZE), created(SIZE, WBEE_ON_DEVICE(0)), created(SIZE, WBEE_ON_ANY_NODE),
        created(SIZE, WBEE_ON_DEVICE(1)), wrapped((void *)managed, SIZE)};
    struct wbee_file_completion done[ARRAY_COUNT(buffers)];

    for (size_t i = 0; i < ARRAY_COUNT(buffers); i++)
        read_all(ring, buffers[i], file, 0, i);
    assert_int_equal(wbee_file_ring_submit(ring), ARRAY_COUNT(buffers));
    collect(ring, done, ARRAY_COUNT(buffers));
    for (size_t i = 0; i < ARRAY_COUNT(buffers); i++) {
        assert_moved(done[i], SIZE);
        assert_int_equal(!!(done[i].paths & WBEE_FILE_PATH_STAGED),
                         wbee_buffer_device(buffers[i]) >= 0);
        assert_true(holds(buffers[i], 1));
        wbee_buffer_destroy(buffers[i]);
    }
    close(file);
    wbee_file_ring_destroy(ring);
    assert_cuda(cuMemFree(managed) || cuMemFreeHost(pinned));
}

TEST(a_driver_without_memory_fails_only_what_needs_it)
{
    struct wbee_file_ring *ring = RING(.chunk_bytes = 32 * KIB);
    struct wbee_buffer *device = created(SIZE, WBEE_ON_DEVICE(0));
    struct wbee_buffer *host = created(SIZE, WBEE_ON_ANY_NODE);
    struct wbee_file_completion done[3];
    int file = new_file(SIZE, 1);

    setenv("STANDIN_FAULT", "no-memory", 1);
    read_all(ring, device, file, 0, 0);
    write_all(ring, device, file, 0, 1);
    read_all(ring, host, file, 0, 2);
    assert_refused(wbee_file_ring_submit_ordered(ring, 0, NULL, WBEE_FILE_IN_STREAM), ENOMEM, "");
    assert_int_equal(wbee_file_ring_submit(ring), 3);
    collect(ring, done, 3);
    assert_failed(done[0], ENOMEM, 0, "");
    assert_failed(done[1], ENOMEM, 0, "");
    assert_moved(done[2], SIZE);
    assert_true(holds(host, 1));

    unsetenv("STANDIN_FAULT");
    read_all(ring, device, file, 0, 0);
    assert_moved(run_one(ring), SIZE);
    assert_true(holds(device, 1));
    close(file);
    wbee_buffer_destroy(device);
    wbee_buffer_destroy(host);
    wbee_file_ring_destroy(ring);
}

TEST(a_reused_address_is_not_written)
{
    struct wbee_file_ring *ring = RING(.chunk_bytes = 32 * KIB);
    uint8_t *memory = device_memory(MIB);
    struct wbee_buffer *old = wrapped(memory, MIB);
    int file = new_file(MIB, 1);

    read_all(ring, old, file, 0, 0);
    reuse_address(memory, MIB);
    struct wbee_buffer *new = wrapped(memory, MIB);
    assert_done(fill(new, 2));
    assert_failed(run_one(ring), ESTALE, 0, "was freed");
    assert_true(holds(new, 2));
    close(file);
    wbee_buffer_destroy(old);
    wbee_buffer_destroy(new);
    wbee_file_ring_destroy(ring);
    free_device_memory(memory);
}

int main(int argc, char **argv __attribute__((unused)))
{
    const struct CMUnitTest scenarios[] = {SCENARIOS(CASE)};
    const struct CMUnitTest tests[] = {
        CASE(one_submit_serves_every_kind_of_memory),
        CASE(a_driver_without_memory_fails_only_what_needs_it),
        CASE(a_reused_address_is_not_written),
    };

    if (start_driver() || argc > 1)
        return peer_serve();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    setting = (struct setting){WBEE_ON_DEVICE(0), WBEE_FILE_ENGINE_THREADS, wbee_file_ring_submit};
    failures += cmocka_run_group_tests_name("threads", scenarios, NULL, NULL);
    setting.engine = WBEE_FILE_ENGINE_URING;
    return failures + cmocka_run_group_tests_name("io_uring", scenarios, NULL, NULL);
}
