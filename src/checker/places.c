#include "checker/places.h"

#include <execinfo.h>
#include <stdatomic.h>
#include <string.h>

#include "base/util.h"
#include "checker/libraries.h"
#include "checker/threads.h"

enum { OWN_FRAMES = 12, INDEX_SLOTS = 2 * MAX_PLACES, RECENT_FAULTS = 16 };

static struct place places[MAX_PLACES];
static _Atomic uint32_t index_slots[INDEX_SLOTS], last_place;

void places_start(void)
{
    void *frame;

    backtrace(&frame, 1);
}

static uint64_t hash_of(const struct place *place)
{
    uint64_t hash = place->depth;

    for (uint32_t i = 0; i < place->depth; i++) {
        uint64_t state = hash ^ place->addresses[i];

        hash = random_next(&state);
    }
    return hash;
}

static uint32_t store(const struct place *place)
{
    uint32_t number = last_place;

    do {
        if (number == MAX_PLACES - 1) {
            return PLACE_UNKNOWN;
        }
    } while (!atomic_compare_exchange_weak(&last_place, &number, number + 1));
    places[number + 1] = *place;
    return number + 1;
}

/* The index is never more than half full. */
static uint32_t keep(const struct place *place)
{
    uint32_t stored = PLACE_UNKNOWN;

    for (uint64_t slot = hash_of(place); place->depth; slot++) {
        _Atomic uint32_t *entry = &index_slots[slot % INDEX_SLOTS];
        uint32_t number = *entry;

        if (!number) {
            stored = stored ? stored : store(place);
            if (!stored || atomic_compare_exchange_strong(entry, &number, stored))
                break;
        }
        if (places[number].depth == place->depth &&
            !memcmp(places[number].addresses, place->addresses, sizeof place->addresses))
            return number;
    }
    return stored;
}

/* With an instruction, the frames up to it are those of the signal handler. */
static uint32_t capture(uint64_t instruction)
{
    void *frames[OWN_FRAMES + PLACE_FRAMES];
    struct place place = {0};
    int first = 0;

    thread_depth_inside++;
    int count = backtrace(frames, ARRAY_COUNT(frames));

    while (instruction && first < count && (uintptr_t)frames[first++] != instruction)
        continue;
    if (instruction && !library_is_own(instruction))
        place.addresses[place.depth++] = instruction;
    for (int i = first; i < count && place.depth < PLACE_FRAMES; i++)
        if (frames[i] && !library_is_own((uintptr_t)frames[i]))
            place.addresses[place.depth++] = (uintptr_t)frames[i] - 1;
    uint32_t number = keep(&place);

    thread_depth_inside--;
    return number;
}

uint32_t place_of_call(void)
{
    return capture(0);
}

/* A loop faults again and again with one stack. In a leaf, the top word tells its callers apart. */
__attribute__((no_sanitize_address)) uint32_t place_of_fault(uint64_t instruction,
                                                             uint64_t stack_pointer)
{
    static __thread struct recent {
        uint64_t instruction, stack_pointer, top;
        uint32_t place;
    } recent[RECENT_FAULTS] __attribute__((tls_model("initial-exec")));
    struct recent *known = &recent[instruction % RECENT_FAULTS];
    uint64_t top = *(const uint64_t *)stack_pointer;

    if (known->instruction != instruction || known->stack_pointer != stack_pointer ||
        known->top != top)
        *known = (struct recent){instruction, stack_pointer, top, capture(instruction)};
    return known->place;
}

const struct place *place_get(uint32_t place)
{
    return &places[place < MAX_PLACES ? place : PLACE_UNKNOWN];
}

uint32_t places_count(void)
{
    return last_place + 1;
}
