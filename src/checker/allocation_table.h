/* The live allocations, kept in step with the engine's and with the watched memory. All of it needs
 * the lock. A pointer to an entry lasts until the table changes. */
#pragma once

#include "checker/allocations.h"

enum allocation_source {
    SOURCE_CONTEXT, /* the plain allocators, and registering */
    SOURCE_IPC,
    SOURCE_POOL,    /* stream-ordered; it outlives its context */
    SOURCE_MAPPING, /* virtual memory; so does this */
    SOURCE_MODULE,
    SOURCE_LEARNED, /* its end will not be seen either */
};

struct allocation {
    struct race_region region;
    enum allocation_source source;
    cu_context context; /* with which it ends, or NULL */
    /* A mapping's handle, a variable's module, or the driver's id of learned memory. */
    uint64_t identity;
    uint64_t gpu_start; /* if it is not the host's, else 0 */
    uint64_t last_use;  /* of learned memory */
    uint32_t reopened;  /* how often IPC memory was opened again */
    bool is_watched, is_exposed, is_paused;
    bool is_served;             /* managed to the program, and pinned to the driver */
    struct page_advice *advice; /* of served memory; owned, and may be NULL */
};

static inline uint64_t allocation_end(const struct allocation *allocation)
{
    return allocation->region.start + allocation->region.size;
}

/* Each gives NULL if there is none: the first that ends after the address, the one that holds it,
 * and the one that starts at it. */
struct allocation *allocation_from(uint64_t address);
struct allocation *allocation_holding(uint64_t address);
struct allocation *allocation_at(uint64_t start);

/* Narrows [*start, *end) to the free addresses around one that no allocation holds. */
void allocation_clip_to_gap(uint64_t address, uint64_t *start, uint64_t *end);
size_t allocation_count_learned(void);
uint64_t allocation_served_bytes(void);

/* Whatever it overlaps has ended unseen, and is removed. A failure is reported. */
void allocation_add(struct allocation made);
void allocation_set_gpu_start(struct allocation *allocation, uint64_t gpu_start);

/* Steps that are open still count the allocation as theirs, unless it is discarded. */
void allocation_remove(struct allocation *allocation);
void allocation_discard(struct allocation *allocation);
void allocation_remove_module(const void *module);

/* A removal that can be taken back. Unless it is, the caller frees the advice. */
struct allocation allocation_take(struct allocation *allocation);
void allocation_put_back(struct allocation taken);

/* The step, which may be NULL, writes the range. */
void allocation_report_write(struct race_step *step, uint64_t start, uint64_t size, uint32_t place);

#define allocation_for_each(each) \
    for (struct allocation * (each) = allocation_from(0); (each); (each) = allocation_after(each))
struct allocation *allocation_after(struct allocation *allocation);
