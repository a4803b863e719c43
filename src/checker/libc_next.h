/* Hooks for the C library's functions that take integers and pointers, passed on as whole words. */
#pragma once

#include <stdint.h>

/* Declares hook_NAME, which the library exports as NAME, whatever the headers say of that. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators. */
#define LIBC_HOOK(type, name, parameters)                                              \
    __attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
    type hook_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

struct libc_function {
    const char *name;
    void *_Atomic address;
};

/* Defines one that libc_find_all knows of. */
#define LIBC_FUNCTION(variable, symbol)                       \
    static struct libc_function variable = {.name = #symbol}; \
    static struct libc_function *variable##_entry             \
        __attribute__((section("libc_functions"), used)) = &variable

/* The definition that ours hides; if there is none, a function that fails with ENOSYS. */
void *libc_find(struct libc_function *function);

#define LIBC_NEXT(function)                       \
    ({                                            \
        LIBC_FUNCTION(next, function);            \
        (__typeof__(function) *)libc_find(&next); \
    })

/* A lookup is unsafe in a signal handler, clears dlerror, and waits for the constructors that
 * another thread's dlopen runs. So all are made at the start, or before an earlier thread is. */
void libc_find_all(void);

/* Those that come in registers. A seventh lies in the caller's frame, where a hook must not claim
 * one that was not passed: the compiler would write it back. */
#define LIBC_WORDS uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f
#define LIBC_WORD_VALUES a, b, c, d, e, f
enum { LIBC_WORD_COUNT = 7 };

typedef int64_t libc_call(LIBC_WORDS, uint64_t g);

static inline void *libc_pointer(uint64_t word)
{
    return (void *)(uintptr_t)word;
}
