#include "agent/own_kernels.h"

#include "agent/agent.h"
#include "agent/clocks.h"
#include "agent/devices.h"
#include "agent/layer.h"
#include "agent/markers.h"
#include "agent/modules.h"

/* A later context with the same handle takes over the entry. */
static VEC(struct own_kernels) loaded;

static struct own_kernels *find_by_handle(cu_context handle)
{
    vec_for_each (kernels, &loaded)
        if (kernels->context.handle == handle)
            return kernels;
    return NULL;
}

const struct own_kernels *own_kernels_find(const struct context_name *name)
{
    const struct own_kernels *kernels = find_by_handle(name->handle);

    return kernels && kernels->context.id == name->id ? kernels : NULL;
}

static bool service_is_wanted(void)
{
    const struct map_set *set = agent.trace.plan.maps;

    for (uint32_t i = 0; i < set->count; i++)
        if (map_needs_service(&set->maps[i]))
            return true;
    return false;
}

/* It has not run if the libraries were loaded before there was a context. */
static bool canary_is_due(const struct context_name *name)
{
    return !device_has_passed(name->device) && modules_any_probed();
}

static bool others_are_due(const struct context_name *name)
{
    return !own_kernels_find(name) && (service_is_wanted() || clocks_are_wanted() ||
                                       markers_are_wanted() || agent_layer.load_kernels);
}

/* The lock is released for the same reason as for the canary. */
static void load_others(const struct context_name *name)
{
    struct own_kernels kernels = {.context = *name};

    pthread_mutex_unlock(&agent.lock);
    if (clocks_are_wanted())
        clock_kernel_load(agent.driver, &kernels.clock, &kernels.clock_obstacle);
    if (markers_are_wanted())
        marker_kernels_load(agent.driver, &kernels.markers, &kernels.marker_obstacle);
    if (service_load(&kernels.service, agent.driver, agent.trace.plan.maps,
                     agent.trace.plan.backend))
        agent_log("the host cannot write hash maps: %s", kernels.service.obstacle.text);
    if (agent_layer.load_kernels)
        agent_layer.load_kernels(name);
    pthread_mutex_lock(&agent.lock);

    struct own_kernels *earlier = find_by_handle(name->handle);
    if (!earlier)
        (void)vec_push(&loaded, kernels);
    else if (earlier->context.id != name->id)
        *earlier = kernels;
}

/* A thread that overtook the one that loads could launch a kernel for that load to wait for. */
void own_kernels_load(const struct context_name *name, struct errand *errand)
{
    if (!canary_is_due(name) && !others_are_due(name))
        return;
    errands_await_loads(name->handle);
    errand->loading = true;
    if (canary_is_due(name))
        device_test(name->device);
    if (others_are_due(name) && !device_obstacle(name->device))
        load_others(name);
    errand->loading = false;
}
