/* Memory whose beginning and end no hook sees: pageable memory, the device heap, and what a library
 * allocates through the driver's private tables. */
#include <inttypes.h>

#include "agent/agent.h"
#include "base/util.h"
#include "checker/allocation_table.h"
#include "checker/checker.h"
#include "checker/memory_query.h"
#include "checker/publish.h"

enum { MAX_LEARNED = 4096 };

/* How much is taken to belong together where nothing tells. */
#define CHUNK_BYTES (UINT64_C(2) << 20)

static struct race_clock awaited; /* by any thread */
static uint64_t uses;

void allocations_note_awaited(const struct race_clock *clock)
{
    race_order_join(checker.order, &awaited, clock, RACE_GUARANTEED);
}

static bool forget_awaited(const struct allocation *allocation)
{
    return race_engine_forget(checker.engine, allocation->region.start, &awaited);
}

static void evict_oldest(void)
{
    struct allocation *oldest = NULL;

    allocation_for_each (each)
        if (each->source == SOURCE_LEARNED && (!oldest || each->last_use < oldest->last_use))
            oldest = each;
    if (!oldest)
        return;
    if (!forget_awaited(oldest))
        publish_unchecked(1, "ranges in use beyond the newest %d that no CUDA call allocated",
                          MAX_LEARNED);
    allocation_discard(oldest);
}

/* Adds what is free of the facts' range around an address, and gives its end. */
static uint64_t adopt(uint64_t address, struct memory_facts facts)
{
    uint64_t start = facts.start, end = facts.start + facts.size;

    if (allocation_count_learned() >= MAX_LEARNED)
        evict_oldest();
    allocation_clip_to_gap(address, &start, &end);
    allocation_add((struct allocation){.region = {start, end - start, .kind = facts.kind},
                                       .source = SOURCE_LEARNED,
                                       .identity = facts.id,
                                       .last_use = ++uses});
    /* Its pages could be unmapped, and mapped for something else, while they were protected. */
    if (facts.kind == RACE_PINNED || facts.kind == RACE_MANAGED)
        publish_unchecked(1, "pinned or managed allocations that were made unseen: the host's "
                             "accesses to them");
    return end;
}

static bool agrees(const struct allocation *learned, const struct memory_facts *facts)
{
    return learned->region.kind == facts->kind && learned->identity == facts->id;
}

/* Has the address lie in an allocation that agrees with the facts, and gives that one's end. */
static uint64_t settle(uint64_t address, struct memory_facts facts)
{
    struct allocation *known = allocation_holding(address);

    if (known && known->source != SOURCE_LEARNED)
        return allocation_end(known);
    if (known && agrees(known, &facts)) {
        known->last_use = ++uses;
        /* malloc, on either side, hands addresses from one thread to another by no visible edge. */
        if (!facts.is_known)
            forget_awaited(known);
        return allocation_end(known);
    }
    if (known)
        allocation_discard(known);
    return adopt(address, facts);
}

/* Without this, a buffer would stay in as many pieces as were ever copied at its addresses. */
static void drop_idle_pieces(uint64_t start, uint64_t end)
{
    for (struct allocation *piece;
         (piece = allocation_from(start)) && allocation_end(piece) <= end;) {
        bool is_inside = piece->region.start >= start;

        start = allocation_end(piece);
        if (is_inside && piece->region.kind == RACE_PAGEABLE && forget_awaited(piece))
            allocation_discard(piece);
    }
}

/* The pool may keep the pages, so the driver's answer says nothing. */
static bool was_freed_in_stream(const struct race_lookup *lookup)
{
    return lookup->was_freed && note_get(lookup->region.tag)->in_stream;
}

/* Each of these two learns one piece, with the lock released for the driver, and gives its end. */

static uint64_t learn_copied(uint64_t address, uint64_t end, enum race_memory_kind *kind)
{
    const struct allocation *known = allocation_holding(address);

    if (known && known->source != SOURCE_LEARNED) {
        *kind = known->region.kind;
        return allocation_end(known);
    }
    checker_unlock();
    struct memory_facts facts = memory_query(address);
    bool is_pageable = !facts.is_known;
    checker_lock();

    struct race_step next = {.tick = UINT64_MAX};
    struct race_lookup lookup = race_engine_find(checker.engine, &next, address);

    if (was_freed_in_stream(&lookup) && (!is_pageable || !memory_is_readable(address))) {
        *kind = lookup.region.kind;
        return lookup.end;
    }
    *kind = facts.kind;
    if (!facts.size) {
        facts.start = address;
        facts.size = end - address;
    }
    if (is_pageable)
        drop_idle_pieces(address, end);
    return settle(address, facts);
}

static uint64_t learn_touched(const struct race_step *step, uint64_t address)
{
    struct race_lookup lookup = race_engine_find(checker.engine, step, address);
    const struct allocation *live = allocation_holding(address);
    bool is_learned = live && live->source == SOURCE_LEARNED &&
                      live->region.start == lookup.region.start && !lookup.was_freed;

    if (!is_learned &&
        (live || (lookup.region.size && !lookup.was_freed) || was_freed_in_stream(&lookup)))
        return lookup.end;
    checker_unlock();
    struct memory_facts facts = memory_query(address);

    if (!facts.is_known && !memory_is_readable(address))
        facts.kind = RACE_DEVICE;
    if (!is_learned)
        agent_log("a kernel touched %#" PRIx64 " outside the known memory: kind %d, %" PRIu64
                  " bytes by the driver",
                  address, facts.kind, facts.size);
    checker_lock();

    /* It was used after its free, or has been freed unseen since. */
    live = allocation_holding(address);
    if (!facts.is_known && (lookup.was_freed || (live && live->identity)))
        return lookup.end;
    if (!facts.size) {
        facts.start = address / CHUNK_BYTES * CHUNK_BYTES;
        facts.size = CHUNK_BYTES;
    }
    return settle(address, facts);
}

enum race_memory_kind allocations_learn(uint64_t start, uint64_t size)
{
    enum race_memory_kind first = RACE_PAGEABLE, later;

    if (!size || !range_fits(start, size, RACE_ADDRESS_LIMIT))
        return first;
    checker_lock();
    start = allocations_canonical(start);
    for (uint64_t address = start; address < start + size;)
        address = learn_copied(address, start + size, address == start ? &first : &later);
    checker_unlock();
    return first;
}

void allocations_learn_touched(const struct race_step *step, const struct race_bytes *bytes)
{
    if (!step)
        return;
    checker_lock();
    for (uint64_t address = 0; race_bytes_next(bytes, address, &address);)
        address = learn_touched(step, address);
    checker_unlock();
}
