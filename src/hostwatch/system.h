/* System calls that pass by every hook and leave errno alone, and the module's one lock. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

#define HOSTWATCH_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Gives a negative errno value on failure. */
long system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d);

/* Zeroed memory that is never given back, or NULL. */
void *system_map(uint64_t size);

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* Gives the mask from before. */
uint64_t system_mask_signals(int how, uint64_t signals);

/* The lock spins. Its holder touches no watched memory and takes no signal, so it never waits. The
 * module's signal handler has signals blocked already, and uses the second pair. */
uint64_t guard_enter(void);
void guard_leave(uint64_t signals);
void guard_take(void);
void guard_give(void);

/* In a forked child, whose other threads are gone. */
void guard_reset(void);
