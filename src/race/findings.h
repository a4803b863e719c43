/* Conflicting accesses without a guaranteed order, one entry for each pair of sites. */
#pragma once

#include "race/access.h"
#include "race/completion.h"

enum { RACE_MAX_FINDINGS = 10000 };

struct race_region {
    uint64_t start, size;
    enum race_memory_kind kind;
    uint64_t tag; /* the caller's name for where it was allocated */
};

struct race_conflict {
    struct race_actor first, second; /* in the order of their calls */
    enum race_strength strength;     /* unordered is a race; unguaranteed is the lower severity */
    uint64_t address;
    struct race_region region;
};

struct race_finding {
    struct race_conflict example; /* the first of the worst severity */
    uint64_t count;               /* of reported accesses that met the other site */
    uint64_t last_report;
};

/* What tells findings apart: each side's site and its call's place, the lower side first. */
struct race_pair {
    unsigned __int128 low, high;
};

struct race_pair race_conflict_pair(const struct race_conflict *conflict);
int race_pairs_compare(struct race_pair a, struct race_pair b);

/* Zeroed, it is empty. */
struct race_findings {
    VEC(struct race_finding) list; /* sorted by their pairs */
    uint64_t dropped_conflicts;
    uint64_t changes; /* rises whenever the list may have changed */
};

/* The conflicts of one report, numbered from 1, count once for each pair of sites. */
void race_findings_add(struct race_findings *findings, const struct race_conflict *conflict,
                       uint64_t report);
