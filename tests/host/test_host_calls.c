/* Names of calls, and what probes see of those that the stand-in driver lacks. */
#include <string.h>

#include "base/util.h"
#include "host/call.h"
#include "support/test.h"

#define AT(name) (UINT64_C(1) << CALL_##name)
#define WORD(pointer) ((uintptr_t)(pointer))

enum { DEVICE = 0x7000000, HOST = 0x1000, CAPTURING_STREAM = 0x500, STREAM = 0x600 };

static cu_result get_memory_type(void *out, unsigned attribute, cu_address address)
{
    (void)attribute;
    *(unsigned *)out = CUDA_MEMORY_DEVICE;
    return address >= DEVICE ? CUDA_OK : CUDA_INVALID_VALUE;
}

static cu_result is_capturing(cu_stream stream, unsigned *status)
{
    assert_true(WORD(stream) > 1);
    *status = WORD(stream) == CAPTURING_STREAM;
    return CUDA_OK;
}

static cu_result get_parameter(cu_function function, size_t index, size_t *offset, size_t *size)
{
    (void)function;
    *offset = 4 * index;
    *size = 4;
    return index < 3 ? CUDA_OK : CUDA_INVALID_VALUE;
}

static const struct driver driver = {.pointer_get_attribute = get_memory_type,
                                     .stream_is_capturing = is_capturing,
                                     .function_get_parameter = get_parameter};

static uint64_t served_at(enum probe_kind kind, const char *name)
{
    struct host_call call;
    uint32_t number;

    if (host_call_find(kind, name, &number, NULL))
        return 0;
    assert_true(host_call_describe(number, &call));
    return call.driver_calls;
}

static void names_are_found_in_every_spelling(void **state)
{
    static const char *const launches[] = {
        "cudaLaunchKernel",
        "cudaLaunchKernel_ptsz",
        "_ZL25__cudaLaunchKernel_helperP9CUkern_st4dim3S1_PPvmP11CUstream_st",
        "cudaLaunchKernel<char>",
        "cudaLaunchKernel@libcudart.so.13",
        "_Z16cudaLaunchKernelIcE9cudaErrorPKT_4dim3S4_PPvmP11CUstream_st",
        "_ZL16cudaLaunchKernelIcE9cudaErrorPKT_4dim3S4_PPvmP11CUstream_st"};

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(launches); i++)
        assert_int_equal(served_at(PROBE_UPROBE, launches[i]),
                         AT(cuLaunchKernel) | AT(cuLaunchKernelEx));
    assert_int_equal(served_at(PROBE_URETPROBE, "cuMemcpyHtoD_v2_ptds"), AT(cuMemcpyHtoD));
    assert_int_equal(served_at(PROBE_HOST, "sync"),
                     AT(cuCtxSynchronize) | AT(cuStreamSynchronize) | AT(cuEventSynchronize));
}

static void other_names_are_refused_with_advice(void **state)
{
    static const char *const names[] = {"malloc",       "",          "_Z",  "_Z99cudaFree",
                                        "_Z-8cudaFree", "cudaFreeX", "_v2", "launch"};
    struct host_call call;
    struct error error;
    uint32_t number;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        assert_int_equal(host_call_find(PROBE_UPROBE, names[i], &number, &error), -ENOTSUP);
        assert_non_null(strstr(error.text, "such as cudaLaunchKernel"));
    }
    assert_int_equal(host_call_find(PROBE_HOST, "cudaFree", &number, &error), -ENOTSUP);
    assert_false(host_call_describe(1000, &call));
}

static void expect(struct cuda_call call, size_t index, struct host_context expected)
{
    struct host_event event;

    assert_in_range(index, 0, call_event_count(&call) - 1);
    call_describe(&driver, &call, index, &event);
    assert_memory_equal(&event.context, &expected, sizeof expected);
}

static void copies_of_every_shape_are_described(void **state)
{
    struct cu_layers layers = {
        .from = {1, 2, 3, .memory_type = CUDA_MEMORY_UNIFIED, .device = DEVICE, .pitch = 100, 10},
        .to = {.memory_type = CUDA_MEMORY_ARRAY},
        5,
        6,
        7};
    cu_address to[] = {DEVICE, HOST}, from[] = {HOST, DEVICE};
    size_t sizes[] = {11, 22};
    struct host_context second = {.stream = STREAM, 22, HOST, DEVICE, .kind = COPY_DEVICE_TO_HOST};

    (void)state;
    expect((struct cuda_call){CALL_cuMemcpy3DAsync, .args = {WORD(&layers), CAPTURING_STREAM}}, 0,
           (struct host_context){.stream = CAPTURING_STREAM,
                                 210,
                                 .source = DEVICE + 3201,
                                 .kind = COPY_DEVICE_TO_DEVICE,
                                 .captured = 1});
    expect((struct cuda_call){CALL_cuMemcpyPeer, VARIANT_PER_THREAD, .args = {1, 2, 3, 4, 5}}, 0,
           (struct host_context){.stream = 2, 5, 1, 3, .kind = COPY_DEVICE_TO_DEVICE});
    expect((struct cuda_call){CALL_cuMemcpyBatchAsync,
                              .args = {WORD(to), WORD(from), WORD(sizes), 2, [7] = STREAM}},
           1, second);
    expect((struct cuda_call){CALL_cuMemcpyBatchAsync, VARIANT_FIRST_BATCH,
                              .args = {WORD(to), WORD(from), WORD(sizes), 2, [8] = STREAM}},
           1, second);
}

static void allocations_are_described_by_their_results(void **state)
{
    cu_address address = DEVICE;
    size_t pitch = 512;

    (void)state;
    expect((struct cuda_call){CALL_cuMemAllocPitch, .args = {WORD(&address), WORD(&pitch), 100, 3}},
           0, (struct host_context){.bytes = 1536, DEVICE});
    expect((struct cuda_call){CALL_cuMemAllocManaged, .args = {WORD(&address), 9}}, 0,
           (struct host_context){.bytes = 9, DEVICE, .kind = ALLOC_MANAGED});
    assert_true(call_is_seen_after(CALL_cuMemMap) && !call_is_seen_after(CALL_cuMemUnmap));
}

/* The driver answers these with an error, so the probes must not crash on them first. */
static void null_arguments_are_not_followed(void **state)
{
    (void)state;
    for (enum driver_call name = 0; name < DRIVER_CALLS; name++) {
        struct cuda_call call = {name, .args = {0, 1, 1, 1}};
        struct host_event event;

        for (size_t i = 0; i < call_event_count(&call); i++) {
            call_describe(&driver, &call, i, &event);
            assert_null(event.kernel);
        }
    }
}

static void kernel_arguments_come_from_a_packed_buffer_too(void **state)
{
    uint32_t packed[] = {7, 8};
    size_t bytes = sizeof packed, size;
    void *extra[] = {(void *)1, packed, (void *)2, &bytes, NULL};
    struct host_event event = {.kernel = &event, .extra = extra};

    (void)state;
    assert_ptr_equal(call_kernel_argument(&driver, &event, 1, &size), &packed[1]);
    assert_int_equal(size, 4);
    for (uint32_t index = 2; index < 4; index++) {
        assert_null(call_kernel_argument(&driver, &event, index, &size));
        assert_int_equal(size, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_found_in_every_spelling),
        cmocka_unit_test(other_names_are_refused_with_advice),
        cmocka_unit_test(copies_of_every_shape_are_described),
        cmocka_unit_test(allocations_are_described_by_their_results),
        cmocka_unit_test(null_arguments_are_not_followed),
        cmocka_unit_test(kernel_arguments_come_from_a_packed_buffer_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
