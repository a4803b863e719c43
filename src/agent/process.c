/* The ways out of a process that skip its exit handlers. These may run in a signal handler or in
 * the child of vfork, so they take no lock and allocate nothing. */
#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/layer.h"
#include "agent/lookup.h"
#include "agent/snapshots.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists. */
/* X(function, parameters, arguments) */
#define EXEC_FUNCTIONS(X)                                                                      \
    X(execv, (const char *path, char *const argv[]), (path, argv))                             \
    X(execvp, (const char *file, char *const argv[]), (file, argv))                            \
    X(execve, (const char *path, char *const argv[], char *const envp[]), (path, argv, envp))  \
    X(execvpe, (const char *file, char *const argv[], char *const envp[]), (file, argv, envp)) \
    X(fexecve, (int fd, char *const argv[], char *const envp[]), (fd, argv, envp))             \
    X(execveat, (int fd, const char *path, char *const argv[], char *const envp[], int flags), \
      (fd, path, argv, envp, flags))

#define NEXT_FIELD(function, parameters, arguments) int(*function) parameters;
static struct {
    EXEC_FUNCTIONS(NEXT_FIELD)
    void (*_Atomic exit)(int); /* found last */
} next;

/* Another library's constructor may get to a hook before this has run. */
__attribute__((constructor)) static void find_next_functions(void)
{
    if (next.exit)
        return;
#define FIND_NEXT(function, parameters, arguments) next.function = lookup_next(#function);
    EXEC_FUNCTIONS(FIND_NEXT)
    next.exit = lookup_next("_exit");
}

#define EXEC_HOOK(function, parameters, arguments)                                       \
    AGENT_EXPORT int function parameters;                                                \
    int function parameters                                                              \
    {                                                                                    \
        find_next_functions();                                                           \
        if (!next.function) {                                                            \
            errno = ENOSYS;                                                              \
            return -1;                                                                   \
        }                                                                                \
        bool settled = snapshots_settle();                                               \
        int result = next.function arguments;                                            \
        if (errno == EFAULT && agent_layer.open_for_exec && agent_layer.open_for_exec()) \
            result = next.function arguments;                                            \
        if (settled)                                                                     \
            snapshots_resume();                                                          \
        return result;                                                                   \
    }
EXEC_FUNCTIONS(EXEC_HOOK)
/* NOLINTEND(bugprone-macro-parentheses) */

enum list_form { LIST_PATH, LIST_SEARCH, LIST_ENVIRONMENT };

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest)
{
    size_t count = 0;
    va_list ahead;

    va_copy(ahead, rest);
    for (const char *argument = first; argument; argument = va_arg(ahead, const char *))
        count++;
    va_end(ahead);

    char **argv = alloca((count + 1) * sizeof *argv);
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    if (form == LIST_SEARCH)
        return execvp(path, argv);
    return execve(path, argv, form == LIST_PATH ? environ : va_arg(rest, char **));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): program is a declarator. */
#define EXEC_LIST_HOOK(function, program, form)                          \
    AGENT_EXPORT int function(const char *program, const char *arg, ...) \
    {                                                                    \
        va_list rest;                                                    \
        va_start(rest, arg);                                             \
        int result = exec_list(form, program, arg, rest);                \
        va_end(rest);                                                    \
        return result;                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
EXEC_LIST_HOOK(execl, path, LIST_PATH)
EXEC_LIST_HOOK(execlp, file, LIST_SEARCH)
EXEC_LIST_HOOK(execle, path, LIST_ENVIRONMENT)

AGENT_EXPORT void _exit(int status)
{
    find_next_functions();
    snapshots_settle();
    if (next.exit)
        next.exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

AGENT_EXPORT void _Exit(int status)
{
    _exit(status);
}
