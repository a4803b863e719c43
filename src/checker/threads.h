/* The program's threads. A record is made without malloc, at first need, and is reused once its
 * thread has ended. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "checker/edges.h"
#include "race/steps.h"

struct host_log;

struct host_thread {
    struct host_thread *next;
    _Atomic pid_t id; /* 0 if the record is free */
    _Atomic bool has_ended, is_shown;
    bool is_applications; /* not the driver's or warpbee's */
    bool is_pooled;       /* made by a library whose threads meet by atomics alone */
    uint64_t number;      /* never reused, unlike the id */

    /* Under the checker's lock. */
    struct race_timeline timeline;
    struct race_step *function; /* the host function that it runs, or NULL */
    _Atomic bool in_function;   /* also if that has no step */
    uint64_t edges_taken_in;    /* their version */

    /* The thread's own. */
    struct edge_clock edges;
    struct host_log *_Atomic log;
    bool is_known_to_checker; /* it has taken the lock or logged, so it is freed under the lock */
    unsigned farewells;
    void *(*run)(void *);
    void *argument;
};

/* Above 0 while a thread runs the checker, or the driver for it. Its locks then give no edges, and
 * its accesses are not the program's. */
extern __thread unsigned thread_depth_inside __attribute__((tls_model("initial-exec")));

/* NULL if memory ran out. Safe in a signal handler. */
struct host_thread *thread_self(void);

/* Whether the caller runs a host function. This makes no record. */
bool thread_is_in_function(void);

/* A record for a thread that the code at `creator` is about to make, which follows the calling
 * one. Give it to thread_begin, as that thread's function and argument, or to thread_abandon. */
struct host_thread *thread_prepare(uint64_t creator, void *(*run)(void *), void *argument);
void *thread_begin(void *record);
void thread_abandon(struct host_thread *thread);

/* Has the thread follow those that it is trusted to. Safe in a signal handler. */
void thread_follow_trusted(struct host_thread *thread);

/* Between the calling thread's edges and its timeline. checker_lock and checker_unlock do this. */
void thread_take_in_edges(void);
void thread_give_out_edges(void);

/* Before the record first holds a pointer to the heap. Not for a signal handler. */
void thread_show_to_leak_checker(struct host_thread *thread);

/* For one that has ended, once its log is drained. Needs the lock. */
void thread_recycle(struct host_thread *thread);

/* The list only grows, so it can be walked at any time. */
struct host_thread *threads_first(void);

/* Whether every live thread of the application follows the step. Needs the lock. */
bool threads_all_follow(const struct race_step *step);

/* Around a host function, on the thread that runs it. Its accesses go to the step, which may be
 * NULL, and which leaving closes. Both need the lock. */
void thread_enter_function(struct race_step *step);
void thread_leave_function(void);
