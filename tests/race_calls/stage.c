#include "race_calls/stage.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "standin/controls.h"

CUcontext primary;
CUstream one, other;
CUevent event;
CUdeviceptr data, spare;
uint8_t *pinned;

static _Atomic bool released, intruder_may_go, intruder_is_done;
static void (*intrusion)(void);

CUstream new_stream(unsigned flags)
{
    CUstream stream;

    CHECK(cuStreamCreate(&stream, flags));
    return stream;
}

CUdeviceptr new_memory(void)
{
    CUdeviceptr address;

    CHECK(cuMemAlloc_v2(&address, BYTES));
    return address;
}

static void spin_until(void *flag)
{
    while (!*(_Atomic bool *)flag)
        sched_yield();
}

void stall_stream(CUstream stream)
{
    CHECK(cuLaunchHostFunc(stream, spin_until, &released));
}

void release_stream(void)
{
    released = true;
}

static void *intrude(void *unused)
{
    CHECK(cuCtxSetCurrent(primary));
    spin_until(&intruder_may_go);
    intrusion();
    intruder_is_done = true;
    return unused;
}

static void let_intruder_in(void)
{
    intruder_may_go = true;
    spin_until(&intruder_is_done);
}

void interpose(const char *function, void (*action)(void))
{
    pthread_t thread;

    intrusion = action;
    EXPECT(!pthread_create(&thread, NULL, intrude, NULL) && !pthread_detach(thread));
    standin_before_call(function, let_intruder_in);
}

int main(int argc, char **argv)
{
#define ROW(name, finding, unchecked) {#name, name},
    static const struct {
        const char *name;
        void (*run)(bool sound);
    } scenarios[] = {RULES(ROW)};
    size_t index = 0;

    EXPECT(argc == 3);
    while (strcmp(argv[1], scenarios[index].name) != 0)
        EXPECT(++index < ARRAY_COUNT(scenarios));
    printf("<%s> is process %d\n", argv[1], getpid());
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&primary, 0));
    CHECK(cuCtxSetCurrent(primary));
    one = new_stream(CU_STREAM_NON_BLOCKING);
    other = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuEventCreate(&event, 0));
    data = new_memory();
    spare = new_memory();
    CHECK(cuMemHostAlloc((void **)&pinned, BYTES, 0));
    scenarios[index].run(!strcmp(argv[2], "sound"));
    release_stream();
    CHECK(cuCtxSetCurrent(primary));
    CHECK(cuCtxSynchronize());
    return 0;
}
