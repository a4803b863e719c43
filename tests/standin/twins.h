/* Makes the twin of an entry in which a NULL stream is the calling thread's own. Arguments are
 * passed on as words, so a file of twins must not see the entries' real declarations. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define WORDS                                                                           \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, \
        uint64_t h, uint64_t i, uint64_t j, uint64_t k

extern __thread bool call_is_per_thread;

#define TWIN(name, suffix)                                       \
    EXPORTED unsigned name(WORDS), name##suffix(WORDS);          \
    unsigned name##suffix(WORDS)                                 \
    {                                                            \
        call_is_per_thread = true;                               \
        unsigned result = name(a, b, c, d, e, f, g, h, i, j, k); \
        call_is_per_thread = false;                              \
        return result;                                           \
    }
