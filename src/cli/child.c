#include "cli/child.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

enum { STATUS_SIGNAL_BASE = 128 };

static const int relayed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

static sighandler_t inherited_sigchld;

void child_note_inheritance(void)
{
    inherited_sigchld = signal(SIGCHLD, SIG_DFL);
    /* Else a later file would take the number and get our messages. Writes still fail. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Ctrl-C goes to the whole process group, so the command has it already, and a second one would
 * interrupt its clean-up. The same signal sent to warpbee alone must be passed on. Nothing in a
 * signal tells the two apart, so a witness in the group is asked whether it got one as well. */
struct witness {
    pid_t pid;
    int socket;
};

static _Noreturn void serve_as_witness(int socket)
{
    sigset_t asked;
    int number;

    prctl(PR_SET_NAME, "signal-witness");
    while (read(socket, &number, sizeof number) == sizeof number) {
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool saw = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;

        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Without a witness every signal is passed on. */
static struct witness witness_start(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return (struct witness){-1, -1};
    pid_t pid = fork();

    if (!pid) {
        close(ends[0]);
        serve_as_witness(ends[1]);
    }
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool witness_saw(const struct witness *witness, int number)
{
    bool saw;

    return send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness->socket, &saw, sizeof saw) == sizeof saw && saw;
}

static void witness_stop(const struct witness *witness)
{
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
}

static _Noreturn void become_command(char **argv, const sigset_t *mask, int failure_pipe)
{
    signal(SIGCHLD, inherited_sigchld);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(argv[0], argv);
    int code = errno;

    _exit(write(failure_pipe, &code, sizeof code) < 0 ? STATUS_OWN_FAILURE : STATUS_CANNOT_RUN);
}

static int explain_exec(const char *command, int code, struct error *error)
{
    error_format(error, "%s: %s", command, code == ENOENT ? "command not found" : strerror(code));
    return code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

int child_become(char **argv, struct error *error)
{
    signal(SIGCHLD, inherited_sigchld);
    execvp(argv[0], argv);
    return explain_exec(argv[0], errno, error);
}

static int start_command(char **argv, const sigset_t *mask, pid_t *child, struct error *error)
{
    int failure_pipe[2], code = 0;
    bool has_pipe = !pipe2(failure_pipe, O_CLOEXEC);

    *child = has_pipe ? fork() : -1;
    if (!*child)
        become_command(argv, mask, failure_pipe[1]);
    if (*child < 0)
        error_format(error, "cannot start a process: %s", strerror(errno));
    if (has_pipe) {
        close(failure_pipe[1]);
        if (read(failure_pipe[0], &code, sizeof code) != sizeof code)
            code = 0;
        close(failure_pipe[0]);
    }
    if (!code)
        return *child < 0 ? STATUS_OWN_FAILURE : 0;
    waitpid(*child, NULL, 0);
    return explain_exec(argv[0], code, error);
}

static void relay_until_exit(pid_t child, const struct witness *witness, const sigset_t *awaited,
                             int *wait_status)
{
    siginfo_t info;

    while (!waitpid(child, wait_status, WNOHANG)) {
        int number = sigwaitinfo(awaited, &info);
        bool is_key = number == SIGINT || number == SIGQUIT;

        if (number < 0 || number == SIGCHLD || (is_key && witness_saw(witness, number)))
            continue;
        if (info.si_pid != child)
            kill(child, number);
    }
}

int child_run(char **argv, int *wait_status, struct error *error)
{
    sigset_t awaited, inherited_mask;
    pid_t child;

    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < ARRAY_COUNT(relayed_signals); i++)
        sigaddset(&awaited, relayed_signals[i]);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
    struct witness witness = witness_start();
    int status = start_command(argv, &inherited_mask, &child, error);

    /* A reader that has gone must not cost the command its status. */
    signal(SIGPIPE, SIG_IGN);
    if (!status)
        relay_until_exit(child, &witness, &awaited, wait_status);
    witness_stop(&witness);
    return status;
}

static _Atomic bool *hurry_flag;

static void ask_for_hurry(int number)
{
    (void)number;
    *hurry_flag = true;
}

void child_allow_interrupts(_Atomic bool *hurry)
{
    static const int interrupts[] = {SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_handler = hurry ? ask_for_hurry : SIG_DFL,
                               .sa_flags = SA_RESETHAND | SA_RESTART};
    sigset_t allowed;

    hurry_flag = hurry;
    sigemptyset(&allowed);
    for (size_t i = 0; i < ARRAY_COUNT(interrupts); i++) {
        /* Ignoring a signal also discards it. */
        if (signal(interrupts[i], SIG_IGN) != SIG_IGN)
            sigaction(interrupts[i], &action, NULL);
        sigaddset(&allowed, interrupts[i]);
    }
    sigprocmask(SIG_UNBLOCK, &allowed, NULL);
}

int child_pass_status(int wait_status)
{
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    if (WTERMSIG(wait_status) == SIGINT) {
        sigset_t interrupt;

        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
        sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    }
    return STATUS_SIGNAL_BASE + WTERMSIG(wait_status);
}
