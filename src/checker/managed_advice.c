#include "checker/managed_advice.h"

#include <sched.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/managed.h"
#include "checker/memory_rows.h"

enum { HOST_BIT = 63, PREFETCH = 0 /* beside the CUDA_ADVISE_* */ };

struct cu_location location_of_word(uint64_t word, bool is_device)
{
    int device = (int)(uint32_t)word;

    if (!is_device)
        return (struct cu_location){(uint32_t)word, (int)(word >> 32)};
    return (struct cu_location){
        device == CUDA_DEVICE_CPU ? CUDA_LOCATION_HOST : CUDA_LOCATION_DEVICE, device};
}

/* Makes equal places compare equal. */
static cu_result normalise(struct cu_location *location)
{
    unsigned node = 0;
    int devices = 0;

    switch (location->type) {
    case CUDA_LOCATION_DEVICE:
        agent.driver->device_get_count(&devices);
        return location->id >= 0 && location->id < devices && location->id < HOST_BIT
                   ? CUDA_OK
                   : CUDA_INVALID_DEVICE;
    case CUDA_LOCATION_HOST:
        location->id = CUDA_DEVICE_CPU;
        return CUDA_OK;
    case CUDA_LOCATION_CURRENT_NODE:
        getcpu(NULL, &node);
        *location = (struct cu_location){CUDA_LOCATION_NODE, (int)node};
        return CUDA_OK;
    case CUDA_LOCATION_NODE:
        return location->id >= 0 ? CUDA_OK : CUDA_INVALID_VALUE;
    default:
        return CUDA_INVALID_VALUE;
    }
}

/* Needs the lock. */
static struct allocation *find_range(uint64_t start, uint64_t size)
{
    struct allocation *found = allocation_holding(start);

    return found && found->is_served && size &&
                   range_fits(start - found->region.start, size, found->region.size)
               ? found
               : NULL;
}

cu_result advice_check_range(uint64_t start, uint64_t size)
{
    checker_lock();
    bool found = find_range(start, size);

    checker_unlock();
    return found ? CUDA_OK : CUDA_INVALID_VALUE;
}

/* Counted from the allocation's start, which for real managed memory would begin a page. */
static size_t page_of(const struct allocation *allocation, uint64_t address)
{
    return (address - allocation->region.start) / getpagesize();
}

static void apply(struct page_advice *page, unsigned advice, struct cu_location location)
{
    uint64_t bit = UINT64_C(1) << (location.type == CUDA_LOCATION_DEVICE ? location.id : HOST_BIT);

    if (advice == PREFETCH)
        page->prefetched = location;
    else if (advice == CUDA_ADVISE_READ_MOSTLY || advice == CUDA_ADVISE_NOT_READ_MOSTLY)
        page->is_read_mostly = advice == CUDA_ADVISE_READ_MOSTLY;
    else if (advice == CUDA_ADVISE_PREFERRED || advice == CUDA_ADVISE_NOT_PREFERRED)
        page->preferred = location;
    else if (advice == CUDA_ADVISE_ACCESSED_BY)
        page->accessed_by |= bit;
    else
        page->accessed_by &= ~bit;
}

static cu_result record(uint64_t start, uint64_t size, unsigned advice, struct cu_location location)
{
    cu_result result = CUDA_INVALID_VALUE;

    checker_lock();
    struct allocation *found = find_range(start, size);

    if (found && !found->advice)
        found->advice = calloc(page_of(found, allocation_end(found)) + 1, sizeof *found->advice);
    if (found)
        result = found->advice ? CUDA_OK : CUDA_OUT_OF_MEMORY;
    if (!result)
        for (size_t i = page_of(found, start); i <= page_of(found, start + size - 1); i++)
            apply(&found->advice[i], advice, location);
    checker_unlock();
    return result;
}

cu_result advice_note_prefetch(uint64_t start, uint64_t size, struct cu_location location)
{
    cu_result result = normalise(&location);

    return result ? result : record(start, size, PREFETCH, location);
}

cu_result managed_advise(struct checked_call *call)
{
    struct cu_location location = {0};
    unsigned advice = call_u32(call, 2);
    bool is_access = advice == CUDA_ADVISE_ACCESSED_BY || advice == CUDA_ADVISE_NOT_ACCESSED_BY;
    struct race_region served;
    cu_result result = CUDA_OK;

    if (!managed_find(call->args[0], &served))
        return call_proceed(call);
    if (advice < CUDA_ADVISE_READ_MOSTLY || advice > CUDA_ADVISE_NOT_ACCESSED_BY)
        return CUDA_INVALID_VALUE;
    if (is_access || advice == CUDA_ADVISE_PREFERRED) {
        location = location_of_word(call->args[3], call->variant & MEMORY_NAMES_DEVICE);
        result = normalise(&location);
    }
    if (!result && is_access && location.type == CUDA_LOCATION_NODE)
        result = CUDA_INVALID_VALUE;
    return result ? result : record(call->args[0], call->args[1], advice, location);
}

static struct cu_location agree(struct cu_location a, struct cu_location b)
{
    return a.type == b.type && a.id == b.id ? a : (struct cu_location){0};
}

/* What holds for every page. */
static cu_result summarise(uint64_t start, uint64_t size, struct page_advice *all)
{
    checker_lock();
    const struct allocation *found = find_range(start, size);

    *all = (struct page_advice){0};
    if (found && found->advice) {
        *all = found->advice[page_of(found, start)];
        for (size_t i = page_of(found, start); i <= page_of(found, start + size - 1); i++) {
            const struct page_advice *page = &found->advice[i];

            all->preferred = agree(all->preferred, page->preferred);
            all->prefetched = agree(all->prefetched, page->prefetched);
            all->accessed_by &= page->accessed_by;
            all->is_read_mostly &= page->is_read_mostly;
        }
    }
    checker_unlock();
    return found ? CUDA_OK : CUDA_INVALID_VALUE;
}

static int device_of(struct cu_location location)
{
    if (location.type == CUDA_LOCATION_NONE)
        return CUDA_DEVICE_NONE;
    return location.type == CUDA_LOCATION_DEVICE ? location.id : CUDA_DEVICE_CPU;
}

static void list_devices(uint64_t bits, int *devices, size_t count)
{
    for (size_t i = 0; i < count; i++, bits &= bits - 1) {
        int bit = bits ? __builtin_ctzll(bits) : CUDA_DEVICE_NONE;

        devices[i] = bit == HOST_BIT ? CUDA_DEVICE_CPU : bit;
    }
}

static cu_result answer(const struct page_advice *all, unsigned attribute, int *data, size_t size)
{
    const int answers[] = {
        [CUDA_RANGE_READ_MOSTLY] = all->is_read_mostly,
        [CUDA_RANGE_PREFERRED] = device_of(all->preferred),
        [CUDA_RANGE_PREFETCHED] = device_of(all->prefetched),
        [CUDA_RANGE_PREFERRED_TYPE] = (int)all->preferred.type,
        [CUDA_RANGE_PREFERRED_ID] = all->preferred.type ? all->preferred.id : CUDA_DEVICE_NONE,
        [CUDA_RANGE_PREFETCHED_TYPE] = (int)all->prefetched.type,
        [CUDA_RANGE_PREFETCHED_ID] = all->prefetched.type ? all->prefetched.id : CUDA_DEVICE_NONE,
    };

    if (!data || !size || size % sizeof *data || !attribute || attribute >= ARRAY_COUNT(answers))
        return CUDA_INVALID_VALUE;
    if (attribute == CUDA_RANGE_ACCESSED_BY)
        list_devices(all->accessed_by, data, size / sizeof *data);
    else if (size == sizeof *data)
        *data = answers[attribute];
    else
        return CUDA_INVALID_VALUE;
    return CUDA_OK;
}

cu_result managed_get_range_attribute(struct checked_call *call)
{
    struct race_region served;
    struct page_advice all;

    if (!managed_find(call->args[3], &served))
        return call_proceed(call);
    cu_result result = summarise(call->args[3], call->args[4], &all);

    return result ? result : answer(&all, call_u32(call, 2), call_pointer(call, 0), call->args[1]);
}

cu_result managed_get_range_attributes(struct checked_call *call)
{
    int *const *data = call_pointer(call, 0);
    const size_t *sizes = call_pointer(call, 1);
    const unsigned *attributes = call_pointer(call, 2);
    struct race_region served;
    struct page_advice all;

    if (!data || !sizes || !attributes || !call->args[3] || !managed_find(call->args[4], &served))
        return call_proceed(call);
    cu_result result = summarise(call->args[4], call->args[5], &all);

    for (size_t i = 0; !result && i < call->args[3]; i++)
        result = answer(&all, attributes[i], data[i], sizes[i]);
    return result;
}
