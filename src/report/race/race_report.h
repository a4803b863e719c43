/* What `warpbee race` found and what it could not check, as text or JSON. Write errors show in
 * ferror. */
#pragma once

#include "report/race/suppressions.h"

struct unchecked {
    const char *what;
    uint64_t count; /* 0 if it cannot be counted */
};

/* A zeroed report is empty. */
struct race_report {
    struct report base; /* the kernels, sites and notes, and the arena */
    struct suppressions suppressions;
    struct finding_list findings;
    size_t races, unguaranteed, suppressed; /* which come in this order */
    VEC(struct unchecked) unchecked;
    uint64_t tallies[RACE_TALLIES];
    uint32_t processes, probed_kernels;

    /* The caller's. */
    char *const *command;
    int wait_status;
};

/* Call it once, after loading the suppressions and setting the caller's fields. */
int race_report_gather(struct race_report *report, const struct shared_memory *shared,
                       const struct trace_result *result, struct error *error);
void race_report_free(struct race_report *report);

void race_report_print_text(FILE *out, const struct race_report *report);
void race_report_print_json(FILE *out, const struct race_report *report);

/* One entry of the text. Paths below the folder, which may be NULL, are shown without it. */
void finding_print_text(FILE *out, const struct found_pair *finding, size_t number,
                        const char *folder);
