/* Sees what the host's threads read and write in chosen memory. Its pages are protected; a thread
 * that faults there has the instruction decoded, and then runs just that one with the page open.
 *
 * Except for hostwatch_start and hostwatch_inspect, everything may be called from any thread and
 * from a signal handler, never calls malloc, and keeps errno. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "hostwatch/x86.h"

struct hostwatch_fault {
    uint64_t instruction, stack_pointer, address;
    bool is_decoded; /* otherwise there are no accesses */
    bool is_vector, is_locked;
    bool is_contended; /* another thread has the page open, so accesses may slip through */
    struct x86_accesses accesses; /* also those of the instruction outside the watched memory */
};

enum hostwatch_method { HOSTWATCH_OFF, HOSTWATCH_MPROTECT, HOSTWATCH_KEYS };

struct hostwatch_setup {
    /* Runs in a signal handler, before the instruction. It may itself touch watched memory. */
    void (*observe)(const struct hostwatch_fault *fault);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *); /* past any hook */
    bool may_use_keys;
    void (*before_death)(void); /* by a SIGSEGV or SIGTRAP of the program's own; may be NULL */
};

/* Takes over SIGSEGV and SIGTRAP, and gives the best method that passes a test. Call it once.
 * In a forked child nothing is watched. */
enum hostwatch_method hostwatch_start(struct hostwatch_setup setup);

enum hostwatch_memory {
    HOSTWATCH_WRITABLE,
    HOSTWATCH_READ_ONLY,
    HOSTWATCH_STACK,   /* or thread-local storage: a signal handler needs both */
    HOSTWATCH_UNUSUAL, /* executable, unmapped, or of mixed rights */
    HOSTWATCH_FRAGILE, /* this version of Linux would copy a pinned page after a change of rights */
};

/* For memory that the program has mapped itself, before it is admitted. */
enum hostwatch_memory hostwatch_inspect(uint64_t start, uint64_t size);

/* Memory must be admitted while it is watched. Ranges may share pages. */
bool hostwatch_admit(uint64_t start, uint64_t size, bool read_only);
void hostwatch_dismiss(uint64_t start, uint64_t size);

enum hostwatch_level { HOSTWATCH_NOTHING, HOSTWATCH_WRITES, HOSTWATCH_ACCESSES };

/* Watches may overlap. Each must be removed as it was added, also if adding it gave false, which
 * says that some page is not watched. */
bool hostwatch_add(uint64_t start, uint64_t size, enum hostwatch_level level);
void hostwatch_remove(uint64_t start, uint64_t size, enum hostwatch_level level);

enum hostwatch_reason {
    HOSTWATCH_UNSAFE,
    HOSTWATCH_UNMAPPING,    /* no watch loses anything */
    HOSTWATCH_SIGNAL_STACK, /* also for later admissions, unless one covers the whole page */
};

/* These pages stay open while they are admitted. */
void hostwatch_spare(uint64_t start, uint64_t size, enum hostwatch_reason reason);
/* How many watches have lost a page since the last call, by that or by a failure. */
uint64_t hostwatch_take_lapses(void);

/* Nothing outside these bounds is admitted, or watched. They make a miss cheap. */
extern struct hostwatch_bounds {
    _Atomic uint64_t start, end;
} hostwatch_admitted, hostwatch_watched;

static inline bool hostwatch_within(const struct hostwatch_bounds *bounds, uint64_t start,
                                    uint64_t size)
{
    uint64_t low = atomic_load_explicit(&bounds->start, memory_order_relaxed);

    return start < atomic_load_explicit(&bounds->end, memory_order_relaxed) &&
           (start >= low || size > low - start);
}

/* The first byte of such an access on a page that is watched for it, or 0. */
uint64_t hostwatch_first_seen(uint64_t start, uint64_t size, bool writes);
/* Whether any of these very bytes is admitted. */
bool hostwatch_has_admitted(uint64_t start, uint64_t size);

/* During a pass, the thread and its system calls reach a range unseen, also if a watch begins
 * meanwhile. With mprotect, so do other threads. Passes end in reverse order. Zeroed, it is none.
 */
struct hostwatch_pass {
    uint64_t start, size;
    uint32_t rights;
    uint32_t record; /* from 1, in the thread's list */
    enum hostwatch_method method;
};

struct hostwatch_pass hostwatch_pass_open(uint64_t start, uint64_t size);
void hostwatch_pass_close(const struct hostwatch_pass *pass);

/* Closes what a longjmp or a cancellation has left open. The thread must be within no pass. */
void hostwatch_close_abandoned(void);

/* A pass for all memory where that costs nothing, which is under keys. */
struct hostwatch_pass hostwatch_pass_anywhere(void);

static inline struct hostwatch_pass hostwatch_pass_begin(uint64_t start, uint64_t size)
{
    return hostwatch_within(&hostwatch_admitted, start, size) ? hostwatch_pass_open(start, size)
                                                              : (struct hostwatch_pass){0};
}

static inline void hostwatch_pass_end(const struct hostwatch_pass *pass)
{
    if (pass->method)
        hostwatch_pass_close(pass);
}
