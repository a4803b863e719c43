/* Answers bench/latency.py: each line of input picks a job, and gets one JSON object. */
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <unistd.h>

enum Job { COST, LAUNCHES, CLOCK };

/* bench/probes/clock_marks.bpf.c has room for as many. */
constexpr unsigned WINDOWS = 100, WINDOW_ROUNDS = 20;

struct Flags {
    volatile unsigned started;
    alignas(128) volatile unsigned go;
};

extern "C" __global__ void nothing()
{
}

extern "C" __global__ void brief(long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;)
        continue;
}

/* It starts before the host sees started, and ends after the host has set go. */
extern "C" __global__ void handshake(unsigned round, Flags *flags)
{
    flags->started = round + 1;
    for (int polls = 0; polls < 1000000 && flags->go <= round; polls++)
        continue;
}

static void check(cudaError_t status)
{
    if (status) {
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static unsigned long long now_ns()
{
    timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

/* Few enough that the queue never fills, so the calls take the CPU's time alone. */
template <typename Launch> static void time_burst(const char *name, Launch launch)
{
    constexpr int count = 100, bursts = 5;
    unsigned long long call = UINT64_MAX, whole = UINT64_MAX;

    for (int burst = 0; burst < bursts; burst++) {
        unsigned long long start = now_ns();

        for (int i = 0; i < count; i++)
            launch();
        call = std::min(call, now_ns() - start);
        check(cudaDeviceSynchronize());
        whole = std::min(whole, now_ns() - start);
    }
    printf("\"%s call\": %.1f, \"%s run\": %.1f", name, (double)call / count, name,
           (double)whole / count);
}

static cudaGraphExec_t ten_kernels()
{
    cudaGraphExec_t executable;
    cudaGraph_t graph;

    check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 10; i++)
        nothing<<<1, 1, 0, cudaStreamPerThread>>>();
    check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    check(cudaGraphInstantiate(&executable, graph));
    return executable;
}

static void time_launch_calls()
{
    static cudaGraphExec_t graph = ten_kernels();

    printf("{");
    time_burst("launch", [] { nothing<<<1, 1>>>(); });
    printf(", ");
    time_burst("replay", [] { check(cudaGraphLaunch(graph, nullptr)); });
    printf("}\n");
}

/* On an idle GPU, where the latency is least, and queued up on two streams. */
static void launch_for_a_while()
{
    cudaStream_t streams[2];
    unsigned long long launches = 0;

    for (cudaStream_t &stream : streams)
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (unsigned long long end = now_ns() + 3000000000; now_ns() < end;) {
        for (int i = 0; i < 500; i++, launches++) {
            nothing<<<1, 32, 0, streams[0]>>>();
            check(cudaStreamSynchronize(streams[0]));
        }
        for (int i = 0; i < 100; i++, launches++)
            brief<<<64, 256, 0, streams[i % 2]>>>(20000);
        check(cudaDeviceSynchronize());
    }
    printf("{\"launches\": %llu}\n", launches);
}

static void shake_hands()
{
    static unsigned long long moments[WINDOWS * WINDOW_ROUNDS];
    Flags *flags;

    check(cudaMallocHost(&flags, sizeof *flags));
    flags->started = flags->go = 0;
    for (unsigned round = 0; round < WINDOWS * WINDOW_ROUNDS; round++) {
        if (round && round % WINDOW_ROUNDS == 0)
            usleep(30000);
        handshake<<<1, 1>>>(round, flags);
        check(cudaGetLastError());
        for (long polls = 0; flags->started <= round && polls < 4000000000; polls++)
            continue;
        moments[round] = now_ns();
        flags->go = round + 1;
        check(cudaDeviceSynchronize());
    }
    printf("{\"window\": %u, \"moments\": [%llu", WINDOW_ROUNDS, moments[0]);
    for (unsigned round = 1; round < WINDOWS * WINDOW_ROUNDS; round++)
        printf(", %llu", moments[round]);
    printf("]}\n");
}

int main()
{
    char line[32];

    check(cudaFree(nullptr));
    printf("{}\n");
    while (!fflush(stdout) && fgets(line, sizeof line, stdin)) {
        Job job = (Job)atoi(line);

        (job == COST ? time_launch_calls : job == LAUNCHES ? launch_for_a_while : shake_hands)();
    }
}
