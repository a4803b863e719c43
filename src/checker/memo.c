#include "checker/memo.h"

#include <stdatomic.h>

enum { ROWS = 1 << 15, WAYS = 8 };

/* A key's low bits choose the row. A slot has its high bits, and below them the value. */
static _Alignas(64) _Atomic uint64_t rows[ROWS][WAYS];

static _Atomic uint64_t *find(uint64_t key, uint64_t *content)
{
    _Atomic uint64_t *row = rows[key % ROWS];

    for (unsigned way = 0; way < WAYS; way++) {
        *content = row[way];
        if (!*content || (*content ^ key) < MEMO_LIMIT)
            return &row[way];
    }
    *content = 0;
    return &row[key / ROWS % WAYS];
}

uint32_t memo_get(uint64_t key)
{
    uint64_t content;

    find(key, &content);
    return content % MEMO_LIMIT;
}

void memo_put(uint64_t key, uint32_t value)
{
    uint64_t content;

    *find(key, &content) = key - key % MEMO_LIMIT + value;
}
