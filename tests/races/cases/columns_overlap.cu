// Two streams upload the left and the right columns of one image, and the left part is a column
// too wide.
// Fix: make the parts meet exactly. Their rows still interleave.
#include "case.h"

constexpr int WIDTH = 100, HEIGHT = 20, LEFT = 37, RIGHT = WIDTH - LEFT;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t one = nonblocking_stream(), two = nonblocking_stream();
    int left = fixed ? LEFT : LEFT + 1;
    char *image, *host;

    CHECK(cudaMalloc(&image, WIDTH * HEIGHT));
    CHECK(cudaHostAlloc(&host, WIDTH * HEIGHT, cudaHostAllocDefault));
    memset(host, 2, WIDTH * HEIGHT);

    CHECK(cudaMemcpy2DAsync(image, WIDTH, host, WIDTH, left, HEIGHT, UP, one));         // RACE
    CHECK(cudaMemcpy2DAsync(image + LEFT, WIDTH, host, WIDTH, RIGHT, HEIGHT, UP, two)); // RACE
    return finish(fixed, device_sum(image, WIDTH * HEIGHT), 2 * WIDTH * HEIGHT);
}
