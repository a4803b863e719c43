/* Sums over a kernel's accesses, which a probe and the test program each work out. */
#pragma once

enum { LEDGER_SPACES = 4, LEDGER_ACCESSES = 4 }; /* numbered as in warpbee/probe.h */

struct sums {
    unsigned long long lanes, bytes, addresses, values;
};

struct ledger {
    struct sums of[LEDGER_SPACES][LEDGER_ACCESSES];
};

/* Not linear, so that two wrong terms do not make a right sum. */
#define LEDGER_MIX(number) (((number) ^ (number) >> 13) * 0x9e3779b97f4a7c15ull >> 7)
