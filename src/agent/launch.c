/* The hot path: a kernel that is known in its context costs one driver query and a few loads. */
#include "agent/launch.h"

#include "agent/agent.h"
#include "agent/bind.h"
#include "agent/connection.h"
#include "agent/devices.h"
#include "agent/layer.h"
#include "agent/snapshots.h"
#include "agent/watch.h"

enum { CACHE_SETS = 4096, CACHE_WAYS = 8 };

#define TAG_MASK ((UINT64_C(1) << KERNEL_TAG_BITS) - 1)
#define FACTS_MASK ((UINT64_C(1) << (KERNEL_TAG_BITS + MARKERS_NUMBER_BITS)) - 1)

/* Each entry is a hash of a handle, a context and the generation, above the kernel's facts: the
 * number of its markers, and its tag. Being one word, it is never seen half written; a new
 * generation empties the cache. Written under agent.lock. */
static _Alignas(64) _Atomic uint64_t cache[CACHE_SETS][CACHE_WAYS];
static _Atomic uint64_t generation = 1;

static uint64_t mix(uint64_t value)
{
    return random_next(&value);
}

static uint64_t cache_key(const void *handle, cu_context context)
{
    return mix(mix(mix(generation) ^ (uintptr_t)context) ^ (uintptr_t)handle);
}

/* 0 if it is absent. */
static uint64_t cache_find(uint64_t key)
{
    for (unsigned way = 0; way < CACHE_WAYS; way++) {
        uint64_t entry = cache[key % CACHE_SETS][way];

        if (!((entry ^ key) & ~FACTS_MASK))
            return entry;
    }
    return 0;
}

static void cache_add(uint64_t key, uint32_t facts)
{
    _Atomic uint64_t *set = cache[key % CACHE_SETS];

    for (unsigned way = CACHE_WAYS - 1; way; way--)
        set[way] = set[way - 1];
    set[0] = (key & ~FACTS_MASK) | facts;
}

void launch_forget_all(void)
{
    generation++;
}

static uint32_t tag_kernel(void *handle, cu_context context)
{
    return (agent_layer.tag_kernel ? agent_layer.tag_kernel : watch_tag_kernel)(handle, context);
}

static uint32_t prepare_slowly(void *handle, cu_context context)
{
    struct visit visit;

    if (!agent_enter(&visit))
        return 0;
    pthread_mutex_lock(&agent.lock);
    uint64_t key = cache_key(handle, context);
    uint32_t markers = 0;
    if (!cache_find(key) && bind_kernel(handle, context, &markers))
        cache_add(key, markers << KERNEL_TAG_BITS | tag_kernel(handle, context));
    uint32_t facts = cache_find(key) & FACTS_MASK;
    pthread_mutex_unlock(&agent.lock);
    snapshots_expect_more();
    agent_leave(&visit);
    return facts;
}

static uint32_t prepare_in(void *handle, cu_context context)
{
    if (!handle || !context)
        return 0;
    uint64_t entry = cache_find(cache_key(handle, context));

    return entry ? entry & FACTS_MASK : prepare_slowly(handle, context);
}

static uint32_t prepare(void *handle, cu_stream stream)
{
    const struct connection *connection = connection_made;
    cu_context context;

    if (!connection || !connection->usable || agent_is_off())
        return 0;
    if (cu_stream_is_default(stream) ? connection->driver.context_get_current(&context)
                                     : connection->driver.stream_get_context(stream, &context))
        return 0;
    return prepare_in(handle, context);
}

uint32_t launch_prepare(void *handle, cu_stream stream)
{
    return prepare(handle, stream) & TAG_MASK;
}

struct markers *launch_prepare_marked(void *handle, cu_stream stream)
{
    return markers_by_number(prepare(handle, stream) >> KERNEL_TAG_BITS);
}

cu_result launch_on_devices(launch_on_devices_call *real, struct cu_device_launch *launches,
                            unsigned count, unsigned flags)
{
    struct turn turns[MAX_DEVICES];
    unsigned marked = launches ? min_u64(count, MAX_DEVICES) : 0;

    for (unsigned i = 0; i < marked; i++)
        turns[i] = markers_before_launch(
            launch_prepare_marked(launches[i].function, launches[i].stream), launches[i].stream, 0);
    cu_result result = real(launches, count, flags);

    while (marked)
        turn_give_back(&turns[--marked]);
    return result;
}

void launch_prepare_devices(const struct cu_device_launch *launches, unsigned count)
{
    for (unsigned i = 0; launches && i < count; i++)
        launch_prepare(launches[i].function, launches[i].stream);
}

void launch_prepare_old_kernel_node(const struct cu_kernel_node *node)
{
    if (node)
        watch_node(node, node->function, launch_prepare(node->function, NULL));
}

void launch_prepare_kernel_node(const struct cu_kernel_node *node)
{
    if (!node || node->function)
        launch_prepare_old_kernel_node(node);
    else if (node->context)
        watch_node(node, node->kernel, prepare_in(node->kernel, node->context) & TAG_MASK);
    else
        watch_node(node, node->kernel, launch_prepare(node->kernel, NULL));
}

void launch_prepare_node(const struct cu_graph_node *node)
{
    if (node && node->type == CUDA_KERNEL_NODE)
        launch_prepare_kernel_node(&node->kernel);
}

/* A graph's kernels were bound as they went into it. */
void launch_prepare_graph(void)
{
    struct visit visit;

    if (snapshots_have_ended() && agent_enter(&visit)) {
        snapshots_expect_more();
        agent_leave(&visit);
    }
}
