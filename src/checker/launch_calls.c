/* The calls that launch kernels, as steps. */
#include "agent/devices.h"
#include "base/util.h"
#include "checker/checker.h"
#include "checker/footprints.h"
#include "checker/holds.h"
#include "checker/launch_parts.h"
#include "checker/launch_rows.h"
#include "checker/places.h"

enum { MAX_EXTRA_WORDS = 16 };

/* Positions among the arguments of cuLaunchKernel, and of cuLaunchGridAsync. */
enum { GRID = 1, BLOCK = 4, STREAM = 8, PARAMETERS, EXTRA, OLD_STREAM = 3 };

static struct launch_part read_call(const struct checked_call *call)
{
    enum launch_form form = call->variant / CALL_OWN_VARIANT;
    struct launch_part part = {.function = call_pointer(call, form == LAUNCH_CONFIGURED)};
    struct cu_launch_config *shape = &part.config.shape;

    if (form == LAUNCH_CONFIGURED && call->args[0]) {
        part.config = *(const struct cu_whole_launch_config *)call_pointer(call, 0);
        part.parameters = call_pointer(call, 2);
        part.extra = call_pointer(call, 3);
    } else if (form == LAUNCH_OLD_IN_STREAM) {
        shape->stream = call_pointer(call, OLD_STREAM);
    } else if (form == LAUNCH_PLAIN || form == LAUNCH_COOPERATIVE) {
        for (unsigned axis = 0; axis < 3; axis++) {
            shape->grid[axis] = call_u32(call, GRID + axis);
            shape->block[axis] = call_u32(call, BLOCK + axis);
        }
        shape->stream = call_pointer(call, STREAM);
        part.parameters = call_pointer(call, PARAMETERS);
        part.extra = form == LAUNCH_PLAIN ? call_pointer(call, EXTRA) : NULL;
    }
    return part;
}

static const void *find_extra(void *const *extra, uintptr_t name)
{
    for (size_t i = 0; extra && i < MAX_EXTRA_WORDS && extra[i]; i += 2)
        if ((uintptr_t)extra[i] == name)
            return extra[i + 1];
    return NULL;
}

/* Needs the lock, which also guards the copy. */
static void hold_parameters(const struct launch_part *part)
{
    static _Alignas(16) uint8_t packed[MAX_PARAMETER_BYTES];
    const void *buffer = find_extra(part->extra, CUDA_EXTRA_BUFFER);
    const size_t *buffer_bytes = find_extra(part->extra, CUDA_EXTRA_BYTES);
    size_t size = 0;

    if (part->parameters && part->kernel) {
        const struct parameter_place *places = part->kernel->parameters.items;

        size = part->kernel->parameter_bytes;
        memset(packed, 0, size);
        for (size_t i = 0; i < part->kernel->parameters.count && part->parameters[i]; i++)
            memcpy(packed + places[i].offset, part->parameters[i], places[i].size);
    } else if (buffer && buffer_bytes && *buffer_bytes <= sizeof packed) {
        size = *buffer_bytes;
        memcpy(packed, buffer, size);
    }
    holds_add_kernel(part->step, packed, size);
}

/* These three need the lock. */

static void record_attribute_events(const struct launch_part *part, unsigned id)
{
    const struct cu_launch_attribute *attributes = part->config.attributes;

    for (unsigned i = 0; attributes && i < part->config.attribute_count; i++) {
        if (attributes[i].id != id || !attributes[i].event)
            continue;
        struct race_stream *stream = streams_get(&part->destination);
        struct race_event *event = events_get(attributes[i].event);

        if (stream && event)
            race_stream_record(checker.order, stream, &thread_self()->timeline, event);
    }
}

/* A kernel that triggers its dependents early leaves the order to them, so it counts as ended. */
static void open_step(const struct checked_call *call, struct launch_part *part, uint32_t place)
{
    struct note note = {ACTION_KERNEL, call->name, .place = place,
                        .kernel_id = part->kernel ? part->kernel->id : 0};

    record_attribute_events(part, CUDA_LAUNCH_START_EVENT);
    part->step = streams_enqueue(&part->destination, note, RACE_ASYNCHRONOUS);
    record_attribute_events(part, CUDA_LAUNCH_TRIGGER_EVENT);
    hold_parameters(part);
}

static void join_streams(const struct launch_part *parts, size_t count)
{
    struct race_event all = {.recorded = true};

    for (size_t i = 0; i < 2 * count; i++) {
        struct race_stream *stream = streams_get(&parts[i % count].destination);

        if (stream && i < count)
            race_stream_snapshot(checker.order, stream, &all.clock);
        else if (stream)
            race_stream_wait(checker.order, stream, &thread_self()->timeline, &all);
    }
    race_clock_free(&all.clock);
}

cu_result handle_launch(struct checked_call *call)
{
    struct launch_part part = read_call(call);

    if (!part.function)
        return call_proceed(call);
    if (!streams_locate(part.config.shape.stream, call->variant, &part.destination))
        return streams_pass_on(call, &part.destination);
    part.kernel = launched_kernel_find(part.function, part.destination.stream);
    uint32_t place = place_of_call();

    checker_lock();
    open_step(call, &part, place);
    checker_unlock();
    return launch_parts(call, &part, 1);
}

static bool locate_part(const struct cu_device_launch *launch, struct launch_part *part)
{
    *part = (struct launch_part){launch->function, .parameters = launch->parameters};
    memcpy(part->config.shape.grid, launch->grid, sizeof launch->grid);
    memcpy(part->config.shape.block, launch->block, sizeof launch->block);
    if (!launch->function || !streams_locate(launch->stream, 0, &part->destination))
        return false;
    part->kernel = launched_kernel_find(launch->function, part->destination.stream);
    return true;
}

/* The driver refuses a launch with a bad or captured part, or with more parts than GPUs. */
cu_result handle_launch_on_devices(struct checked_call *call)
{
    const struct cu_device_launch *launches = call_pointer(call, 0);
    uint32_t count = call_u32(call, 1), flags = call_u32(call, 2), place = place_of_call();
    struct launch_part parts[MAX_DEVICES];

    if (!launches || !count || count > MAX_DEVICES)
        return call_proceed(call);
    for (uint32_t i = 0; i < count; i++)
        if (!locate_part(&launches[i], &parts[i]))
            return call_proceed(call);
    checker_lock();
    if (!(flags & CUDA_NO_SYNC_BEFORE))
        join_streams(parts, count);
    for (uint32_t i = 0; i < count; i++)
        open_step(call, &parts[i], place);
    if (!(flags & CUDA_NO_SYNC_AFTER))
        join_streams(parts, count);
    checker_unlock();
    return launch_parts(call, parts, count);
}

cu_result footprints_launch(const struct checked_call *call, const struct destination *destination,
                            struct race_step *step)
{
    struct launch_part part = read_call(call);

    part.destination = *destination;
    part.kernel = launched_kernel_find(part.function, destination->stream);
    part.step = step;
    checker_lock();
    hold_parameters(&part);
    checker_unlock();
    return launch_parts(call, &part, 1);
}

cu_result footprints_launch_graph(const struct checked_call *call,
                                  const struct destination *destination, struct race_step *step)
{
    return launch_parts(call, &(struct launch_part){.destination = *destination, .step = step}, 1);
}
