/* Traced programs that load and launch in every way. */
#include <errno.h>

#include "agent/gpu.h"

__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
__typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
__typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;

/* Loads in 6 ways, and launches once from each. */
static void every_load(char **arguments)
{
    const char *name = arguments[0];
    char *image = image_read(name), *preserved = image_read(name), log[100];
    CUjit_option options[] = {CU_JIT_MAX_REGISTERS, CU_JIT_ERROR_LOG_BUFFER,
                              CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {(void *)40, log, (void *)sizeof log};
    CUlibraryOption promises[] = {CU_LIBRARY_BINARY_IS_PRESERVED,
                                  CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE};
    CUmodule plain, with_options;
    CUlibrary library;
    CUfunction function;

    gpu_open(0);
    errno = EDOM;
    CHECK(cuModuleLoadData(&plain, image));
    EXPECT(errno == EDOM);
    CHECK(cuModuleLoadDataEx(&with_options, image, ARRAY_COUNT(options), options, values));
    EXPECT(values[2] == NULL);
    free(image);
    CHECK(cuLibraryLoadData(&library, preserved, NULL, NULL, 0, promises,
                            (void *[]){(void *)1, "passed on"}, ARRAY_COUNT(promises)));
    launch_and_check(function_of(plain, "add_one"), 1);
    launch_and_check(function_of(with_options, "add_two"), 2);
    launch_and_check(function_of(module_from(name), "add_three"), 3);
    launch_and_check(kernel_of(library, "add_one"), 1);
    CHECK(cuKernelGetFunction(&function, kernel_of(library_from(name), "add_one")));
    launch_and_check(function, 1);
    CHECK(cuLibraryUnload(library));
    CHECK(cuLibraryLoadData(&library, preserved, NULL, NULL, 0, promises, NULL, 1));
    launch_and_check(kernel_of(library, "add_one"), 1);
    CHECK(cuLibraryUnload(library));
    free(preserved);
}

/* As nvcc's start-up code has it: the first image behind a wrapper, and any second as a part. */
static void wrapped(char **arguments)
{
    void *parts[] = {arguments[1] ? image_read(arguments[1]) : NULL, NULL};
    struct {
        unsigned magic, version;
        void *fatbin, **parts;
    } wrapper = {0x466243b1, parts[0] ? 2 : 1, image_read(arguments[0]), parts[0] ? parts : NULL};
    CUmodule module;

    gpu_open(0);
    CHECK(cuModuleLoadFatBinary(&module, &wrapper));
    launch_and_check(function_of(module, "add_one"), 1);
    free(wrapper.fatbin);
    free(parts[0]);
}

/* The second argument, if any, has a context open but not current during the load. */
static void library_first(char **arguments)
{
    CUcontext current;

    CHECK(cuInit(0));
    if (arguments[1]) {
        gpu_open(0);
        CHECK(cuCtxSetCurrent(NULL));
    }
    CUlibrary library = library_from(arguments[0]);
    CHECK(cuCtxGetCurrent(&current));
    EXPECT(!current);
    gpu_open(0);
    launch_and_check(kernel_of(library, "add_one"), 1);
}

static void linked(char **arguments)
{
    char *text = image_read(arguments[0]);
    CUjit_option option = CU_JIT_MAX_REGISTERS;
    CUlinkState linker;
    CUmodule module;
    void *cubin;
    size_t size;

    gpu_open(0);
    CHECK(cuLinkCreate_v2(1, &option, (void *[]){(void *)40}, &linker));
    CHECK(
        cuLinkAddData_v2(linker, CU_JIT_INPUT_PTX, text, strlen(text) + 1, "text", 0, NULL, NULL));
    free(text);
    CHECK(cuLinkComplete(linker, &cubin, &size));
    CHECK(cuModuleLoadData(&module, cubin));
    CHECK(cuLinkDestroy(linker));
    launch_and_check(function_of(module, "add_one"), 1);
}

static void bad_images(char **arguments)
{
    CUlibraryOption preserved = CU_LIBRARY_BINARY_IS_PRESERVED;
    CUmodule module;
    CUlibrary library;

    gpu_open(0);
    EXPECT(cuModuleLoadData(&module, "\1\2\3 is no image") == CUDA_ERROR_INVALID_IMAGE);
    EXPECT(cuModuleLoad(&module, image_path("absent")) == CUDA_ERROR_FILE_NOT_FOUND);
    EXPECT(cuModuleLoad(&module, image_path("sm80.fatbin")) == CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT(cuLibraryLoadFromFile(&library, image_path(arguments[0]), NULL, NULL, 0, &preserved,
                                 (void *[]){(void *)1}, 1) == CUDA_ERROR_INVALID_VALUE);
    void *image = image_read(arguments[0]);
    EXPECT(cuModuleLoadFatBinary(&module, image) == CUDA_ERROR_INVALID_IMAGE);
    free(image);
    EXPECT(cuLaunchKernel(NULL, SHAPE, NULL, (void *[]){&module}, NULL) ==
           CUDA_ERROR_INVALID_HANDLE);
}

static void unseen(char **arguments)
{
    void *image = image_read(arguments[0]);

    gpu_open(0);
    module_from(arguments[0]);
    launch_and_check(function_of(standin_load_unseen(image), "add_one"), 1);
    free(image);
}

/* The driver hands out the same handles each time: 6 launches. */
static void reload(char **arguments)
{
    gpu_open(0);
    for (int round = 0; round < 3; round++) {
        CUmodule module = module_from(arguments[0]);
        CUlibrary library = library_from(arguments[0]);

        launch_and_check(function_of(module, "add_one"), 1);
        launch_and_check(kernel_of(library, round % 2 ? "add_one" : "add_two"), 2 - round % 2);
        CHECK(cuModuleUnload(module));
        CHECK(cuLibraryUnload(library));
    }
}

static void attributes(char **arguments)
{
    static const CUfunction_attribute asked[] = {CU_FUNC_ATTRIBUTE_NUM_REGS,
                                                 CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                                                 CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES};
    void *image = image_read(arguments[0]);
    CUfunction from_library;

    gpu_open(0);
    CUfunction original = function_of(standin_load_unseen(image), "add_one");
    CUfunction probed = function_of(module_from(arguments[0]), "add_one");
    CUkernel kernel = kernel_of(library_from(arguments[0]), "add_one");
    CHECK(cuKernelGetFunction(&from_library, kernel));
    for (size_t i = 0; i < ARRAY_COUNT(asked); i++) {
        int expected, seen[3];

        CHECK(cuFuncGetAttribute(&expected, asked[i], original));
        CHECK(cuFuncGetAttribute(&seen[0], asked[i], probed));
        CHECK(cuFuncGetAttribute(&seen[1], asked[i], from_library));
        CHECK(cuKernelGetAttribute(&seen[2], asked[i], kernel, 0));
        EXPECT(seen[0] == expected && seen[1] == expected && seen[2] == expected);
    }
    launch_and_check(probed, 1);
    free(image);
}

/* From a module of its own, so that no earlier launch has bound it. */
static CUfunction fresh(const char *name)
{
    return function_of(module_from(name), "add_one");
}

static CUfunction fresh_legacy(const char *name, CUdeviceptr cells, int block_threads)
{
    CUfunction function = fresh(name);

    CHECK(cuFuncSetBlockShape(function, block_threads, 1, 1));
    CHECK(cuParamSetv(function, 0, &cells, sizeof cells));
    return function;
}

/* 10 launches, none of which makes anybody wait for the whole context. */
static void every_launch(char **arguments)
{
    const char *name = arguments[0];
    CUstream stream;

    gpu_open(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUdeviceptr cells = cells_new();
    void *parameters[] = {&cells};
    CUlaunchConfig config = {SHAPE, .hStream = stream};

    CHECK(cuLaunchKernel(fresh(name), SHAPE, CU_STREAM_LEGACY, parameters, NULL));
    CHECK(cuLaunchKernel_ptsz(fresh(name), SHAPE, NULL, parameters, NULL));
    CHECK(cuLaunchKernelEx(&config, fresh(name), parameters, NULL));
    CHECK(cuLaunchKernelEx_ptsz(&config, fresh(name), parameters, NULL));
    CHECK(cuLaunchCooperativeKernel(fresh(name), SHAPE, stream, parameters));
    CHECK(cuLaunchCooperativeKernel_ptsz(fresh(name), SHAPE, CU_STREAM_PER_THREAD, parameters));
    CHECK(cuLaunchCooperativeKernelMultiDevice(
        &(CUDA_LAUNCH_PARAMS){fresh(name), SHAPE, stream, parameters}, 1, 0));
    CHECK(cuLaunch(fresh_legacy(name, cells, LAUNCH_THREADS)));
    CHECK(cuLaunchGrid(fresh_legacy(name, cells, BLOCK_THREADS), BLOCKS, 1));
    CHECK(cuLaunchGridAsync(fresh_legacy(name, cells, BLOCK_THREADS), BLOCKS, 1, stream));
    EXPECT(standin_context_waits() == 0);
    cells_expect(cells, 10);
}

static void replay(CUgraph graph, int times)
{
    CUgraphExec executable;

    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    while (times--)
        CHECK(cuGraphLaunch(executable, NULL));
}

/* 10 nodes, each with the only kernel of its module or library that ever runs. */
static void every_node(char **arguments)
{
    const char *name = arguments[0];
    CUgraphNode nodes[10];
    CUgraph graph;

    CUcontext context = gpu_open(0);
    CUdeviceptr cells = cells_new();
    void *parameters[] = {&cells};
#define OLD_NODE() (&(CUDA_KERNEL_NODE_PARAMS_v1){fresh(name), SHAPE, .kernelParams = parameters})
#define KERNEL_FIELDS(in) \
    NULL, SHAPE, parameters, NULL, kernel_of(library_from(name), "add_one"), in
#define NODE(in) (&(CUDA_KERNEL_NODE_PARAMS){KERNEL_FIELDS(in)})
#define ANY_NODE(in) \
    (&(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {KERNEL_FIELDS(in)}})

    CHECK(cuGraphCreate(&graph, 0));
    for (size_t i = 0; i < 7; i++)
        CHECK(cuGraphAddKernelNode(&nodes[i], graph, NULL, 0, OLD_NODE()));
    CHECK(cuGraphAddKernelNode_v2(&nodes[7], graph, NULL, 0, NODE(context)));
    CHECK(cuGraphAddNode(&nodes[8], graph, NULL, 0, ANY_NODE(NULL)));
    CHECK(cuGraphAddNode_v2(&nodes[9], graph, NULL, NULL, 0, ANY_NODE(context)));
    CHECK(cuGraphKernelNodeSetParams(nodes[0], OLD_NODE()));
    CHECK(cuGraphKernelNodeSetParams_v2(nodes[1], NODE(NULL)));
    CHECK(cuGraphNodeSetParams(nodes[2], ANY_NODE(NULL)));
    CHECK(cuGraphExecKernelNodeSetParams((CUgraphExec)graph, nodes[3], OLD_NODE()));
    CHECK(cuGraphExecKernelNodeSetParams_v2((CUgraphExec)graph, nodes[4], NODE(context)));
    CHECK(cuGraphExecNodeSetParams((CUgraphExec)graph, nodes[5], ANY_NODE(NULL)));
    replay(graph, 2);
    cells_expect(cells, 20);
}

/* The canary, the maps, a binding and some snapshots all fall within the capture: 3 launches. */
static void capture(char **arguments)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUcontext again;
    CUstream stream;
    CUgraph graph;

    CHECK(cuInit(0));
    CUkernel kernel = kernel_of(library_from(arguments[0]), "add_two");
    gpu_open(0);
    CUdeviceptr cells = cells_new();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture_v2(stream, mode));
    launch(kernel, stream, cells);
    CHECK(cuDevicePrimaryCtxRetain(&again, 0));
    CHECK(cuDevicePrimaryCtxRelease_v2(0));
    usleep(300000);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
    replay(graph, 3);
    cells_expect(cells, 6);
}

/* One kernel handle on both GPUs, the second time through the stream alone: 2 launches. */
static void two_gpus(char **arguments)
{
    CUstream stream;

    gpu_open(1);
    CUdeviceptr cells = cells_new();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    gpu_open(0);
    CUkernel kernel = kernel_of(library_from(arguments[0]), "add_one");
    launch_and_check(kernel, 1);
    launch(kernel, stream, cells);
    CHECK(cuStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"every-load", every_load}, {"wrapped", wrapped},       {"library-first", library_first},
        {"linked", linked},         {"bad-images", bad_images}, {"unseen", unseen},
        {"reload", reload},         {"attributes", attributes}, {"every-launch", every_launch},
        {"every-node", every_node}, {"capture", capture},       {"two-gpus", two_gpus},
    };

    return argc > 1 ? scenario_main(scenarios, ARRAY_COUNT(scenarios), argv) : 1;
}
