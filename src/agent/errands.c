#include "agent/errands.h"

#include "agent/agent.h"
#include "driver/clock.h"

enum { USERS_TIMEOUT_MS = 5000, LOADS_TIMEOUT_MS = 2000 };

static struct errand *errands;

void errand_begin(struct errand *errand)
{
    errand->next = errands;
    errands = errand;
}

void errand_end(struct errand *errand)
{
    struct errand **place = &errands;

    while (*place != errand)
        place = &(*place)->next;
    *place = errand->next;
}

static bool some_errand_uses(const void *handle, bool only_loads)
{
    for (const struct errand *errand = errands; handle && errand; errand = errand->next)
        if ((errand->context == handle || errand->module == handle) &&
            (errand->loading || !only_loads))
            return true;
    return false;
}

static void await(const void *handle, bool only_loads, unsigned timeout_ms)
{
    uint64_t start = clock_now_ns();

    while (some_errand_uses(handle, only_loads) && clock_ms_since(start) < timeout_ms)
        agent_nap_unlocked();
}

void errands_await_users(const void *handle)
{
    await(handle, false, USERS_TIMEOUT_MS);
}

void errands_await_loads(const void *context)
{
    await(context, true, LOADS_TIMEOUT_MS);
}
