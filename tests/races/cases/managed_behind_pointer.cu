// A kernel finds its output through a pointer in managed memory, and the host copies that output
// into a vector too early.
// Fix: synchronise first.
#include "case.h"

struct job {
    int *out;
    int count;
};

__global__ void compute(const job *todo)
{
    int *out = todo->out;

    out[threadIdx.x] = 7; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    job *todo;
    long sum = 0;

    CHECK(cudaMallocManaged(&todo, sizeof *todo));
    todo->count = 256;
    CHECK(cudaMallocManaged(&todo->out, todo->count * sizeof(int)));

    compute<<<1, todo->count>>>(todo);
    if (fixed)
        CHECK(cudaDeviceSynchronize());
    std::vector<int> results(todo->out, todo->out + todo->count); // RACE
    for (int value : results)
        sum += value;
    return finish(fixed, sum, 7 * 256);
}
