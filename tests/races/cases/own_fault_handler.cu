// A program that maps pages in its own SIGSEGV handler reads a kernel's results too early. The
// handler must see the program's faults and no others.
// Fix: synchronise the stream first. One of the faults comes while the kernel is still in flight.
#include "case.h"
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int N = 128, PAGE = 4096;

static char *lazy_pages;
static volatile sig_atomic_t faults;

__global__ void compute(int *out)
{
    out[threadIdx.x] = 7; // RACE
}

static void open_page(int, siginfo_t *fault, void *)
{
    size_t offset = (char *)fault->si_addr - lazy_pages;

    if (offset >= 2 * PAGE)
        _exit(3);
    mprotect(lazy_pages + offset / PAGE * PAGE, PAGE, PROT_READ | PROT_WRITE);
    faults = faults + 1;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    struct sigaction action = {};
    int *out;
    long sum = 0;

    lazy_pages = (char *)mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(lazy_pages == MAP_FAILED);
    CHECK(cudaHostAlloc(&out, N * sizeof(int), cudaHostAllocMapped));

    compute<<<1, N, 0, stream>>>(out);
    action.sa_sigaction = open_page;
    action.sa_flags = SA_SIGINFO;
    CHECK(sigaction(SIGSEGV, &action, NULL));
    *(volatile char *)lazy_pages = 1;
    if (fixed)
        CHECK(cudaStreamSynchronize(stream));
    for (int i = 0; i < N; i++)
        sum += out[i]; // RACE
    *(volatile char *)(lazy_pages + PAGE) = 1;
    CHECK(faults != 2);
    return finish(fixed, sum, 7 * N);
}
