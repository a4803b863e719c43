/* What test_host_probes.py traces. It prints the addresses that the probes should see. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "agent/gpu.h"

CUresult cuLaunchKernel_ptsz(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                             unsigned, CUstream, void **, void **);

enum { THREADS = 8, ROUNDS = 2000, PAGE = 4096 };

static CUstream stream_new(void)
{
    CUstream stream;

    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static CUgraphExec capture(CUfunction function, CUstream stream, CUdeviceptr cells)
{
    CUgraphExec runnable;
    CUgraph graph;

    CHECK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(function, stream, cells);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    return runnable;
}

static void launches(char **arguments)
{
    gpu_open(0);
    CUfunction one = function_of(module_from("sm90.cubin"), "add_one");
    CUkernel two = kernel_of(library_from("both.fatbin"), "add_two");
    CUdeviceptr cells = cells_new();
    CUstream stream = stream_new();
    void *parameters[] = {&cells};
    CUlaunchConfig config = {SHAPE, .hStream = stream};
    CUDA_KERNEL_NODE_PARAMS node = {.func = one, SHAPE, parameters};
    CUgraphNode added;
    CUgraph graph;

    (void)arguments;
    printf("{\"cells\": %llu, \"stream\": %zu}\n", cells, (size_t)stream);
    launch(one, NULL, cells);
    CHECK(cuLaunchKernelEx(&config, (CUfunction)two, parameters, NULL));
    CHECK(cuLaunchKernel_ptsz(one, SHAPE, NULL, parameters, NULL));
    CHECK(cuLaunchCooperativeKernel(one, SHAPE, stream, parameters));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphLaunch(capture(one, stream, cells), stream));
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode_v2(&added, graph, NULL, 0, &node));
    cells_expect(cells, 6);
}

/* Without cuDeviceGet, and by all three ways of finding the driver. */
static void memory(char **arguments)
{
    __typeof__(cuMemcpyHtoD_v2) *by_name =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyHtoD_v2");
    __typeof__(cuMemcpyDtoH_v2) *by_driver;
    char text[64] = "there and back", back[64];
    CUdeviceptr device, ordered;
    CUcontext context;
    CUevent event;
    void *pinned;

    (void)arguments;
    CHECK(cuInit(0));
    CHECK(cuCtxCreate_v4(&context, NULL, 0, 0));
    CHECK(cuMemAlloc_v2(&device, 256));
    CHECK(cuGetProcAddress_v2("cuMemcpyDtoH", (void **)&by_driver, 13000, 0, NULL));
    CUstream stream = stream_new();
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = text,
                          .srcPitch = 16,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = device,
                          .dstPitch = 64,
                          .WidthInBytes = 16,
                          .Height = 3};

    EXPECT(cuMemAlloc_v2(&ordered, 1ull << 40) == CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuMemHostAlloc(&pinned, 128, 0));
    CHECK(cuMemAllocAsync(&ordered, 512, stream));
    printf("{\"device\": %llu, \"ordered\": %llu, \"pinned\": %zu, \"text\": %zu, \"back\": %zu, "
           "\"stream\": %zu}\n",
           device, ordered, (size_t)pinned, (size_t)text, (size_t)back, (size_t)stream);
    CHECK(by_name(device, text, sizeof text));
    CHECK(cuMemcpy(ordered, device, 32));
    CHECK(by_driver(back, ordered, 32));
    EXPECT(!strcmp(back, text));
    CHECK(cuMemcpyAsync((CUdeviceptr)pinned, device, 8, stream));
    CHECK(cuMemcpy2DAsync_v2(&rows, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, stream));
    CHECK(cuEventSynchronize(event));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemFreeAsync(ordered, stream));
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFree_v2(device));
}

/* The text ends just before a page that cannot be read. */
static void edge(char **arguments)
{
    char *page = mmap(NULL, 2ul * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CUdeviceptr device;

    (void)arguments;
    EXPECT(page != MAP_FAILED && !mprotect(page + PAGE, PAGE, PROT_NONE));
    memcpy(page + PAGE - sizeof "edge", "edge", sizeof "edge");
    gpu_open(0);
    CHECK(cuMemAlloc_v2(&device, 8));
    printf("{\"pid\": %d}\n", getpid());
    errno = EDOM;
    CHECK(cuMemcpyHtoD_v2(device, page + PAGE - sizeof "edge", sizeof "edge"));
    EXPECT(errno == EDOM);
}

static void *wait_often(void *context)
{
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < ROUNDS; i++)
        CHECK(cuStreamSynchronize(NULL));
    return NULL;
}

static void threads(char **arguments)
{
    CUcontext context = gpu_open(0);
    pthread_t all[THREADS];

    (void)arguments;
    printf("{\"threads\": %d, \"rounds\": %d}\n", THREADS, ROUNDS);
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&all[i], NULL, wait_often, context));
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_join(all[i], NULL));
}

/* The stand-in starts a kernel once it is waited for, so the pauses are the latencies. */
static void queued(char **arguments)
{
    gpu_open(0);
    CUmodule module = module_from("sm90.cubin");
    CUfunction one = function_of(module, "add_one"), two = function_of(module, "add_two");
    CUdeviceptr cells = cells_new();
    CUstream stream = stream_new();
    CUgraphExec graph = capture(two, stream, cells);

    (void)arguments;
    printf("{}\n");
    EXPECT(cuLaunchKernel(one, 0, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cells}, NULL) ==
           CUDA_ERROR_INVALID_VALUE);
    for (int i = 0; i < 3; i++) {
        launch(one, stream, cells);
        CHECK(cuGraphLaunch(graph, stream));
        usleep(100000);
    }
    cells_expect(cells, 9);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"launches", launches}, {"memory", memory}, {"edge", edge},
        {"threads", threads},   {"queued", queued},
    };

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
