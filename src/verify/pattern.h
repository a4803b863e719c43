/* How one value differs between the lanes that hold it.
 *
 * Only uniform and constant are proved. The rest assumes that a block's width is a multiple of 32
 * and that nothing overflows, and feeds warnings and choices that cannot change a result. */
#pragma once

#include "abi/launch.h"
#include "verify/scalar.h"

enum shape {
    SHAPE_SAME,
    SHAPE_AFFINE, /* lane 0's value plus stride times the lane */
    SHAPE_VARYING,
};

/* Why a value varies, or else what else a finding points back to. */
enum cause {
    CAUSE_NONE,
    CAUSE_LANE_ID,
    CAUSE_THREAD_INDEX,
    CAUSE_ATOMIC,
    CAUSE_THREAD_MAP,
    CAUSE_HELPER,
    CAUSE_BRANCH,
    CAUSE_ADDRESS,
    CAUSE_READ,
    CAUSE_SITE,
    CAUSE_LEADER,
};

struct origin {
    uint32_t step : 24;
    uint32_t cause : 8;
};

/* A read of shared memory that a value depends on. */
struct source {
    uint32_t read : 31;    /* its index in the tracker; 0 for none */
    uint32_t additive : 1; /* the value is what was read, plus something else */
};

enum { MAX_SOURCES = 3 };

struct pattern {
    /* Equal computations get equal symbols, and adding a constant adds it to the symbol. */
    uint64_t symbol;
    int64_t stride;
    uint64_t span; /* the most that two lanes differ by */
    struct origin origin;
    struct source sources[MAX_SOURCES];
    uint8_t shape;
    uint8_t distinct;  /* the most values among the lanes */
    uint8_t zero_bits; /* lane 0's value is a multiple of 2 to this power */
    bool uniform : 1;
    bool constant : 1; /* the symbol is the number */
    bool pointer : 1;
    bool zero_once : 1;   /* 0 in one lane at most */
    bool set_once : 1;    /* 0 in all lanes but one */
    bool tests_range : 1; /* comparing it with 0 compares another value with a bound */
    bool status : 1;      /* says whether a helper failed or a lookup missed */
};

uint64_t symbol_mix(uint64_t a, uint64_t b);

struct pattern pattern_constant(uint64_t number);
struct pattern pattern_uniform(uint64_t symbol);
struct pattern pattern_affine(uint64_t symbol, struct origin origin);
struct pattern pattern_varying(uint64_t symbol, struct origin origin);

struct pattern pattern_alu(enum ebpf_alu_op op, const struct pattern *a, const struct pattern *b);

/* Any function of both. */
struct pattern pattern_mix(const struct pattern *a, const struct pattern *b);

/* Uses what is known of the number in every thread. */
void pattern_limit(struct pattern *pattern, const struct scalar *number);

enum guard_kind {
    GUARD_DIVERGENT,
    GUARD_RANGE,
    GUARD_LEADER,
    GUARD_FAILURE, /* a NULL check, or a test of a helper's status or a site's operands */
    GUARD_READ,    /* tested a read, whether lanes part there or not */
};

/* Where two groups of lanes meet. They may both have lanes, or else only one of them has. */
struct meeting {
    bool together, together_assumed;
    uint32_t branch;      /* that parted them */
    uint32_t read;        /* that the branch tested, or 0 */
    enum guard_kind kind; /* of the branch */
    bool alone[2];        /* the group is one lane */
    struct origin origin; /* of what the branch tested */
};

struct pattern pattern_join(const struct pattern *a, const struct pattern *b,
                            const struct meeting *meeting);

/* Whether all lanes of a warp compare alike, under the assumptions. */
bool pattern_compares_alike(enum ebpf_condition condition, const struct pattern *left,
                            const struct pattern *right);

/* Whether one lane at most finds them equal. */
bool pattern_equal_once(const struct pattern *left, const struct pattern *right);
