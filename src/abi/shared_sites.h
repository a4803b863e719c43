/* The records of the shared lists that describe sites. */
#pragma once

#include "abi/shared.h"
#include "abi/site.h"

/* The base of a function that is not listed: its sites share their ids, and miss every array. */
#define SITE_UNLISTED_ID UINT32_C(0x80000000)

enum {
    SHARED_FUNCTION_NAME_BYTES = 64 << 10, /* a longer name is cut */
    SHARED_RUN_SITES = 4096,
    SHARED_RUN_TEXT_BYTES = 40 << 10,
    /* Runs of sites leave the rest of the heap to what gives ids, and to notes. */
    SHARED_RUNS_HEAP_BYTES = SHARED_HEAP_BYTES / 4 * 3,
};

/* Its first site's id is 1 plus the sites of the functions before it in the list. */
struct shared_function {
    uint64_t code_hash, sites_hash;
    uint32_t site_count, through_ptx;
    char name[];
};

/* Texts are offsets in the run's text, which starts with "". */
struct shared_site {
    uint32_t offset, line, outermost_line;
    uint16_t shape; /* by site_shape_number */
    uint16_t opcode, file, outermost_file;
};

/* Sites with consecutive ids. Their text follows them, and ends with a NUL. */
struct shared_site_run {
    uint32_t first_id, count;
    struct shared_site sites[];
};

struct shared_coverage {
    uint64_t kernel_id;
    uint64_t placed, probed, filtered, spilling, without_kernel; /* see struct site_coverage */
    char uncovered[]; /* for each kind a 4-byte count, the opcode and the reason, with NULs */
};

_Static_assert(sizeof(struct shared_site_run) + SHARED_RUN_SITES * sizeof(struct shared_site) +
                       SHARED_RUN_TEXT_BYTES <=
                   SHARED_RECORD_BYTES,
               "a run is one record");
