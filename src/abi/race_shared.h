/* What the race checker and `warpbee race` keep in the shared memory. A record's number is 1 plus
 * its index in its list, and 0 is none. Records have no padding, since equal ones are kept once. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "abi/race_options.h"

enum {
    RACE_MAX_PUBLISHED = 1 << 16,
    RACE_MAX_UNCHECKED = 1024,
    RACE_UNCHECKED_BYTES = 2048, /* of one line */
    RACE_CALL_BYTES = 48,
    RACE_VARIABLE_BYTES = 1024,
    RACE_STACK_FRAMES = 96,
};

enum race_tally { TALLY_LAUNCHES, TALLY_TRANSFERS, TALLY_HOST_ACCESSES, RACE_TALLIES };

struct shared_race {
    struct race_options options;
    uint32_t enabled;
    _Atomic uint32_t processes; /* in which the checker started */
    _Atomic uint32_t unsettled; /* of those */
    _Atomic uint64_t tallies[RACE_TALLIES];
    /* By index in the list. The record comes first, so its count may be missing. */
    _Atomic uint64_t finding_counts[RACE_MAX_PUBLISHED];
    _Atomic uint64_t unchecked_counts[RACE_MAX_UNCHECKED];
};

/* A program or a library, as it was when the process had it loaded. The size is 0 if it was gone.
 */
struct shared_race_file {
    uint64_t size;
    int64_t modified_s, modified_ns;
    char path[];
};

/* A script's. */
struct shared_race_line {
    uint32_t line;
    char text[]; /* the file and the function, each with its NUL */
};

/* As a frame's file, it makes the offset the number of a line. */
#define RACE_SCRIPT UINT64_MAX

/* A stack is a row of these, the innermost first, and a script's after all the native ones. Without
 * a file, the offset is the address. */
struct shared_race_frame {
    uint64_t file, offset;
};

struct shared_race_note {
    uint64_t stream;
    uint32_t stack, kernel_id, graph_node, thread;
    uint16_t action, stream_kind;
    uint16_t in_stream, is_after_a_wait;
    char call[RACE_CALL_BYTES];
};

struct shared_race_actor {
    struct shared_race_note note;
    uint32_t stack;              /* of a site on the host */
    uint32_t kernel_id, site_id; /* of one in a kernel */
    int32_t device;
    uint32_t block[3], thread[3];
    uint16_t scope, writes;
    uint8_t in_kernel, has_block, has_thread, unused;
};

struct shared_race_finding {
    struct shared_race_actor actors[2]; /* in the order of their calls */
    struct shared_race_note allocation;
    uint64_t address, start, size;
    uint32_t process;
    uint16_t strength, memory_kind;
    char variable[];
};

_Static_assert(sizeof(struct shared_race_finding) == 2 * (80 + 48) + 80 + 32, "no padding");
