/* Buffers on the stand-in's GPUs, beside an application. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>

#include "buffer/device_rig.h"

TEST(a_placement_names_a_gpu)
{
    assert_true(wbee_device_is_available());
    assert_int_equal(wbee_device_count(), 2);
    for (int device = 0; device < 2; device++) {
        struct wbee_buffer *buffer = created(100001, -(device + 1));
        int found = -1;

        assert_int_equal(WBEE_ON_DEVICE(device), -(device + 1));
        assert_int_equal(wbee_buffer_memory_type(buffer), WBEE_MEMORY_DEVICE);
        assert_int_equal(wbee_buffer_device(buffer), device);
        assert_int_equal(wbee_pointer_classify(wbee_buffer_address(buffer), &found),
                         WBEE_MEMORY_DEVICE);
        assert_int_equal(found, device);
        assert_int_equal((uintptr_t)wbee_buffer_address(buffer) % (64 * KIB), 0);
        assert_done(fill(buffer, device));
        assert_true(holds(buffer, device));
        wbee_buffer_destroy(buffer);
    }
}

static void assert_only_host_policy_falls_back(int placement, int code, const char *cause)
{
    struct wbee_buffer *buffer;

    unsetenv("WARPBEE_GDR_FALLBACK");
    assert_refused(wbee_buffer_create(MIB, placement, 0, &buffer), code, cause);
    setenv("WARPBEE_GDR_FALLBACK", "fail", 1);
    assert_refused(wbee_buffer_create(MIB, placement, 0, &buffer), code, cause);
    setenv("WARPBEE_GDR_FALLBACK", "host", 1);
    assert_refused(wbee_buffer_create_device(MIB, -1 - placement, &buffer), code, cause);
    buffer = created(MIB, placement);
    assert_int_equal(wbee_buffer_device(buffer), -1);
    assert_non_null(strstr(wbee_buffer_fallback_reason(buffer), cause));
    wbee_buffer_destroy(buffer);
}

TEST(a_full_or_missing_gpu_is_an_error_unless_the_policy_is_host)
{
    setenv("STANDIN_MEMORY", "2000000", 1);
    struct wbee_buffer *first = created(MIB, -1);

    assert_only_host_policy_falls_back(-1, ENOMEM, "1048576 bytes are needed, and the GPU has");
    assert_only_host_policy_falls_back(-3, ENODEV, "no GPU 2: this process sees 2");
    assert_only_host_policy_falls_back(INT32_MIN, ENODEV, "no GPU 2147483647");
    wbee_buffer_destroy(first);
    first = created(MIB, -1);
    assert_int_equal(wbee_buffer_device(first), 0);
    wbee_buffer_destroy(first);
}

static void assert_wraps_as(uint8_t *memory, enum wbee_memory_type type, int device)
{
    struct wbee_buffer *buffer = wrapped(memory + 3, KIB - 3);
    uint8_t *expected = pattern(KIB - 3, type);

    assert_int_equal(wbee_pointer_classify(memory + KIB - 1, NULL), type);
    assert_int_equal(wbee_buffer_memory_type(buffer), type);
    assert_int_equal(wbee_buffer_device(buffer), device);
    assert_done(fill(buffer, type));
    wbee_buffer_destroy(buffer);
    assert_memory_equal(memory + 3, expected, KIB - 3);
    free(expected);
}

TEST(every_type_of_memory_is_classified_and_wrapped)
{
    uint8_t plain[KIB], *device = device_memory(KIB);
    struct wbee_buffer *buffer;
    CUdeviceptr managed;
    void *pinned;

    assert_cuda(cuMemAllocHost(&pinned, KIB));
    assert_cuda(cuMemAllocManaged(&managed, KIB, CU_MEM_ATTACH_GLOBAL));
    assert_wraps_as(plain, WBEE_MEMORY_HOST, -1);
    assert_wraps_as(pinned, WBEE_MEMORY_PINNED, -1);
    assert_wraps_as(device, WBEE_MEMORY_DEVICE, 0);
    assert_wraps_as((uint8_t *)managed, WBEE_MEMORY_MANAGED, 0);
    assert_refused(wbee_buffer_wrap(device + 24, KIB, &buffer), ERANGE, "ends after 1000 of");
    buffer = wrapped((void *)managed, KIB);
    assert_refused(wbee_buffer_get_id(buffer, &(struct wbee_buffer_id){0}), ENOTSUP, "managed");
    wbee_buffer_destroy(buffer);

    /* Turning the device path off must not make a GPU's address look like the host's. */
    setenv("WARPBEE_GDR_ENABLED", "0", 1);
    assert_int_equal(wbee_pointer_classify(device, NULL), WBEE_MEMORY_DEVICE);
    assert_refused(wbee_buffer_wrap(device, KIB, &buffer), ENODEV, "WARPBEE_GDR_ENABLED is 0");
    free_device_memory(device);
    free_device_memory((void *)managed);
    assert_cuda(cuMemFreeHost(pinned));
}

static void map_piece(CUdeviceptr address)
{
    CUmemAllocationProp properties = {.location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle handle;

    assert_cuda(cuMemCreate(&handle, MIB, &properties, 0));
    assert_cuda(cuMemMap(address, MIB, 0, handle, 0));
    assert_cuda(cuMemRelease(handle));
}

static void assert_not_shared(struct wbee_buffer *buffer)
{
    assert_refused(wbee_buffer_get_id(buffer, &(struct wbee_buffer_id){0}), ENOTSUP,
                   "expandable_segments");
}

TEST(virtual_and_pooled_memory_can_be_wrapped_but_not_shared)
{
    CUdeviceptr start, pooled;
    uint8_t byte;

    assert_cuda(cuMemAddressReserve(&start, 3 * MIB, 0, 0, 0));
    map_piece(start);
    map_piece(start + MIB);
    assert_cuda(cuMemAllocAsync(&pooled, KIB, NULL));
    struct wbee_buffer *both = wrapped((void *)(start + 5), MIB), *one = wrapped((void *)start, 9);
    struct wbee_buffer *in_pool = wrapped((void *)pooled, KIB), *none;

    assert_not_shared(both);
    assert_not_shared(one);
    assert_not_shared(in_pool);
    assert_refused(wbee_buffer_wrap((void *)start, 2 * MIB + 1, &none), ERANGE, "ends after");
    assert_cuda(cuMemUnmap(start + MIB, MIB));
    map_piece(start + MIB);
    assert_done(wbee_buffer_read(both, 0, &byte, 1));
    assert_refused(wbee_buffer_read(both, MIB - 1, &byte, 1), ESTALE, "was freed");
    wbee_buffer_destroy(both);
    wbee_buffer_destroy(one);
    wbee_buffer_destroy(in_pool);
    free_device_memory((void *)pooled);
    assert_cuda(cuMemUnmap(start, 2 * MIB));
    assert_cuda(cuMemAddressFree(start, 3 * MIB));
}

TEST(a_freed_and_reused_address_is_not_the_buffer)
{
    uint8_t *memory = device_memory(MIB);
    struct wbee_buffer *buffer = wrapped(memory, MIB);

    reuse_address(memory, MIB);
    memory[0] = 7;
    assert_refused(wbee_buffer_write(buffer, 0, "x", 1), ESTALE, "was freed");
    assert_refused(wbee_buffer_get_id(buffer, &(struct wbee_buffer_id){0}), ESTALE, "was freed");
    assert_int_equal(memory[0], 7);
    wbee_buffer_destroy(buffer);
    free_device_memory(memory);
}

TEST(after_a_reset_nobody_elses_memory_is_freed)
{
    struct wbee_buffer *old = created(MIB, -1);

    assert_cuda(cuDevicePrimaryCtxReset(0));
    struct wbee_buffer *fresh = created(MIB, -1);

    assert_ptr_equal(wbee_buffer_address(fresh), wbee_buffer_address(old));
    assert_refused(wbee_buffer_check(old), ESTALE, "reset");
    wbee_buffer_destroy(old);
    assert_done(fill(fresh, 1));
    wbee_buffer_destroy(fresh);
}

TEST(a_faulted_gpu_gives_the_drivers_error)
{
    struct wbee_buffer *buffer = created(KIB, -1), *none;

    standin_crash();
    assert_refused(fill(buffer, 1), EIO, "ILLEGAL_ADDRESS");
    assert_refused(wbee_buffer_create(KIB, -1, 0, &none), EIO, "ILLEGAL_ADDRESS");
    wbee_buffer_destroy(buffer);
    reset_gpu();
}

TEST(a_capture_survives)
{
    struct wbee_buffer *host = created(KIB, 0);
    CUstream stream;
    CUgraph graph;

    assert_cuda(cuStreamCreate(&stream, 0));
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    struct wbee_buffer *buffer = created(KIB, -1), *again = opened(id_of(buffer));

    assert_done(fill(buffer, 4));
    assert_true(holds(again, 4));
    wbee_buffer_destroy(again);
    wbee_buffer_destroy(wrapped(wbee_buffer_address(buffer), 1));
    wbee_region_release(acquired(host, USE(PINNED)));
    wbee_buffer_destroy_later(buffer);
    wbee_buffer_destroy_later(host);
    assert_cuda(cuStreamEndCapture(stream, &graph));
    assert_int_equal(standin_allocation_count(), 2);
    wbee_trim();
    assert_cuda(cuGraphDestroy(graph));
    assert_cuda(cuStreamDestroy(stream));
}

TEST(a_dmabuf_holds_the_pages_of_a_view)
{
    uint8_t *memory = device_memory(MIB), *small = device_memory(100), byte = 0;
    struct wbee_buffer *view = wrapped(memory + 70000, 9), *unaligned = wrapped(small, 100);
    size_t offset = 0;
    int file = wbee_buffer_export_dmabuf(view, &offset);

    memory[70000] = 42;
    assert_int_equal(offset, 70000 % getpagesize());
    assert_int_equal(pread(file, &byte, 1, lseek(file, 0, SEEK_CUR) + offset), 1);
    assert_int_equal(byte, 42);
    assert_int_equal(fcntl(file, F_GETFD), FD_CLOEXEC);
    close(file);
    assert_refused(wbee_buffer_export_dmabuf(unaligned, &offset), ENOTSUP, "whole pages");
    setenv("STANDIN_FAULT", "no-dmabuf", 1);
    assert_refused(wbee_buffer_export_dmabuf(view, &offset), ENOTSUP, "open kernel modules");
    wbee_buffer_destroy(view);
    wbee_buffer_destroy(unaligned);
    free_device_memory(memory);
    free_device_memory(small);
}

TEST(a_mapping_needs_gdrcopy)
{
    if (dlopen("libgdrapi.so.2", RTLD_LAZY))
        skip();
    struct wbee_buffer *buffer = created(KIB, -1);
    struct wbee_region *none;

    assert_refused(acquire(buffer, USE(MAPPED), &none), ENOTSUP, "libgdrapi.so.2 is not installed");
    wbee_buffer_destroy(buffer);
}

/* The stand-in aborts at any call after fork. */
static bool use_after_fork(void *inherited)
{
    struct wbee_buffer *buffer;
    bool refuses = fill(inherited, 1) == -EBADF && !wbee_device_count() &&
                   wbee_pointer_classify(&buffer, NULL) == WBEE_MEMORY_HOST;

    wbee_buffer_destroy(inherited);
    return refuses && !wbee_buffer_create(KIB, -1, 0, &buffer) &&
           strstr(wbee_buffer_fallback_reason(buffer), "after fork");
}

TEST(a_child_has_no_gpu)
{
    struct wbee_buffer *buffer = created(KIB, -1);

    assert_done(fill(buffer, 5));
    assert_in_child(use_after_fork, buffer);
    assert_true(holds(buffer, 5));
    wbee_buffer_destroy(buffer);
}

static void *churn(void *common)
{
    bool is_right = true;
    CUcontext current;

    for (int round = 0; is_right && round < 150; round++) {
        struct wbee_buffer *own = NULL, *again = NULL;
        struct wbee_region *pin = NULL;
        struct wbee_buffer_id id;

        is_right = !wbee_buffer_create(KIB, -(round % 3), 0, &own) && !fill(own, round) &&
                   !acquire(own, USE(PINNED), &pin) && holds(own, round) &&
                   !wbee_buffer_get_id(common, &id) && !wbee_buffer_open(&id, &again) &&
                   holds(again, 6);
        wbee_buffer_destroy(own);
        wbee_buffer_destroy_later(again);
        wbee_region_release(pin);
        wbee_trim();
    }
    return is_right && !cuCtxGetCurrent(&current) && !current ? common : NULL;
}

TEST(threads_without_a_context_share_buffers)
{
    uint8_t *memory = device_memory(KIB);
    struct wbee_buffer *common = wrapped(memory, KIB);
    pthread_t threads[4];
    void *result;

    assert_done(fill(common, 6));
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, common), 0);
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++) {
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    wbee_buffer_destroy(common);
    free_device_memory(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_placement_names_a_gpu),
        CASE(a_full_or_missing_gpu_is_an_error_unless_the_policy_is_host),
        CASE(every_type_of_memory_is_classified_and_wrapped),
        CASE(virtual_and_pooled_memory_can_be_wrapped_but_not_shared),
        CASE(a_freed_and_reused_address_is_not_the_buffer),
        CASE(after_a_reset_nobody_elses_memory_is_freed),
        CASE(a_faulted_gpu_gives_the_drivers_error),
        CASE(a_capture_survives),
        CASE(a_dmabuf_holds_the_pages_of_a_view),
        CASE(a_mapping_needs_gdrcopy),
        CASE(a_child_has_no_gpu),
        CASE(threads_without_a_context_share_buffers),
    };

    return start_driver() || cmocka_run_group_tests(tests, NULL, NULL);
}
