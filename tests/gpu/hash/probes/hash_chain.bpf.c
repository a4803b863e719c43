/* The churn of hash_totals in one chain: this stride undoes the hash's multiplication. */
#ifndef KEYS
#define KEYS 13
#endif
#define POT_STRIDE 0x0e8b2f51u
#include "hash_totals.bpf.c" /* NOLINT(bugprone-suspicious-include) */
