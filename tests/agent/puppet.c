/* A traced program that does one thing for each letter on its input, and echoes the letter. */
#include <pthread.h>
#include <sys/wait.h>

#include "agent/gpu.h"
#include "agent/puppet.h"

enum { HEAD_START_MS = 150 };

static CUfunction function;
static CUdeviceptr cells;
static CUstream captured;
static unsigned waits_before;
static CUlibrary library;
static pthread_t rival;
static char race;
static _Atomic bool rival_is_done;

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

/* As with eager loading: the library comes before the context, and so before the canary. */
static void load_early(void)
{
    CHECK(cuInit(0));
    library = library_from("sm90.cubin");
    gpu_open(0);
    CHECK(cuKernelGetFunction(&function, kernel_of(library, "add_one")));
    cells = cells_new();
}

static void launch_behind_unprobed_kernel(void)
{
    struct bytes image;

    load_early();
    EXPECT(!file_read(image_path("sm90.cubin"), SIZE_MAX / 2, &image, NULL));
    CUfunction unprobed = function_of(standin_load_unseen(image.data), "add_two");
    CUstream stream;

    free(image.data);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    launch(unprobed, stream, cells);
    standin_hang();
    launch(function, NULL, cells);
}

static void *interfere(void *unused)
{
    gpu_open(0);
    if (race == ORDER_RACING_RESET) {
        CHECK(cuDevicePrimaryCtxReset_v2(0));
    } else if (race == ORDER_RACING_UNLOAD) {
        CHECK(cuLibraryUnload(library));
    } else {
        launch(function, NULL, cells);
        standin_hang();
    }
    rival_is_done = true;
    return unused;
}

static void start_rival(void)
{
    EXPECT(!pthread_create(&rival, NULL, interfere, NULL));
    for (int i = 0; i < HEAD_START_MS && !rival_is_done; i++)
        usleep(1000);
    EXPECT(!rival_is_done);
}

/* The launch itself may come after the rival's call, and then has the driver's error. */
static void launch_in_a_race(char order)
{
    race = order;
    load_early();
    standin_before_call("cuLinkCreate_v2", start_rival);
    cuLaunchKernel(function, SHAPE, NULL, (void *[]){&cells}, NULL);
    EXPECT(!pthread_join(rival, NULL));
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
    case ORDER_PAIR:
        launch_behind_unprobed_kernel();
        break;
    case ORDER_RACING_PAIR:
    case ORDER_RACING_RESET:
    case ORDER_RACING_UNLOAD:
        launch_in_a_race(order);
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
