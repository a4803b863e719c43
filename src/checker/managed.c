#include "checker/managed.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/memory_api.h"
#include "checker/memory_calls.h"
#include "checker/memory_rows.h"
#include "hostwatch/hostwatch.h"

static _Atomic bool is_serving;

void managed_begin_serving(void)
{
    is_serving = true;
}

bool managed_find(uint64_t address, struct race_region *out)
{
    if (!is_serving)
        return false;
    checker_lock();
    const struct allocation *found = allocation_holding(address);
    bool is_served = found && found->is_served;

    if (is_served)
        *out = found->region;
    checker_unlock();
    return is_served;
}

void managed_report_real(void)
{
    memory_report_unwatched("managed allocations and variables that stayed the driver's");
}

/* Managed memory costs nothing until it is touched, and programs count on that. */
static bool can_pin(uint64_t size)
{
    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 2;

    checker_lock();
    uint64_t served = allocation_served_bytes();
    checker_unlock();
    return range_fits(served, size, limit);
}

/* 0 if it cannot be had. The driver's managed pages begin as zeros, and its pinned ones need not.
 */
static uint64_t pin(uint64_t size)
{
    void *host;

    if (!can_pin(size) ||
        agent.driver->host_alloc(&host, size, CUDA_PINNED_PORTABLE | CUDA_PINNED_MAPPED)) {
        agent_log("%" PRIu64 " bytes of managed memory cannot be served from pinned memory", size);
        return 0;
    }
    struct hostwatch_pass pass = hostwatch_pass_begin((uintptr_t)host, size);

    memset(host, 0, size);
    hostwatch_pass_end(&pass);
    managed_begin_serving();
    return (uintptr_t)host;
}

cu_result managed_allocate(struct checked_call *call)
{
    uint64_t *out = call_pointer(call, 0), size = call->args[1];
    unsigned flags = call_u32(call, 2);
    bool is_valid = out && size && (flags == CUDA_ATTACH_GLOBAL || flags == CUDA_ATTACH_HOST);
    uint64_t served = is_valid && !checker.options.real_managed ? pin(size) : 0;
    cu_result result = served ? CUDA_OK : call_proceed(call);

    if (result || !out || !size)
        return result;
    if (served)
        *out = served;
    else
        managed_report_real();
    memory_record(call, (struct allocation){.region = {*out, size, .kind = RACE_MANAGED},
                                            .is_served = served,
                                            .is_watched = served,
                                            .is_exposed = true});
    return result;
}

/* The driver has answered for the pinned memory. The width of its booleans is not documented, but
 * they are little-endian. */
static void correct_answer(unsigned attribute, void *value, struct race_region served)
{
    unsigned type = CUDA_MEMORY_DEVICE;

    if (attribute == CUDA_POINTER_MEMORY_TYPE)
        memcpy(value, &type, sizeof type);
    else if (attribute == CUDA_POINTER_IS_MANAGED)
        *(uint8_t *)value = 1;
    else if (attribute == CUDA_POINTER_RANGE_START)
        memcpy(value, &served.start, sizeof served.start);
    else if (attribute == CUDA_POINTER_RANGE_SIZE)
        memcpy(value, &served.size, sizeof served.size);
}

/* Libraries ask this of any pointer, so it does not expose the memory. */
static void note_gpu_address(uint64_t address, const void *value)
{
    uint64_t gpu_address;

    memcpy(&gpu_address, value, sizeof gpu_address);
    if (!gpu_address || gpu_address == address)
        return;
    checker_lock();
    struct allocation *found = allocation_holding(address);

    if (found && (found->region.kind == RACE_PINNED || found->region.kind == RACE_REGISTERED))
        allocation_set_gpu_start(found, gpu_address - (address - found->region.start));
    checker_unlock();
}

static void review_answers(uint64_t address, const unsigned *attributes, void *const *values,
                           unsigned count)
{
    struct race_region served;
    bool is_served = managed_find(address, &served);

    for (unsigned i = 0; i < count; i++) {
        if (values[i] && is_served)
            correct_answer(attributes[i], values[i], served);
        else if (values[i] && attributes[i] == CUDA_POINTER_DEVICE_ADDRESS)
            note_gpu_address(address, values[i]);
    }
}

cu_result managed_get_attribute(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        review_answers(call->args[2], &(unsigned){call_u32(call, 1)},
                       &(void *){call_pointer(call, 0)}, 1);
    return result;
}

cu_result managed_get_attributes(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        review_answers(call->args[3], call_pointer(call, 1), call_pointer(call, 2),
                       call_u32(call, 0));
    return result;
}

cu_result managed_get_address_range(struct checked_call *call)
{
    uint64_t *start = call_pointer(call, 0), *size = call_pointer(call, 1);
    struct race_region served;

    if (!managed_find(call->args[2], &served))
        return call_proceed(call);
    if (start)
        *start = served.start;
    if (size)
        *size = served.size;
    return CUDA_OK;
}

cu_result managed_get_host_flags(struct checked_call *call)
{
    struct race_region served;

    return managed_find(call->args[1], &served) ? CUDA_INVALID_VALUE : call_proceed(call);
}
