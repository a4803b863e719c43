/* Managed memory, and variables. */
#include "race_memory/steps.h"

enum { PAGE = 4096, PAGES = 4, SIZE = PAGES * PAGE - 8 };

static const CUmemLocation gpu = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
static const CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST, 77};

#define REFUSED(call) EXPECT((call) == CUDA_ERROR_INVALID_VALUE)

static CUdeviceptr managed_new(void)
{
    CUdeviceptr start;

    CHECK(cuMemAllocManaged(&start, SIZE, CU_MEM_ATTACH_GLOBAL));
    return start;
}

static void expect_managed(CUdeviceptr start, size_t size)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER,   CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    uint64_t wanted[] = {CU_MEMORYTYPE_DEVICE, 1, start + 1, start + 1, start, size};
    uint64_t many[ARRAY_COUNT(names)] = {0};
    void *places[ARRAY_COUNT(names)];
    CUdeviceptr base;
    size_t bytes;
    unsigned flags;

    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        uint64_t single = 0;

        CHECK(cuPointerGetAttribute(&single, names[i], start + 1));
        EXPECT(single == wanted[i]);
        places[i] = &many[i];
    }
    CHECK(cuPointerGetAttributes(ARRAY_COUNT(names), names, places, start + 1));
    EXPECT(!memcmp(many, wanted, sizeof many));
    CHECK(cuMemGetAddressRange_v2(&base, &bytes, start + 1));
    EXPECT(base == start && bytes == size);
    REFUSED(cuMemHostGetFlags(&flags, (void *)start));
    CHECK(cuMemPrefetchAsync_v2(start, size, gpu, 0, left));
    REFUSED(cuMemPrefetchAsync_v2(start, size + 1, gpu, 0, left));
    REFUSED(cuMemPrefetchAsync_v2(start, size, gpu, 1, left));
    CHECK(cuMemAdvise_v2(start, size, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    CHECK(cuStreamAttachMemAsync(left, start, 0, CU_MEM_ATTACH_SINGLE));
    REFUSED(cuStreamAttachMemAsync(left, start, 0, 0));
}

/* This also passes without warpbee. */
SCENARIO(queries)
{
    CUdeviceptr start = managed_new(), none;

    expect_managed(start, SIZE);
    REFUSED(cuMemAllocManaged(&none, 0, CU_MEM_ATTACH_GLOBAL));
    REFUSED(cuMemAllocManaged(&none, 8, CU_MEM_ATTACH_SINGLE));
    REFUSED(cuMemFreeHost((void *)start));
    CHECK(cuStreamSynchronize(left));
    CHECK(cuMemFree_v2(start));
    REFUSED(cuMemPrefetchAsync_v2(start, 8, gpu, 0, left));
}

static int ask(CUmem_range_attribute attribute, CUdeviceptr start, size_t size)
{
    int answer;

    CHECK(cuMemRangeGetAttribute(&answer, sizeof answer, attribute, start, size));
    return answer;
}

SCENARIO(advice)
{
    CUdeviceptr start = managed_new();
    int devices[3], type;

    EXPECT(!*(int *)start);
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, start, SIZE) == CU_DEVICE_INVALID);
    CHECK(cuMemAdvise_v2(start + PAGE - 1, 2, CU_MEM_ADVISE_SET_READ_MOSTLY, gpu));
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, start, (size_t)2 * PAGE) == 1);
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, start, (size_t)2 * PAGE + 1) == 0);

    CHECK(cuMemAdvise_v2(start, SIZE, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, host));
    CHECK(cuMemAdvise(start, PAGE, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, start, SIZE) == CU_DEVICE_CPU);
    CHECK(cuMemAdvise_v2(start, 1, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, host));
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, start, SIZE) == CU_DEVICE_INVALID);
    EXPECT(cuMemAdvise(start, 1, CU_MEM_ADVISE_SET_ACCESSED_BY, 9) == CUDA_ERROR_INVALID_DEVICE);

    CHECK(cuMemAdvise_v2(start, SIZE, CU_MEM_ADVISE_SET_ACCESSED_BY, gpu));
    CHECK(cuMemAdvise_v2(start, SIZE, CU_MEM_ADVISE_SET_ACCESSED_BY, host));
    CHECK(cuMemPrefetchAsync(start, SIZE, 0, NULL));
    CHECK(cuMemRangeGetAttributes(
        (void *[]){devices, &type}, (size_t[]){sizeof devices, sizeof type},
        (CUmem_range_attribute[]){CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY,
                                  CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE},
        2, start, SIZE));
    EXPECT(devices[0] == 0 && devices[1] == CU_DEVICE_CPU && devices[2] == CU_DEVICE_INVALID);
    EXPECT(type == CU_MEM_LOCATION_TYPE_DEVICE);
    REFUSED(cuMemRangeGetAttribute(devices, 8, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, start, 1));

    CUdeviceptr starts[] = {start, start + PAGE, start + (size_t)2 * PAGE};
    size_t sizes[] = {1, 1, 1};
    CUmemLocation locations[] = {host, gpu};

    CHECK(cuMemPrefetchBatchAsync(starts, sizes, 3, locations, (size_t[]){0, 2}, 2, 0, left));
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, start, PAGE + 1) == CU_DEVICE_CPU);
    EXPECT(ask(CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, starts[2], 1) == 0);
    REFUSED(cuMemPrefetchBatchAsync(starts, sizes, 3, locations, (size_t[]){0, 3}, 2, 0, left));
}

SCENARIO(discard)
{
    CUdeviceptr start = managed_new();

    FILL(start, 8, left);                                                /* discard */
    CHECK(cuMemDiscardBatchAsync(&start, &(size_t){PAGE}, 1, 0, right)); /* discard */
}

/* Only the prefetch, in the legacy stream, orders the two blocking streams. */
SCENARIO(prefetch_orders)
{
    CUdeviceptr start = managed_new();
    CUstream first, second;
    CUcontext current;

    CHECK(cuStreamCreate(&first, 0));
    CHECK(cuStreamCreate(&second, 0));
    FILL(start, 1, first);
    CHECK(cuCtxPopCurrent_v2(&current));
    EXPECT(cuMemPrefetchAsync_v2(start, SIZE, gpu, 0, NULL) == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuCtxPushCurrent_v2(current));
    CHECK(cuMemPrefetchAsync_v2(start, SIZE, gpu, 0, NULL));
    CHECK(cuMemsetD8Async(start, 2, 1, second));
    CHECK(cuStreamSynchronize(second));
    CHECK(cuStreamSynchronize(first));
    EXPECT(*(char *)start == 2);
}

/* With pinned memory this copy would be complete at its return. */
SCENARIO(copy_out)
{
    CUdeviceptr start = managed_new();

    CHECK(cuMemcpy(start, device_new(), 8)); /* copied */
    FILL(start, 8, right);                   /* copied */
}

SCENARIO(read_early)
{
    CUfunction store = function_of(module_from("kernels.cubin"), "store");
    CUdeviceptr start = managed_new();

    run(store, left, start, 7);
    if (is_given(arguments, "fixed"))
        CHECK(cuStreamSynchronize(left));
    EXPECT(*(volatile int *)start == 7 || !is_given(arguments, "fixed"));
}

SCENARIO(device_variable)
{
    CUlibrary library = library_from("kernels.cubin");
    CUdeviceptr start;

    run(kernel_of(library, "count"), left, 0, 1);
    if (is_given(arguments, "fixed"))
        CHECK(cuStreamSynchronize(left));
    CHECK(cuLibraryGetGlobal(&start, NULL, library, "counter"));
    FILL(start, 4, right);
}

/* The host never names it, and its module is gone at once. */
SCENARIO(hidden_variable)
{
    CUmodule module = module_from("kernels.cubin");

    run(function_of(module, "hide"), left, 0, 2);
    run(function_of(module, "reveal"), right, device_new(), is_given(arguments, "fixed") ? 3 : 2);
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(module));
}

static volatile int *find_total(CUlibrary library)
{
    CUdeviceptr start, again;
    CUmodule module;
    size_t size;

    CHECK(cuLibraryGetManaged(&start, NULL, library, "total"));
    CHECK(cuLibraryGetModule(&module, library));
    CHECK(cuModuleGetGlobal_v2(&again, &size, module, "total"));
    EXPECT(again == start && size == sizeof(int));
    EXPECT(cuLibraryGetManaged(&again, NULL, library, "counter") == CUDA_ERROR_NOT_FOUND);
    return (volatile int *)start;
}

SCENARIO(managed_variable)
{
    CUlibrary library =
        library_from(is_given(arguments, "separate") ? "kernels_separate.cubin" : "kernels.cubin");
    volatile int *total = find_total(library);
    CUdeviceptr neighbour;

    CHECK(cuLibraryGetManaged(&neighbour, NULL, library, "neighbour"));
    expect_managed((uintptr_t)total, sizeof *total);
    EXPECT(*total == 5);
    *total = 10;
    run(kernel_of(library, "add"), left, 0, 3);
    *(volatile int *)neighbour = 1;
    if (is_given(arguments, "early"))
        (void)*total;
    CHECK(cuStreamSynchronize(left));
    EXPECT(*total == 13);
    CHECK(cuLibraryUnload(library));
}

/* As the CUDA runtime does, it loads before there is a context. The library outlives each. */
SCENARIO(reset)
{
    CUdeviceptr total;

    CHECK(cuCtxSetCurrent(NULL));
    CUlibrary library = library_from("kernels.cubin");

    CHECK(cuLibraryGetManaged(&total, NULL, library, "total"));
    for (int round = 0; round < 3; round++) {
        int seen;

        CHECK(cuDevicePrimaryCtxReset_v2(0));
        gpu_open(0);
        CHECK(cuMemcpyHtoD_v2(total, &round, sizeof round));
        run(kernel_of(library, "add"), NULL, 0, 3);
        CHECK(cuMemcpyDtoH_v2(&seen, total, sizeof seen));
        EXPECT(seen == round + 3 && *(int *)total == seen);
        module_from("kernels.cubin");
        *(int *)managed_new() = 1;
    }
}

/* The agent has lost count of the retains, so it expects this release to end the context. */
SCENARIO(survive)
{
    CUcontext context;

    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuDevicePrimaryCtxReset_v2(0));
    gpu_open(0);
    open_streams();
    CUdeviceptr start = managed_new();

    CHECK(cuDevicePrimaryCtxRelease_v2(0));
    FILL(start, 4, left);         /* survived */
    (void)*(volatile int *)start; /* survived */
}

SCENARIO(reload)
{
    for (int round = 0; round < 4; round++) {
        CUmodule module = module_from("kernels.cubin");
        CUstream stream = round % 2 ? left : right;
        CUdeviceptr total;

        CHECK(cuModuleGetGlobal_v2(&total, NULL, module, "total"));
        run(function_of(module, "add"), stream, 0, round);
        run(function_of(module, "count"), stream, 0, round);
        CHECK(cuStreamSynchronize(stream));
        EXPECT(*(int *)total == 5 + round);
        CHECK(cuModuleUnload(module));
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        LISTED(queries),         LISTED(advice),          LISTED(discard),
        LISTED(prefetch_orders), LISTED(copy_out),        LISTED(read_early),
        LISTED(device_variable), LISTED(hidden_variable), LISTED(managed_variable),
        LISTED(reset),           LISTED(survive),         LISTED(reload),
    };

    gpu_open(0);
    open_streams();
    EXPECT(argc > 1 && !scenario_main(scenarios, ARRAY_COUNT(scenarios), argv));
    CHECK(cuCtxSynchronize());
    return 0;
}
