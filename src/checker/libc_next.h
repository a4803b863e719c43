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

/* The definition that ours hides; if there is none, a function that fails with ENOSYS. The first
 * call needs the dynamic linker, so a constructor should make it for what a signal handler calls.
 */
void *libc_find(struct libc_function *function);

#define LIBC_WORDS \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g
#define LIBC_WORD_VALUES a, b, c, d, e, f, g
enum { LIBC_WORD_COUNT = 7 };

typedef int64_t libc_call(LIBC_WORDS);

static inline void *libc_pointer(uint64_t word)
{
    return (void *)(uintptr_t)word;
}
