// The host reads a kernel's result too early, and then dies in the way that the argument names.
#undef NDEBUG
#include <assert.h>
#include <signal.h>

#include "case.h"

__global__ void compute(int *result)
{
    *result = 7; // RACE
}

int main(int argc, char **argv)
{
    int *result;

    CHECK(cudaMallocHost(&result, sizeof *result));
    *result = 0;
    signal(SIGSEGV, SIG_DFL); // a sanitizer has its own handler
    compute<<<1, 1>>>(result);
    int seen = *(volatile int *)result; // RACE

    if (argc > 1 && !strcmp(argv[1], "abort"))
        abort();
    if (argc > 1 && !strcmp(argv[1], "segv"))
        raise(SIGSEGV);
    assert(seen < 0);
}
