/* Programs that never use CUDA, but have the checker's library all the same. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "transfers.h"

/* The words above a call's return address are the caller's variables, which others may change. */
static void call_below_read_only_page(void *function, long first)
{
    enum { SIZE = 16 * PAGE };
    char *stack = mmap(NULL, SIZE + PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    EXPECT(stack != MAP_FAILED && !mprotect(stack, SIZE, PROT_READ | PROT_WRITE));
    stack += SIZE;
    __asm__ volatile("xchg %%rsp, %%rbx; xor %%esi, %%esi; xor %%edx, %%edx; call *%%rax\n"
                     "xchg %%rsp, %%rbx"
                     : "+a"(function), "+D"(first), "+b"(stack)
                     :
                     : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
}

static void callers_stack(char **arguments)
{
    (void)arguments;
    call_below_read_only_page(read, -1);
    call_below_read_only_page(syscall, SYS_getpid);
}

/* A lookup would clear the error, and wait for any library's constructor that is running. */
static void first_calls(char **arguments)
{
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    sem_t semaphore;

    (void)arguments;
    EXPECT(!sem_init(&semaphore, 0, 0) && !dlopen("/no/such/library", RTLD_NOW));
    EXPECT(!sem_post(&semaphore) && !pthread_rwlock_tryrdlock(&lock));
    EXPECT(!pthread_cond_signal(&condition) && fwrite("\n", 1, 1, stderr) == 1);
    EXPECT(dlerror());
}

static void *nothing(void *unused)
{
    return unused;
}

static void *make_thread(void *function)
{
    pthread_t thread;

    EXPECT(!pthread_create(&thread, NULL, function, nothing) && !pthread_join(thread, NULL));
    return NULL;
}

static int have_thread_made(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library, (void)size, (void)unused;
    return !make_thread(make_thread);
}

/* A forked child finds this lock taken for good, if another thread had it. */
static void list_of_libraries(char **arguments)
{
    (void)arguments;
    alarm(20);
    EXPECT(dl_iterate_phdr(have_thread_made, NULL));
}

static void interposed(char **arguments)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

    (void)arguments;
    EXPECT(pthread_cond_broadcast(&condition) == EXDEV);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(callers_stack),
        SCENARIO(first_calls),
        SCENARIO(list_of_libraries),
        SCENARIO(interposed),
    };

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
