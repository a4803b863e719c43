#include "shim/shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/escape.h"
#include "shim/meeting.h"
#include "shim/server.h"

enum { EXIT_PATIENCE_S = 5 };

struct shim shim;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;
static __thread bool holds_lock;

/* A static libbpf is compiled for programs, and reaches stderr in a way that a library cannot. The
 * linker sends all our uses of it to this copy. */
extern FILE *__real_stderr;
FILE *__wrap_stderr;

/* The loader's children are not loaders. The text is edited in place, as setenv would race with
 * other threads. */
static void leave_preload_list(void)
{
    char *list = getenv("LD_PRELOAD");
    Dl_info self;
    char *start = list && dladdr(&shim, &self) ? strstr(list, self.dli_fname) : NULL;

    if (!start)
        return;
    const char *rest = start + strlen(self.dli_fname);

    rest += strspn(rest, ": ");
    memmove(start, rest, strlen(rest) + 1);
}

static int wake(struct error *error)
{
    if (!shim.service)
        shim.service = bpf_service_new();
    if (!shim.service)
        return error_no_memory(error);
    shim.verify = meeting_get_options();
    shim.backend = meeting_get_backend();
    owner = getpid();
    int status = server_start(error);

    if (status)
        owner = 0;
    else
        leave_preload_list();
    return status;
}

int shim_enter(struct error *error)
{
    if (!__wrap_stderr)
        __wrap_stderr = __real_stderr;
    if (owner && owner != getpid())
        return error_set(error, EPERM,
                         "a forked child of the loader cannot call bpf(): fork before loading");
    pthread_mutex_lock(&lock);
    holds_lock = true;
    int status = owner ? 0 : wake(error);

    if (status)
        shim_leave();
    return status;
}

bool shim_enter_if_awake(void)
{
    return owner && owner == getpid() && !holds_lock && !shim_enter(NULL);
}

void shim_leave(void)
{
    holds_lock = false;
    pthread_mutex_unlock(&lock);
}

bool shim_is_caller(void)
{
    return holds_lock;
}

/* A signal handler may have called exit in the middle of anything. */
__attribute__((destructor)) static void finish(void)
{
    struct timespec deadline = {.tv_sec = time(NULL) + EXIT_PATIENCE_S};

    if (owner != getpid() || holds_lock || pthread_mutex_timedlock(&lock, &deadline))
        return;
    holds_lock = true;
    server_finish();
    shim_leave();
}

void shim_say(const char *format, ...)
{
    static __thread char last[1024];
    char text[sizeof last];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!strcmp(text, last))
        return;
    memcpy(last, text, sizeof last);
    flockfile(stderr);
    fputs("warpbee: ", stderr);
    escape_text(stderr, text);
    fputc('\n', stderr);
    funlockfile(stderr);
}

struct file_id file_id_of(int fd)
{
    struct stat status;

    return fstat(fd, &status) ? (struct file_id){0}
                              : (struct file_id){status.st_dev, status.st_ino};
}
