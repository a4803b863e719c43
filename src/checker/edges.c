#include "checker/edges.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "base/util.h"

enum { BLOCK_CHAINS = 4, BLOCKS = RACE_MAX_CHAINS / BLOCK_CHAINS };

/* Some chains of every object, a cache line each. */
struct block {
    struct edge_ticks objects[EDGE_CHANNELS + EDGE_OBJECTS][BLOCK_CHAINS];
};

static struct block *blocks[BLOCKS];
static _Atomic uint32_t chain_count; /* the blocks have so many at least */

static size_t place_of(uintptr_t object)
{
    uint64_t state = object;

    return object < EDGE_CHANNELS ? object : EDGE_CHANNELS + random_next(&state) % EDGE_OBJECTS;
}

static struct edge_ticks *ticks_at(size_t place, uint32_t chain)
{
    return &blocks[chain / BLOCK_CHAINS]->objects[place][chain % BLOCK_CHAINS];
}

static bool raise_to(_Atomic uint64_t *tick, uint64_t value)
{
    for (uint64_t seen = *tick; seen < value;)
        if (atomic_compare_exchange_weak(tick, &seen, value))
            return true;
    return false;
}

/* In this order, so that no reader finds more guaranteed than possible. */
static bool raise_ticks(struct edge_ticks *ticks, struct race_ticks values)
{
    bool raised = raise_to(&ticks->possible, values.possible);

    return raise_to(&ticks->guaranteed, values.guaranteed) || raised;
}

static struct race_ticks read_ticks(const struct edge_ticks *ticks)
{
    uint64_t guaranteed = ticks->guaranteed;

    return (struct race_ticks){guaranteed, ticks->possible};
}

static void follow(struct edge_clock *thread, uint32_t chain, struct race_ticks ticks)
{
    if (!raise_ticks(&thread->chains[chain], ticks))
        return;
    /* A signal handler may raise it meanwhile. */
    for (uint32_t count = thread->count; count <= chain;)
        atomic_compare_exchange_weak(&thread->count, &count, chain + 1);
    thread->version++;
}

void edges_release(const struct edge_clock *thread, uintptr_t object)
{
    size_t place = place_of(object);

    for (uint32_t chain = 0, count = thread->count; chain < count; chain++)
        raise_ticks(ticks_at(place, chain), read_ticks(&thread->chains[chain]));
}

void edges_acquire(struct edge_clock *thread, uintptr_t object)
{
    size_t place = place_of(object);

    for (uint32_t chain = 0, count = chain_count; chain < count; chain++)
        follow(thread, chain, read_ticks(ticks_at(place, chain)));
}

void edge_clock_copy(struct edge_clock *to, const struct edge_clock *from)
{
    edge_clock_clear(to);
    for (uint32_t chain = 0; chain < from->count; chain++)
        follow(to, chain, read_ticks(&from->chains[chain]));
}

void edge_clock_clear(struct edge_clock *thread)
{
    for (uint32_t chain = 0; chain < thread->count; chain++)
        thread->chains[chain].guaranteed = thread->chains[chain].possible = 0;
    thread->count = 0;
    thread->version++;
}

static bool make_room(size_t chains)
{
    for (; chain_count < chains; chain_count++) {
        struct block **block = &blocks[chain_count / BLOCK_CHAINS];

        if (*block)
            continue;
        void *memory = mmap(NULL, sizeof **block, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED)
            return false;
        *block = memory;
    }
    return true;
}

bool edge_clock_follow(struct edge_clock *thread, const struct race_clock *earlier)
{
    if (!make_room(earlier->chains.count))
        return false;
    for (uint32_t chain = 0; chain < earlier->chains.count; chain++)
        follow(thread, chain, earlier->chains.items[chain]);
    return true;
}

struct race_clock edge_clock_read(const struct edge_clock *thread, struct race_ticks *room)
{
    uint32_t count = thread->count;

    for (uint32_t chain = 0; chain < count; chain++)
        room[chain] = read_ticks(&thread->chains[chain]);
    return (struct race_clock){{room, count, count}};
}
