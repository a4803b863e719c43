/* Whose code an address lies in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct extent {
    uint64_t start, end;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return extent.start <= address && address < extent.end;
}

enum library_kind {
    LIBRARY_APPLICATION,
    LIBRARY_OWN,
    LIBRARY_CUDA,        /* the driver, the shared runtime, and libraries that hold a runtime */
    LIBRARY_THREAD_POOL, /* its threads meet by atomics alone, which cannot be seen */
};

/* Calls a function of the program. A hook that it reaches by a tail call has its return address in
 * here, which therefore counts as the application's code, except for library_is_own. */
void library_call_program(void *function, uint64_t a, uint64_t b, uint64_t c);

enum library_kind library_kind_at(uint64_t address);

/* Remembers warpbee's and CUDA's code for the next two, which are safe in a signal handler. */
void libraries_start(void);
bool library_is_own(uint64_t address);
bool library_is_own_or_cudas(uint64_t address);
