/* Traced programs whose threads, contexts and processes begin and end in every way. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "agent/gpu.h"

#define IMAGE "sm90.cubin"

enum { THREADS = 8, THREAD_LAUNCHES = 20, TWO_SNAPSHOTS_US = 700000 };

static CUfunction function;
static CUdeviceptr cells;

/* The kernel runs only when somebody waits for it. */
static void launch_in_current_context(void)
{
    function = function_of(module_from(IMAGE), "add_one");
    cells = cells_new();
    launch(function, NULL, cells);
}

static void start_one_launch(void)
{
    gpu_open(0);
    launch_in_current_context();
}

static void expect_success(pid_t child)
{
    int status;

    EXPECT(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static void *thread_main(void *kernel)
{
    gpu_open(0);
    CUdeviceptr own = cells_new();

    for (int i = 0; i < THREAD_LAUNCHES; i += 2) {
        CUmodule module = module_from(IMAGE);

        launch(kernel, NULL, own);
        launch(function_of(module, "add_two"), NULL, own);
        CHECK(cuModuleUnload(module));
    }
    cells_expect(own, THREAD_LAUNCHES / 2 * 3);
    CHECK(cuDevicePrimaryCtxRelease_v2(0));
    return NULL;
}

static void threads(char **arguments __attribute__((unused)))
{
    pthread_t handles[THREADS];

    CHECK(cuInit(0));
    CUkernel kernel = kernel_of(library_from(IMAGE), "add_one");
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_create(&handles[i], NULL, thread_main, kernel));
    for (int i = 0; i < THREADS; i++)
        EXPECT(!pthread_join(handles[i], NULL));
}

static void *launch_once(void *unused)
{
    start_one_launch();
    return unused;
}

static void wait_for_another_thread(void)
{
    pthread_t thread;

    EXPECT(!pthread_create(&thread, NULL, launch_once, NULL) && !pthread_join(thread, NULL));
}

/* A driver call for the first launch cannot end until another thread has loaded and launched. So it
 * is when that thread has the dynamic linker's lock, or when a running kernel waits for it. */
static void held_up(char **arguments)
{
    enum { DEADLOCK_SECONDS = 30 };

    alarm(DEADLOCK_SECONDS);
    CHECK(cuInit(0));
    CUkernel kernel = kernel_of(library_from(IMAGE), "add_two");
    gpu_open(0);
    standin_before_call(arguments[0], wait_for_another_thread);
    launch_and_check(kernel, 2);
}

/* Each round has three contexts that end in turn, with two launches in each. */
static void resets(char **arguments)
{
    CUcontext context;

    CHECK(cuInit(0));
    CUkernel kernel = kernel_of(library_from(IMAGE), "add_two");
    for (long round = strtol(arguments[0], NULL, 10); round; round--) {
        start_one_launch();
        launch(kernel, NULL, cells);
        CHECK(cuDevicePrimaryCtxReset_v2(0));
        CHECK(cuDevicePrimaryCtxRelease_v2(0));

        start_one_launch();
        launch(kernel, NULL, cells);
        CHECK(cuDevicePrimaryCtxRelease_v2(0));

        CHECK(cuCtxCreate_v4(&context, NULL, 0, 0));
        launch_in_current_context();
        launch(kernel, NULL, cells);
        CHECK(cuCtxDestroy_v2(context));
    }
}

static CUgreenCtx launch_in_green_context(void)
{
    CUcontext converted;
    CUgreenCtx part;

    CHECK(cuGreenCtxCreate(&part, NULL, 0, 0));
    CHECK(cuCtxFromGreenCtx(&converted, part));
    CHECK(cuCtxSetCurrent(converted));
    launch_in_current_context();
    CHECK(cuStreamSynchronize(NULL));
    return part;
}

/* The primary context ends with the last of two green ones, and only that waits: 2 launches. */
static void only_green(char **arguments __attribute__((unused)))
{
    CHECK(cuInit(0));
    CUgreenCtx first = launch_in_green_context(), second = launch_in_green_context();

    CHECK(cuGreenCtxDestroy(first));
    EXPECT(standin_context_waits() == 0);
    CHECK(cuGreenCtxDestroy(second));
}

/* A green context comes first and goes first; then a destruction fails: 3 launches. */
static void green(char **arguments __attribute__((unused)))
{
    CUcontext primary = gpu_open(0);
    CUgreenCtx part = launch_in_green_context();

    CHECK(cuCtxSetCurrent(primary));
    CHECK(cuGreenCtxDestroy(part));
    launch(function, NULL, cells);
    EXPECT(cuCtxDestroy_v2(primary) == CUDA_ERROR_INVALID_CONTEXT);
    launch(function, NULL, cells);
}

static void exit_from_handler(int signal_number)
{
    _exit(signal_number != SIGUSR1);
}

/* Becomes this program again, to launch once more and return. */
static void exec_by(const char *how)
{
    static const char self[] = "/proc/self/exe";
    char *argv[] = {"lives", "end", "return", NULL};

    if (!strcmp(how, "execv"))
        execv(self, argv);
    if (!strcmp(how, "execvp"))
        execvp(self, argv);
    if (!strcmp(how, "execve"))
        execve(self, argv, environ);
    if (!strcmp(how, "execvpe"))
        execvpe(self, argv, environ);
    if (!strcmp(how, "execl"))
        execl(self, argv[0], argv[1], argv[2], NULL);
    if (!strcmp(how, "execlp"))
        execlp(self, argv[0], argv[1], argv[2], NULL);
    if (!strcmp(how, "execle"))
        execle(self, argv[0], argv[1], argv[2], NULL, environ);
    if (!strcmp(how, "execveat"))
        execveat(AT_FDCWD, self, argv, environ, 0);
    if (!strcmp(how, "fexecve"))
        fexecve(open(self, O_RDONLY | O_CLOEXEC), argv, environ);
}

static void end(char **arguments)
{
    const char *how = arguments[0];

    start_one_launch();
    if (!strcmp(how, "_exit"))
        _exit(0);
    if (!strcmp(how, "_Exit"))
        _Exit(0);
    if (!strcmp(how, "quick_exit"))
        quick_exit(0);
    if (!strcmp(how, "handler")) {
        signal(SIGUSR1, exit_from_handler);
        raise(SIGUSR1);
    }
    exec_by(how);
    EXPECT(!strcmp(how, "return"));
}

/* Kills the process once the first launches have had time to be published. */
static void die(int signal_number)
{
    CHECK(cuCtxSynchronize());
    usleep(TWO_SNAPSHOTS_US);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void failed_exec(char **arguments)
{
    start_one_launch();
    EXPECT(execl("/nonexistent", "nothing", NULL) == -1 && errno == ENOENT);
    launch(function, NULL, cells);
    if (arguments[0])
        die(SIGKILL);
}

static void launch_late(void)
{
    launch(function, NULL, cells);
}

/* The driver's handler runs last; ours comes between it and the agent's. */
static void late(char **arguments __attribute__((unused)))
{
    CHECK(cuInit(0));
    atexit(launch_late);
    atexit(launch_late);
    start_one_launch();
}

static void linger(void)
{
    usleep(TWO_SNAPSHOTS_US / 2);
}

/* The process lives on after the driver has shut down. */
static void slow_exit(char **arguments __attribute__((unused)))
{
    atexit(linger);
    start_one_launch();
}

/* Children forked before cuInit use the GPU; those forked after it only leave. */
static void family(char **arguments)
{
    pid_t child;

    for (long count = strtol(arguments[0], NULL, 10); count; count--) {
        if (!(child = fork())) {
            closefrom(3);
            start_one_launch();
            _exit(0);
        }
        expect_success(child);
    }
    start_one_launch();
    if (!(child = fork()))
        exit(0);
    expect_success(child);
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is being tested. */
    if (!(child = vfork()))
        _exit(0);
    expect_success(child);
    EXPECT(standin_context_waits() == 0);
    launch(function, NULL, cells);
}

static _Atomic bool agent_holds_a_lock, agent_has_come;

static void hold_a_lock(void)
{
    agent_has_come = agent_holds_a_lock = true;
    usleep(50000);
    agent_holds_a_lock = false;
}

/* The flag stands for the lock of an allocator that does not guard against fork, as ASan's. */
static void fork_in_snapshot(char **arguments __attribute__((unused)))
{
    start_one_launch();
    standin_before_call("cuCtxGetId", hold_a_lock);
    while (!agent_has_come)
        usleep(100);
    pid_t child = fork();

    if (!child)
        _exit(agent_holds_a_lock);
    expect_success(child);
}

static void trouble(char **arguments)
{
    const char *kind = arguments[0];

    start_one_launch();
    if (!strcmp(kind, "kill") || !strcmp(kind, "segv"))
        die(*kind == 'k' ? SIGKILL : SIGSEGV);
    CHECK(cuCtxSynchronize());
    if (!strcmp(kind, "hang")) {
        launch(function, NULL, cells);
        standin_hang();
        return;
    }
    usleep(TWO_SNAPSHOTS_US);
    if (!strcmp(kind, "fault")) {
        standin_crash();
        return;
    }
    standin_end_context();
    start_one_launch();
}

/* Leaves a child behind that still has its context, until the pipe on stdin closes. */
static void daemon_child(char **arguments __attribute__((unused)))
{
    int ready[2];
    char byte;

    EXPECT(!pipe(ready));
    if (fork()) {
        close(ready[1]);
        EXPECT(read(ready[0], &byte, 1) == 0);
        return;
    }
    start_one_launch();
    close(ready[1]);
    EXPECT(read(STDIN_FILENO, &byte, 1) == 0);
}

/* Kills warpbee, which is the parent, then goes on with old and new modules and contexts. */
static void outlive(char **arguments __attribute__((unused)))
{
    pid_t parent = getppid();

    start_one_launch();
    CUlibrary library = library_from(IMAGE);
    EXPECT(!kill(parent, SIGKILL));
    while (getppid() == parent)
        usleep(1000);
    launch_and_check(function, 1);
    CHECK(cuDevicePrimaryCtxReset_v2(0));
    gpu_open(0);
    launch_and_check(kernel_of(library, "add_two"), 2);
    launch_and_check(function_of(module_from(IMAGE), "add_three"), 3);
    puts("went on");
}

/* A blocked signal must stay pending rather than go to the agent's thread. */
static void signals(char **arguments __attribute__((unused)))
{
    sigset_t set;
    int received;

    start_one_launch();
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    EXPECT(!pthread_sigmask(SIG_BLOCK, &set, NULL) && !kill(getpid(), SIGUSR1));
    usleep(20000);
    EXPECT(!sigwait(&set, &received));
}

static void idle(char **arguments __attribute__((unused)))
{
    gpu_open(0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"threads", threads},         {"resets", resets},   {"green", green},
        {"only-green", only_green},   {"held-up", held_up}, {"end", end},
        {"failed-exec", failed_exec}, {"late", late},       {"slow-exit", slow_exit},
        {"family", family},           {"trouble", trouble}, {"daemon", daemon_child},
        {"outlive", outlive},         {"signals", signals}, {"idle", idle},
        {"fork", fork_in_snapshot},
    };

    return argc > 1 ? scenario_main(scenarios, ARRAY_COUNT(scenarios), argv) : 1;
}
