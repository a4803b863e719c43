/* A program that does one thing for each line on its input, and then says so. */
#include <cstring>
#include <unistd.h>

#include "runtime.cuh"

enum { BLOCKS = 64, BLOCK_THREADS = 128 };

/* Each block waits for the gate, or 20 s. The last to start says so. */
KERNEL wait_at_gate(unsigned *words, volatile unsigned *gate)
{
    if (!threadIdx.x) {
        unsigned long long start, now;

        __threadfence();
        if (atomicInc(&words[BLOCKS * BLOCK_THREADS], BLOCKS - 1) == BLOCKS - 1)
            gate[1] = 1;
        asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
        do
            asm volatile("nanosleep.u32 10000; mov.u64 %0, %globaltimer;" : "=l"(now));
        while (!gate[0] && now - start < 20000000000);
    }
    __syncthreads();
    words[global_index()]++;
}

static unsigned *words, launches;
static volatile unsigned *gate;
static cudaStream_t stream;

static void prepare()
{
    if (!words) {
        CHECK(cudaMalloc(&words, (BLOCKS * BLOCK_THREADS + 1) * sizeof *words));
        CHECK(cudaMemset(words, 0, (BLOCKS * BLOCK_THREADS + 1) * sizeof *words));
        CHECK(cudaMallocHost((void **)&gate, 2 * sizeof *gate));
        CHECK(cudaStreamCreate(&stream));
        CHECK(cudaDeviceSynchronize());
    }
}

static void launch(bool gate_is_open)
{
    prepare();
    gate[0] = gate_is_open;
    gate[1] = 0;
    wait_at_gate<<<BLOCKS, BLOCK_THREADS, 0, stream>>>(words, gate);
    CHECK(cudaGetLastError());
    launches++;
}

static void finish()
{
    std::vector<unsigned> seen(BLOCKS * BLOCK_THREADS);

    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaMemcpy(seen.data(), words, seen.size() * sizeof *words, cudaMemcpyDeviceToHost));
    for (unsigned word : seen)
        REQUIRE(word == launches);
}

static void replay_capture()
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;

    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    CHECK(cudaGraphLaunch(runnable, stream));
    finish();
}

static void obey(const char *order)
{
    if (!strcmp(order, "launch")) {
        launch(true);
        finish();
    } else if (!strcmp(order, "hold")) {
        launch(false);
        while (!gate[1])
            REQUIRE(cudaStreamQuery(stream) == cudaErrorNotReady);
    } else if (!strcmp(order, "release")) {
        REQUIRE(cudaStreamQuery(stream) == cudaErrorNotReady);
        gate[0] = 1;
        finish();
    } else if (!strcmp(order, "capture")) {
        prepare();
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch(true);
    } else if (!strcmp(order, "replay")) {
        replay_capture();
    } else {
        REQUIRE(!strcmp(order, "reset"));
        CHECK(cudaDeviceReset());
        words = nullptr;
        launches = 0;
    }
}

SCENARIO(puppet)
{
    char order[20];

    for (printf("%d\n", getpid()); !fflush(stdout) && scanf("%19s", order) == 1; puts("done"))
        obey(order);
}
