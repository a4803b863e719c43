/* A pair of accesses without a guaranteed order, in the user's terms. */
#pragma once

#include "abi/race_action.h"
#include "race/findings.h"
#include "report/race/code.h"

enum stream_role {
    STREAM_NONE,
    STREAM_LEGACY,
    STREAM_PER_THREAD,
    STREAM_BLOCKING,
    STREAM_NON_BLOCKING,
};

struct found_access {
    enum action action;
    bool writes;
    bool is_after_a_wait; /* of the host: some thread had synchronised with the work */
    enum race_scope scope;
    struct code_place place;
    struct code_place enqueued; /* of a kernel or a host function */
    const char *call;           /* the driver's symbol, or NULL */

    bool in_kernel;
    struct code_name kernel;
    const char *opcode; /* NULL if the instruction is not known */
    bool through_ptx;   /* so its offset is a line of PTX */
    bool has_block, has_thread;
    uint32_t block[3], thread[3];

    int device; /* or RACE_HOST */
    enum stream_role stream_role;
    uint64_t stream;
    uint32_t graph_node, host_thread; /* 0 is none */
};

struct found_allocation {
    enum race_memory_kind kind;
    uint64_t start, size;
    struct code_name variable;
    const char *call;
    struct code_place place;
};

struct found_pair {
    struct found_access accesses[2]; /* in the order of their calls */
    struct found_allocation allocation;
    uint64_t address, count;
    uint32_t process;
    bool is_race; /* else it relies on unguaranteed behaviour */
    bool is_suppressed;
    const char *advice; /* set when findings are merged */
};

struct finding_list {
    VEC(struct found_pair) all;
};

/* As JSON and suppressions spell them. */
const char *action_name(enum action action);
const char *severity_name(bool is_race);
const char *memory_kind_name(enum race_memory_kind kind);
const char *scope_name(enum race_scope scope); /* NULL if it is not atomic */

/* Such as "host function". */
const char *action_noun(enum action action);

/* Whether a kernel's access is told from others by its launch alone. To a script, the instructions
 * of a library's kernels mean nothing. */
bool access_goes_by_launch(const struct found_access *access);

/* Whether the other access is a script's, and this one has no line that its user knows: it comes
 * from a thread of OpenMP or of PyTorch's backward pass. Such accesses are not told apart. */
bool access_is_anonymous(const struct found_pair *finding, int index);

/* Appends what the checker has published. The report must have its kernels and sites, and lends its
 * arena. False if some record is damaged. */
bool findings_read(struct report *report, const struct shared_memory *shared,
                   struct finding_list *out);

/* Leaves one finding for each pair of source lines, or of sites where those are not known, with the
 * worse severity. Races come first, and the suppressed, which are merged apart, last. */
void findings_merge(struct report *report, struct finding_list *findings);

/* The synchronisation that would order the pair. NULL when memory runs out. */
const char *finding_advise(struct arena *arena, const struct found_pair *finding);
