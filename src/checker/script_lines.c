#include "checker/script_lines.h"

#include "checker/memo.h"

static uint32_t words[MEMO_LIMIT / 2];
static _Atomic uint64_t used_words;

static const uint64_t capacity = sizeof words / sizeof *words - 1;

uint32_t script_line_new(uint32_t line, size_t text_size)
{
    size_t count = (sizeof(struct shared_race_line) + text_size) / sizeof *words + 1;
    uint64_t before = atomic_fetch_add(&used_words, count);

    if (before + count > capacity)
        return 0;
    script_line_get(before + 1)->line = line;
    return before + 1;
}

struct shared_race_line *script_line_get(uint32_t number)
{
    return (struct shared_race_line *)&words[number];
}

bool script_lines_overflowed(void)
{
    return used_words > capacity;
}
