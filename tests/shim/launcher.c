/* launcher IMAGE: for each line "KERNEL BLOCKS" on stdin, runs it with 50 threads a block, checks
 * the sums and prints "ran". */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_THREADS = 50, MAX_THREADS = 1000000 };

#define CHECK(call) ((call) ? (fprintf(stderr, "launcher: failed: " #call "\n"), exit(1)) : (void)0)

static float terms[MAX_THREADS], sums[MAX_THREADS];

static void launch(CUmodule module, const char *name, unsigned blocks, CUdeviceptr memory)
{
    CUdeviceptr results = memory + sizeof terms;
    unsigned count = blocks * BLOCK_THREADS;
    CUfunction kernel;

    CHECK(count > MAX_THREADS);
    for (unsigned i = 0; i < count; i++)
        terms[i] = (float)(random() % 1000);
    CHECK(cuMemcpyHtoD(memory, terms, count * sizeof *terms));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    CHECK(cuLaunchKernel(kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, NULL,
                         (void *[]){&memory, &memory, &results, &count}, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(sums, results, count * sizeof *sums));
    for (unsigned i = 0; i < count; i++)
        CHECK(sums[i] != 2 * terms[i]);
}

int main(int argc, char **argv)
{
    CUdeviceptr memory;
    CUcontext context;
    CUmodule module;
    char line[2048];

    CHECK(argc != 2);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, argv[1]));
    CHECK(cuMemAlloc(&memory, sizeof terms + sizeof sums));
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        const char *name = strsep(&rest, " ");

        CHECK(!rest);
        launch(module, name, strtoul(rest, NULL, 10), memory);
        puts("ran");
        fflush(stdout);
    }
    return 0;
}
