/* A few pages under the watch, and a record of what it saw. */
#pragma once

#include "hostwatch/hostwatch.h"
#include "support/test.h"

enum { PAGES = 8, BYTES = PAGES * X86_PAGE, KEPT_ACCESSES = 64 };

extern uint8_t *memory; /* admitted, and zeroed for each test */
extern enum hostwatch_method method;

extern struct seen {
    _Atomic unsigned faults, undecoded, contended, count;
    struct x86_access list[KEPT_ACCESSES];
    void (*also)(void); /* runs in the observer */
} seen;

/* Runs the tests with each method that this machine has, in a process for each. A test's initial
 * state is the signal that must end it, if any. */
int run_watched_tests(const struct CMUnitTest *tests, size_t count);

void watch_all(void);
void unwatch_all(void);

static inline uint64_t address_of(size_t offset)
{
    return (uintptr_t)memory + offset;
}

static inline volatile uint8_t *byte_at(size_t offset)
{
    return memory + offset;
}

/* Gives the wait status of a child that runs the function. */
int status_of(void (*function)(void));
