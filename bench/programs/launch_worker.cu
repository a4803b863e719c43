/* Answers "KERNEL ELEMENTS BLOCK LAUNCHES" with the median time, on the host's clock, to launch a
 * vector add and synchronise. The kernels differ in name alone, so that each can have its probe. */
#include <chrono>
#include <cstring>

#include "worker.cuh"

enum { MAX_ELEMENTS = 1 << 20 };

/* clang-format off */
#define KERNELS(X) \
    X(empty) X(timer) X(gpu_array_lookup) X(gpu_array_update) X(event) X(array_lookup) \
    X(array_update) X(hash_lookup) X(hash_update) X(hash_delete) X(printk)
/* clang-format on */

#define DEFINE_KERNEL(name)                                                                  \
    extern "C" __global__ void add_##name(const float *left, const float *right, float *sum, \
                                          int count)                                         \
    {                                                                                        \
        add_one_element(left, right, sum, count);                                            \
    }
KERNELS(DEFINE_KERNEL)

using kernel_function = decltype(&add_empty);

static kernel_function find_kernel(const char *wanted)
{
#define MATCH_KERNEL(name)      \
    if (!strcmp(wanted, #name)) \
        return add_##name;
    KERNELS(MATCH_KERNEL)
    fail("no such kernel");
    return nullptr;
}

static void answer(kernel_function kernel, float *vectors, int count, int block, int launches)
{
    using clock = std::chrono::steady_clock;
    std::vector<float> microseconds(launches);
    int blocks = (count + block - 1) / block;
    float *sum = vectors + 2 * count;

    check(cudaMemset(vectors, FILL_BYTE, 3 * sizeof(float) * count));
    for (float &time : microseconds) {
        clock::time_point start = clock::now();

        kernel<<<blocks, block>>>(vectors, vectors + count, sum, count);
        check(cudaDeviceSynchronize());
        time = std::chrono::duration<float, std::micro>(clock::now() - start).count();
    }
    check_last_sums(vectors, sum, count);
    answer_times(microseconds, 1ll * blocks * block * launches);
}

int main()
{
    float *vectors;
    char name[32];
    int count, block, launches;

    check(cudaMalloc(&vectors, 3 * sizeof(float) * MAX_ELEMENTS));
    answer_ready();
    while (scanf("%31s %d %d %d", name, &count, &block, &launches) == 4) {
        if (count < 1 || count > MAX_ELEMENTS || block < 1 || launches < 1)
            fail("a number is out of range");
        answer(find_kernel(name), vectors, count, block, launches);
    }
}
