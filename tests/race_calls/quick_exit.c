/* Ends while the checker's thread is held up in its first call of the driver. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "agent/program.h"
#include "standin/controls.h"

#define FIRST_CALL "cuThreadExchangeStreamCaptureMode"

enum { NAP_US = 1000, DELAY_US = 300000 };

static _Atomic bool is_held;

static void hold_analysis(void)
{
    char name[16];

    pthread_getname_np(pthread_self(), name, sizeof name);
    if (strcmp(name, "warpbee-race") != 0) {
        standin_before_call(FIRST_CALL, hold_analysis);
        return;
    }
    is_held = true;
    usleep(DELAY_US);
}

/* Runs after the driver's own handler. */
static void linger(void)
{
    usleep(2 * DELAY_US);
}

int main(void)
{
    CUcontext context;

    EXPECT(!atexit(linger));
    standin_before_call(FIRST_CALL, hold_analysis);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuCtxSynchronize());
    for (int waited = 0; !is_held && waited < DELAY_US; waited += NAP_US)
        usleep(NAP_US);
    printf("held %d\n", is_held);
    return 0;
}
