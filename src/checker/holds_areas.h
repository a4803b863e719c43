/* The allocations that can be watched, and the steps that keep them so. These need the lock. */
#pragma once

#include "hostwatch/hostwatch.h"
#include "race/findings.h"

/* A hold is pending until a thread follows its step. It then lingers, for the threads that do not,
 * until all do or so many accesses have been seen. */
enum { LINGERING_ACCESSES = 300, KEPT_NAMINGS = 64 };

struct hold {
    struct race_step *step;
    bool lingers;
    /* In an area, the pages and how they are watched. */
    uint64_t start, size;
    enum hostwatch_level level;
    bool is_applied;
};

struct area {
    uint64_t start, size;
    const char *refusal; /* why it is never watched, or NULL */
    VEC(struct hold) holds;
    struct hold whole; /* without a step: for kernels if it is exposed, and for host functions */

    bool is_registered, is_exposed, is_over_budget;
    uint64_t accesses, lingering_accesses;

    /* Ticks of the order: the last step before each of these. */
    uint64_t admitted_at, exposed_at, lingered_at;
    /* The last kernels whose parameters pointed here. The slot after the newest has the oldest. */
    uint64_t namings[KEPT_NAMINGS], naming_count;
};

extern struct areas {
    VEC(struct area *) list;           /* by address */
    VEC(struct hold) kernels;          /* the last of each chain */
    VEC(struct race_step *) functions; /* that are running */
    bool awaits_kernel;                /* an exposed area is not watched */
} areas;

/* The index of the first that ends after the address. */
size_t areas_from(uint64_t address);
struct area *area_holding(uint64_t address);

/* NULL if memory ran out. */
struct area *area_create(uint64_t start, uint64_t size);
void area_destroy(struct area *area);

/* Bounded: past some number of holds, an earlier one is widened. */
void area_hold(struct area *area, struct race_step *step, uint64_t start, uint64_t end,
               enum hostwatch_level level);
void area_release(struct area *area, size_t index);

bool area_is_watched(const struct area *area);
/* Whether it is watched for more than holds that linger. */
bool area_is_pending(const struct area *area);
bool area_is_pending_at(const struct area *area, uint64_t address);

/* Watches what the holds, the kernels, the functions and the budget ask for. */
void area_refresh(struct area *area);
void areas_refresh(void);

void hold_pass_to(struct hold *hold, struct race_step *step);

bool step_is_followed_by_caller(const struct race_step *step);
/* A thread can come to follow it without a call, as when a host function wakes it. */
bool step_is_followed_by_some_thread(const struct race_step *step);
/* Whether no thread is left that could race with it. */
bool step_is_over(const struct race_step *step, bool one_follows);
