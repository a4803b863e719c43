#include "checker/threads.h"

#include <limits.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/host_log.h"
#include "checker/libc_next.h"
#include "checker/libraries.h"
#include "hostwatch/hostwatch.h"
#include "hostwatch/signals.h"

#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum { ID_NOT_YET_KNOWN = -1 };

__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);

THREAD_LOCAL unsigned thread_depth_inside;
static THREAD_LOCAL struct host_thread *self;
static THREAD_LOCAL bool self_has_ended;

static struct host_thread *_Atomic first;
static _Atomic uint64_t last_number;
static pthread_key_t farewell_key;
static _Atomic bool has_farewell_key;

struct host_thread *threads_first(void)
{
    return first;
}

static struct host_thread *claim_record(void)
{
    struct host_thread *thread;

    for (thread = first; thread; thread = thread->next)
        if (!thread->id &&
            atomic_compare_exchange_strong(&thread->id, &(pid_t){0}, ID_NOT_YET_KNOWN))
            return thread;
    thread = mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (thread == MAP_FAILED)
        return NULL;
    thread->id = ID_NOT_YET_KNOWN;
    thread->next = first;
    while (!atomic_compare_exchange_weak(&first, &thread->next, thread))
        continue;
    return thread;
}

static struct host_thread *new_record(enum library_kind creator)
{
    struct host_thread *thread = claim_record();

    if (!thread)
        return NULL;
    thread->is_applications = creator == LIBRARY_APPLICATION || creator == LIBRARY_THREAD_POOL;
    thread->is_pooled = creator == LIBRARY_THREAD_POOL;
    thread->number = ++last_number;
    thread->is_known_to_checker = false;
    thread->farewells = 0;
    return thread;
}

void thread_abandon(struct host_thread *thread)
{
    edge_clock_clear(&thread->edges);
    thread->has_ended = false;
    thread->id = 0;
}

void thread_recycle(struct host_thread *thread)
{
    race_clock_free(&thread->timeline.clock);
    thread_abandon(thread);
}

static bool is_detached(void)
{
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;

    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_DETACHED;
}

/* The C library has a detached thread block every signal, and then free memory. */
static void open_heap_for_last_steps(void)
{
    hostwatch_close_abandoned();
    if (!hostwatch_pass_anywhere().method && holds_may_share_heap() && is_detached())
        holds_spare_heap(false);
}

/* Other keys' destructors may still lock or call CUDA, so this waits for their last round. */
static void say_farewell(void *record)
{
    struct host_thread *thread = record;

    edges_release(&thread->edges, (uintptr_t)pthread_self());
    if (++thread->farewells < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(farewell_key, thread);
        return;
    }
    open_heap_for_last_steps();
    self_has_ended = true;
    self = NULL;
    if (!thread->is_known_to_checker) {
        thread_abandon(thread);
        return;
    }
    thread->has_ended = true;
    host_log_note_end();
}

static void adopt(struct host_thread *thread)
{
    thread->id = gettid();
    self = thread;
    if (has_farewell_key)
        pthread_setspecific(farewell_key, thread);
}

struct host_thread *thread_self(void)
{
    if (self || self_has_ended)
        return self;
    int saved_errno = errno;
    struct host_thread *thread = new_record(LIBRARY_APPLICATION);

    if (thread)
        adopt(thread);
    errno = saved_errno;
    return thread;
}

bool thread_is_in_function(void)
{
    return self && self->in_function;
}

/* A child that is forked before cuInit is checked as a process of its own. */
static void forget_others_in_child(void)
{
    for (struct host_thread *thread = first; thread; thread = thread->next)
        if (thread == self)
            thread->id = gettid();
        else if (!thread->is_known_to_checker)
            thread_abandon(thread);
}

/* An early key needs no memory when it is set, which may be in a signal handler. */
__attribute__((constructor)) static void start_with_first_thread(void)
{
    has_farewell_key = !pthread_key_create(&farewell_key, say_farewell);
    pthread_atfork(NULL, NULL, forget_others_in_child);
    thread_self();
}

struct host_thread *thread_prepare(uint64_t creator, void *(*run)(void *), void *argument)
{
    libc_find_all();
    bool is_inside = thread_depth_inside || agent_is_inside();
    struct host_thread *parent = thread_self();
    struct host_thread *thread = new_record(is_inside ? LIBRARY_OWN : library_kind_at(creator));

    if (!thread)
        return NULL;
    thread_show_to_leak_checker(thread);
    thread->run = run;
    thread->argument = argument;
    if (parent && thread->is_applications)
        edge_clock_copy(&thread->edges, &parent->edges);
    return thread;
}

void *thread_begin(void *record)
{
    struct host_thread *thread = record;

    /* A signal handler or a sanitizer may have needed a record already. */
    if (self && !self->is_known_to_checker)
        thread_abandon(self);
    adopt(thread);
    signals_adopt_mask();
    return thread->run(thread->argument);
}

void thread_follow_trusted(struct host_thread *thread)
{
    bool trusts_all = thread->is_pooled || checker.options.trust_host_threads;

    edges_acquire(&thread->edges, trusts_all ? EDGES_OF_ALL_THREADS : EDGES_OF_POOLS);
}

/* A program's leak checker does not scan our mappings unless it is told of them. */
void thread_show_to_leak_checker(struct host_thread *thread)
{
    if (__lsan_register_root_region && !atomic_exchange(&thread->is_shown, true))
        __lsan_register_root_region(thread, sizeof *thread);
}

void thread_take_in_edges(void)
{
    static struct race_ticks room[RACE_MAX_CHAINS];
    struct host_thread *thread = thread_self();

    if (!thread)
        return;
    thread->is_known_to_checker = true;
    thread_show_to_leak_checker(thread);
    if (!thread->is_applications)
        return;
    thread_follow_trusted(thread);
    if (thread->edges_taken_in == thread->edges.version)
        return;
    thread->edges_taken_in = thread->edges.version;
    struct race_clock acquired = edge_clock_read(&thread->edges, room);

    race_order_join(checker.order, &thread->timeline.clock, &acquired, RACE_GUARANTEED);
}

static void follow(struct host_thread *thread, const struct race_clock *earlier)
{
    checker.order->lost_edge |= !edge_clock_follow(&thread->edges, earlier);
    allocations_note_awaited(earlier);
    edges_release(&thread->edges, EDGES_OF_ALL_THREADS);
    if (thread->is_pooled)
        edges_release(&thread->edges, EDGES_OF_POOLS);
}

void thread_give_out_edges(void)
{
    if (self && self->is_applications)
        follow(self, &self->timeline.clock);
}

bool threads_all_follow(const struct race_step *step)
{
    for (struct host_thread *thread = first; step && thread; thread = thread->next) {
        if (!thread->id || thread->has_ended || !thread->is_applications || thread->is_pooled)
            continue;
        if (thread->edges.chains[step->chain].guaranteed < step->tick &&
            race_clock_at(&thread->timeline.clock, step->chain).guaranteed < step->tick)
            return false;
    }
    return true;
}

/* A thread that the function wakes follows the stream's work up to here. */
void thread_enter_function(struct race_step *step)
{
    if (!self) {
        race_step_close(checker.order, step);
        return;
    }
    self->function = step;
    self->in_function = true;
    if (step)
        follow(self, &step->clock);
}

void thread_leave_function(void)
{
    if (!self)
        return;
    race_step_close(checker.order, self->function);
    self->function = NULL;
    self->in_function = false;
    if (!self->is_applications)
        edge_clock_clear(&self->edges);
}
