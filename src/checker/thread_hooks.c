/* The C library's calls by which threads order each other. */
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/libc_next.h"
#include "checker/libraries.h"
#include "hostwatch/hostwatch.h"

/* Libraries' constructors lock before a sanitizer has started. */
#define HOOK AGENT_EXPORT __attribute__((no_sanitize("address", "undefined")))

enum { MAX_OBJECT_BYTES = sizeof(pthread_rwlock_t) };

/* CUDA's own locks order nothing that a program may rely on. A host function may end by jumping to
 * one of the program's, which then returns to the runtime's wrapper. */
static struct edge_clock *edges_of_caller(const void *caller)
{
    if (thread_depth_inside ||
        (library_is_own_or_cudas((uintptr_t)caller) && !thread_is_in_function()))
        return NULL;
    struct host_thread *thread = thread_self();

    return thread && (thread->is_applications || thread->in_function) ? &thread->edges : NULL;
}

/* Declares `edges`, which is NULL if the call gives none. */
#define FIND_EDGES()           \
    struct edge_clock *edges = \
        checker_state == CHECKER_RUNNING ? edges_of_caller(__builtin_return_address(0)) : NULL
#define RELEASE(object) (edges ? edges_release(edges, (uintptr_t)(object)) : (void)0)
#define ACQUIRE(object) (edges ? edges_acquire(edges, (uintptr_t)(object)) : (void)0)

/* The C library aborts if a futex lies on a protected page, as a neighbour of registered memory
 * may. Yields the call's result. */
#define REACHING(object, call)                                                           \
    ({                                                                                   \
        struct hostwatch_pass object##_pass = {0};                                       \
        if (checker_state != CHECKER_WAITING)                                            \
            object##_pass = hostwatch_pass_begin((uintptr_t)(object), MAX_OBJECT_BYTES); \
        int object##_result = (call);                                                    \
        if (object##_pass.method)                                                        \
            hostwatch_pass_close(&object##_pass);                                        \
        object##_result;                                                                 \
    })

/* The checker may start while a call waits, so the edges are looked for again after it. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists. */
#define ACQUIRES(function, parameters, ...)                              \
    HOOK int function parameters                                         \
    {                                                                    \
        int result = REACHING(object, LIBC_NEXT(function)(__VA_ARGS__)); \
        FIND_EDGES();                                                    \
        if (!result || result == EOWNERDEAD)                             \
            ACQUIRE(object);                                             \
        return result;                                                   \
    }

#define RELEASES(function, type)                              \
    HOOK int function(type *object)                           \
    {                                                         \
        FIND_EDGES();                                         \
        RELEASE(object);                                      \
        return REACHING(object, LIBC_NEXT(function)(object)); \
    }

/* Whatever the result, the caller has the mutex again. */
#define WAITS(function, parameters, ...)                                                  \
    HOOK int function parameters                                                          \
    {                                                                                     \
        {                                                                                 \
            FIND_EDGES();                                                                 \
            RELEASE(mutex);                                                               \
        }                                                                                 \
        int result = REACHING(object, REACHING(mutex, LIBC_NEXT(function)(__VA_ARGS__))); \
        FIND_EDGES();                                                                     \
        ACQUIRE(mutex);                                                                   \
        if (!result)                                                                      \
            ACQUIRE(object);                                                              \
        return result;                                                                    \
    }

#define UNTIL const struct timespec *until
#define LOCKS(prefix, name, type)                                        \
    ACQUIRES(prefix##name, (type * object), object)                      \
    ACQUIRES(prefix##try##name, (type * object), object)                 \
    ACQUIRES(prefix##timed##name, (type * object, UNTIL), object, until) \
    ACQUIRES(prefix##clock##name, (type * object, clockid_t id, UNTIL), object, id, until)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the macros name them. */
/* clang-format off */
LOCKS(pthread_mutex_, lock, pthread_mutex_t)
LOCKS(pthread_rwlock_, rdlock, pthread_rwlock_t)
LOCKS(pthread_rwlock_, wrlock, pthread_rwlock_t)
LOCKS(sem_, wait, sem_t)
ACQUIRES(pthread_spin_lock, (pthread_spinlock_t *object), object)
ACQUIRES(pthread_spin_trylock, (pthread_spinlock_t *object), object)
ACQUIRES(mtx_lock, (mtx_t *object), object)
ACQUIRES(mtx_trylock, (mtx_t *object), object)
ACQUIRES(mtx_timedlock, (mtx_t *object, UNTIL), object, until)

RELEASES(pthread_mutex_unlock, pthread_mutex_t)
RELEASES(pthread_rwlock_unlock, pthread_rwlock_t)
RELEASES(pthread_spin_unlock, pthread_spinlock_t)
RELEASES(pthread_cond_signal, pthread_cond_t)
RELEASES(pthread_cond_broadcast, pthread_cond_t)
RELEASES(sem_post, sem_t)
RELEASES(mtx_unlock, mtx_t)
RELEASES(cnd_signal, cnd_t)
RELEASES(cnd_broadcast, cnd_t)

#define CONDITION pthread_cond_t *object, pthread_mutex_t *mutex
WAITS(pthread_cond_wait, (CONDITION), object, mutex)
WAITS(pthread_cond_timedwait, (CONDITION, UNTIL), object, mutex, until)
WAITS(pthread_cond_clockwait, (CONDITION, clockid_t id, UNTIL), object, mutex, id, until)
WAITS(cnd_wait, (cnd_t *object, mtx_t *mutex), object, mutex)
WAITS(cnd_timedwait, (cnd_t *object, mtx_t *mutex, UNTIL), object, mutex, until)

ACQUIRES(pthread_join, (pthread_t object, void **out), object, out)
ACQUIRES(pthread_tryjoin_np, (pthread_t object, void **out), object, out)
ACQUIRES(pthread_timedjoin_np, (pthread_t object, void **out, UNTIL), object, out, until)
ACQUIRES(pthread_clockjoin_np, (pthread_t object, void **out, clockid_t id, UNTIL),
         object, out, id, until)
ACQUIRES(thrd_join, (thrd_t object, int *out), object, out)
/* clang-format on */

/* These two give no edge, but must be of the version that the others are. */
HOOK int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    return LIBC_NEXT(pthread_cond_init)(condition, attributes);
}

HOOK int pthread_cond_destroy(pthread_cond_t *condition)
{
    return REACHING(condition, LIBC_NEXT(pthread_cond_destroy)(condition));
}

HOOK int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    {
        FIND_EDGES();
        RELEASE(barrier);
    }
    int result = REACHING(barrier, LIBC_NEXT(pthread_barrier_wait)(barrier));

    FIND_EDGES();
    ACQUIRE(barrier);
    return result;
}

/* The routine takes no argument, and may call pthread_once itself. */
static __thread struct once {
    pthread_once_t *control;
    void (*routine)(void);
    const void *caller;
} pending_once __attribute__((tls_model("initial-exec")));

__attribute__((no_sanitize("address", "undefined"))) static void run_once(void)
{
    struct once once = pending_once;

    library_call_program(once.routine, 0, 0, 0);
    struct edge_clock *edges =
        checker_state == CHECKER_RUNNING ? edges_of_caller(once.caller) : NULL;

    RELEASE(once.control);
}

HOOK int pthread_once(pthread_once_t *control, void (*routine)(void))
{
    struct once interrupted = pending_once;

    pending_once = (struct once){control, routine, __builtin_return_address(0)};
    int result = LIBC_NEXT(pthread_once)(control, run_once);

    pending_once = interrupted;
    FIND_EDGES();
    ACQUIRE(control);
    return result;
}

HOOK int pthread_create(pthread_t *out, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *argument)
{
    struct host_thread *thread =
        checker_state == CHECKER_OFF
            ? NULL
            : thread_prepare((uintptr_t)__builtin_return_address(0), run, argument);

    if (!thread)
        return LIBC_NEXT(pthread_create)(out, attributes, run, argument);
    int result = LIBC_NEXT(pthread_create)(out, attributes, thread_begin, thread);

    if (result)
        thread_abandon(thread);
    return result;
}

static int begin_c11_thread(void *record)
{
    return (int)(intptr_t)thread_begin(record);
}

/* The result comes back in the same register whichever type it has. */
HOOK int thrd_create(thrd_t *out, thrd_start_t run, void *argument)
{
    struct host_thread *thread =
        checker_state == CHECKER_OFF
            ? NULL
            : thread_prepare((uintptr_t)__builtin_return_address(0), (void *)run, argument);

    if (!thread)
        return LIBC_NEXT(thrd_create)(out, run, argument);
    int result = LIBC_NEXT(thrd_create)(out, begin_c11_thread, thread);

    if (result != thrd_success)
        thread_abandon(thread);
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
