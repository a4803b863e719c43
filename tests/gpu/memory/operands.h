/* What a probe and the test program each add up over tensor copies. */
#pragma once

#include "ledger.h"

static inline unsigned long long tensor_copy_digest(const unsigned long long map[8],
                                                    const int coordinates[5], unsigned rank,
                                                    unsigned offsets)
{
    unsigned long long digest = rank + 8ull * offsets;

    for (int i = 0; i < 5; i++)
        digest = LEDGER_MIX(digest + (unsigned)coordinates[i]);
    for (int i = 0; i < 8; i++)
        digest = LEDGER_MIX(digest + map[i]);
    return digest;
}
