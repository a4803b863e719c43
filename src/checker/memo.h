/* One table of results that are slow to work out, by a hash of what they follow from. It may forget
 * any of them. Nothing here locks or allocates. */
#pragma once

#include <stdint.h>

enum { MEMO_LIMIT = 1 << 22 };

/* Each kind of key starts from its own seed. */
enum { MEMO_STACK = 1, MEMO_SCRIPT_INSTRUCTION, MEMO_SCRIPT_LINE };

static inline uint64_t memo_mix(uint64_t key, uint64_t word)
{
    key = (key * UINT64_C(0x9e3779b97f4a7c15) ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

/* 0 if it is not known. */
uint32_t memo_get(uint64_t key);
/* The value is above 0 and below MEMO_LIMIT. */
void memo_put(uint64_t key, uint32_t value);
