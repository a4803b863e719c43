/* What the files of footprints.h share.
 *
 * Lock order: the agent's locks, footprints.pumping, the checker's lock, footprints.lock. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "agent/contexts.h"
#include "checker/footprints.h"
#include "checker/launch_kernels.h"
#include "footprint/collector.h"
#include "footprint/decode.h"

/* A launch, from its call until its footprint has been reported. */
struct flight {
    struct collection *collection;
    struct launched_kernel *kernel; /* NULL for a whole graph */
    uint32_t mark;
    uint32_t grid[3], block[3]; /* zeroes if they are not known */
    TAILQ_ENTRY(flight) link;

    /* For whoever pumps, once it is listed. */
    struct race_step *step; /* NULL if the footprint is not wanted */
    footprint_records records;
    uint32_t record_count;
    bool lacks_memory;
};

/* A context's table, collector and ring. */
struct collection {
    struct context_name name;
    struct error obstacle; /* or "" */
    cu_function collector;
    struct footprint_ring ring;
    cu_address inbox;
    struct footprint_table table; /* set as the first kernel is bound */
    VEC(uint32_t) lined_bases;    /* of the functions whose lines it has; under agent.lock */

    /* Under footprints.lock. */
    struct flight *_Atomic by_tag[FOOTPRINT_TAGS];
    TAILQ_HEAD(, flight) flights; /* oldest first */
    uint32_t last_tag, pages_in_use;
};

extern struct footprints {
    pthread_mutex_t pumping, lock;
    VEC(struct collection *) collections; /* changed under both */
    _Atomic size_t waiting_words;         /* in the records of all flights */
} footprints;

/* NULL if the context has none. */
struct collection *collection_find(cu_context context);

/* Gives a flight its mark, and lists it. False if every tag is taken. */
bool flight_list(struct flight *flight, bool wants_witnesses);
/* Unlists and frees a flight whose collector has ended or will never run. Needs pumping. */
void flight_drop(struct flight *flight);
/* Closes its step, if it has one. Needs pumping once it is listed. */
void flight_close_step(struct flight *flight);

/* The witnesses of a step's launch. All need the checker's lock. */
bool witnesses_are_wanted(const struct flight *flight);
/* page is NULL if the launch has none. It is zeroed. */
void witnesses_keep(const struct flight *flight, uint64_t *page);
void witnesses_add_site(const struct flight *flight, uint64_t site, uint32_t form);
