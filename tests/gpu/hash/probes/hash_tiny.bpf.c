/* The whole GPU races for the two places of each map of hash_totals. */
#define KEYS 2
#include "hash_totals.bpf.c" /* NOLINT(bugprone-suspicious-include) */
