#include "shim/next.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"

enum function { NEXT_syscall, NEXT_ioctl, NEXT_epoll_ctl, NEXT_fopen64 };

static const char *const names[] = {"syscall", "ioctl", "epoll_ctl", "fopen64"};

static void *find(enum function function)
{
    static void *_Atomic found[ARRAY_COUNT(names)];

    if (!found[function])
        found[function] = dlsym(RTLD_NEXT, names[function]);
    return found[function];
}

/* dlsym must not be left to a signal handler, or to an allocator that is setting itself up. */
__attribute__((constructor)) static void find_all(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        find(i);
}

#define NEXT(name) ((__typeof__(name) *)find(NEXT_##name))

long next_syscall(long number, const long args[SYSCALL_ARGUMENTS])
{
    return NEXT(syscall)(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

int next_ioctl(int fd, unsigned long request, unsigned long argument)
{
    return NEXT(ioctl)(fd, request, argument);
}

int next_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    return NEXT(epoll_ctl)(epoll, operation, fd, event);
}

FILE *next_fopen(const char *path, const char *mode)
{
    return NEXT(fopen64)(path, mode);
}
