#include "checker/places.h"

#include <stdatomic.h>
#include <string.h>

#include "base/util.h"
#include "checker/libraries.h"
#include "checker/memo.h"
#include "checker/python_frames.h"
#include "checker/script_lines.h"
#include "checker/threads.h"
#include "checker/unwind.h"

enum {
    OWN_FRAMES = 12,
    LONGEST_CYCLE = 4,
    INDEX_SLOTS = 2 * MAX_PLACES,
    /* A script can make places without end. The rest are left for native frames alone. */
    MAX_SCRIPT_PLACES = MAX_PLACES / 4 * 3,
};

static struct place places[MAX_PLACES];
static _Atomic uint32_t index_slots[INDEX_SLOTS], last_place;
static _Atomic bool has_overflowed;

void places_start(void)
{
    unwind_start();
    python_frames_start();
    place_of_call(); /* the unwinder sets itself up */
}

static uint64_t hash_of(const struct place *place)
{
    uint64_t hash = place->depth;

    for (uint32_t i = 0; i < place->depth; i++)
        hash = memo_mix(hash, place->addresses[i]);
    for (uint32_t i = 0; i < place->script_depth; i++)
        hash = memo_mix(hash, place->script_lines[i]);
    return hash;
}

static uint32_t store(const struct place *place)
{
    uint32_t number = last_place;

    do {
        if (number + 1 >= (place->script_depth ? MAX_SCRIPT_PLACES : MAX_PLACES)) {
            has_overflowed = true;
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

    for (uint64_t slot = hash_of(place); place->depth || place->script_depth; slot++) {
        _Atomic uint32_t *entry = &index_slots[slot % INDEX_SLOTS];
        uint32_t number = *entry;

        if (!number) {
            stored = stored ? stored : store(place);
            if (!stored || atomic_compare_exchange_strong(entry, &number, stored))
                break;
        }
        if (!memcmp(&places[number], place, sizeof *place))
            return number;
    }
    return stored;
}

/* Each path through a recursion, such as numpy's sum by halves, would be a place of its own. */
static bool is_recursion(const struct place *place, uint64_t address)
{
    for (uint32_t back = 1; back <= min_u64(place->depth, LONGEST_CYCLE); back++)
        if (place->addresses[place->depth - back] == address)
            return true;
    return false;
}

static uint32_t capture(uint64_t instruction, uint64_t stack_pointer, bool is_call)
{
    uint64_t callers[OWN_FRAMES + PLACE_FRAMES];

    thread_depth_inside++;
    struct place place = {0};
    unsigned count = unwind_from(instruction, stack_pointer, callers, ARRAY_COUNT(callers));

    if (!library_is_own(instruction))
        place.addresses[place.depth++] = instruction - is_call;
    for (unsigned i = 0; i < count && place.depth < PLACE_FRAMES; i++)
        if (!library_is_own(callers[i]) && !is_recursion(&place, callers[i] - 1))
            place.addresses[place.depth++] = callers[i] - 1;
    place.script_depth = python_frames_take(place.script_lines, PLACE_SCRIPT_FRAMES);
    uint32_t number = keep(&place);

    if (!number && place.script_depth) {
        place.script_depth = 0;
        memset(place.script_lines, 0, sizeof place.script_lines);
        number = keep(&place);
    }
    thread_depth_inside--;
    return number;
}

__attribute__((noinline)) uint32_t place_of_call(void)
{
    return capture((uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), true);
}

uint32_t place_of_fault(uint64_t instruction, uint64_t stack_pointer)
{
    return capture(instruction, stack_pointer, false);
}

bool places_overflowed(void)
{
    return has_overflowed || script_lines_overflowed();
}

const struct place *place_get(uint32_t place)
{
    return &places[place < MAX_PLACES ? place : PLACE_UNKNOWN];
}

uint32_t places_count(void)
{
    return last_place + 1;
}
