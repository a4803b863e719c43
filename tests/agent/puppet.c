/* A traced program that does one thing for each letter on its input, and echoes the letter. */
#include <sys/wait.h>

#include "agent/gpu.h"
#include "agent/puppet.h"

static CUfunction function;
static CUdeviceptr cells;
static CUstream captured;
static unsigned waits_before;

static void launch_once(void)
{
    if (!function) {
        gpu_open(0);
        function = function_of(module_from("sm90.cubin"), "add_one");
        cells = cells_new();
    }
    launch(function, NULL, cells);
}

static void end_context(void)
{
    if (function)
        CHECK(cuDevicePrimaryCtxRelease_v2(0));
    function = NULL;
}

static void fork_and_exit(void)
{
    int status;
    pid_t child = fork();

    if (!child)
        quick_exit(0);
    EXPECT(waitpid(child, &status, 0) == child && !status);
}

static void obey(char order, char **argv)
{
    CUgraph graph;

    switch (order) {
    case ORDER_LAUNCH:
        launch_once();
        CHECK(cuStreamSynchronize(NULL));
        break;
    case ORDER_END_CONTEXT:
        end_context();
        break;
    case ORDER_BEGIN_CAPTURE:
        CHECK(cuStreamCreate(&captured, CU_STREAM_NON_BLOCKING));
        CHECK(cuStreamBeginCapture_v2(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
        launch(function, captured, cells);
        waits_before = standin_context_waits();
        break;
    case ORDER_END_CAPTURE:
        EXPECT(standin_context_waits() == waits_before);
        CHECK(cuStreamEndCapture(captured, &graph));
        break;
    case ORDER_HANG:
        standin_hang();
        launch_once();
        break;
    case ORDER_FAULT:
        standin_crash();
        break;
    case ORDER_FORK:
        fork_and_exit();
        break;
    default:
        EXPECT(order == ORDER_EXEC);
        execv(argv[0], (char *[]){argv[0], "again", NULL});
    }
}

int main(int argc, char **argv)
{
    char order = ORDER_EXEC;

    if (argc > 1)
        EXPECT(write(STDOUT_FILENO, &order, 1) == 1);
    while (read(STDIN_FILENO, &order, 1) == 1) {
        obey(order, argv);
        EXPECT(write(STDOUT_FILENO, &order, 1) == 1);
    }
    return 0;
}
