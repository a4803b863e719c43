/* All that the shim exports. What is not about eBPF goes straight on. */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/buffers.h"
#include "shim/calls.h"
#include "shim/next.h"
#include "shim/pmu.h"
#include "shim/rings.h"

#define EXPORT __attribute__((visibility("default")))

static int conclude(int result, const struct error *error)
{
    if (result >= 0)
        return result;
    if (*error->text)
        shim_say("%s", error->text);
    errno = -result;
    return -1;
}

static long answer(long number, const long args[SYSCALL_ARGUMENTS])
{
    struct error error;

    *error.text = '\0';
    int result = shim_enter(&error);

    if (!result) {
        result = number == SYS_bpf
                     ? call_bpf((int)args[0], (void *)args[1], (unsigned)args[2], &error)
                     : call_perf_event_open((void *)args[0], (pid_t)args[1], &error);
        shim_leave();
    }
    return conclude(result, &error);
}

static long open_linux_event(const long args[SYSCALL_ARGUMENTS])
{
    long result = next_syscall(SYS_perf_event_open, args);
    int code = errno;

    if (result < 0 && shim_enter_if_awake()) {
        shim_say("a perf event or tracepoint is left to Linux, which refused it: %s",
                 strerror(code));
        shim_leave();
    }
    errno = code;
    return result;
}

/* Like the real one, this reads six arguments however many were passed. It has another name in C,
 * since the linker wraps calls of syscall. */
long hook_syscall(long number, ...) __asm__("syscall");

EXPORT __attribute__((no_sanitize_address)) long hook_syscall(long number, ...)
{
    long args[SYSCALL_ARGUMENTS];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    if ((number != SYS_bpf && number != SYS_perf_event_open) || shim_is_caller())
        return next_syscall(number, args);
    if (number == SYS_perf_event_open && pmu_classify((void *)args[0]) == EVENT_LINUX)
        return open_linux_event(args);
    return answer(number, args);
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list list;

    va_start(list, request);
    unsigned long argument = va_arg(list, unsigned long);
    va_end(list);
    if (_IOC_TYPE(request) != _IOC_TYPE(PERF_EVENT_IOC_ENABLE) || !shim_enter_if_awake())
        return next_ioctl(fd, request, argument);
    struct error error = {0};
    int result = call_perf_ioctl(fd, request, argument, &error);

    shim_leave();
    return conclude(result, &error);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

/* A ring's descriptor is an anonymous file, which Linux will not watch. */
EXPORT int epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    int result = next_epoll_ctl(epoll, operation, fd, event);

    if (!result || errno != EPERM || !shim_enter_if_awake())
        return result;
    result = buffers_watch(epoll, operation, fd, event);
    shim_leave();
    return conclude(result, &(struct error){0});
}

EXPORT FILE *fopen64(const char *path, const char *mode)
{
    FILE *file = next_fopen(path, mode);

    return file || errno == EFAULT ? file : pmu_stand_in_file(path);
}

EXPORT FILE *fopen(const char *path, const char *mode) __attribute__((alias("fopen64")));

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

EXPORT int bpftime_syscall_server__poll_gpu_ringbuf_map(int fd, void *context,
                                                        ring_callback *callback);

int bpftime_syscall_server__poll_gpu_ringbuf_map(int fd, void *context, ring_callback *callback)
{
    struct error error;

    *error.text = '\0';
    return conclude(rings_poll(fd, context, callback, &error), &error);
}
