#include "checker/launch_kernels.h"

#include <stdio.h>

#include "agent/agent.h"
#include "agent/launch.h"
#include "agent/modules.h"
#include "agent/watch.h"
#include "checker/footprints.h"
#include "footprint/layout.h"
#include "splice/coverage.h"
#include "splice/unaligned.h"

enum { TAGS = 1 << KERNEL_TAG_BITS, MAX_KERNELS = TAGS / 4 * 3 };

/* A hash table whose places are the tags. Written under agent.lock. */
static struct launched_kernel *_Atomic kernels[TAGS];
static unsigned kernel_count;

/* 0 if the kernel is not connected to the maps in that context. */
static uint32_t bound_id(const struct kernel_origin *origin, cu_context context)
{
    if (!origin->kernel || !origin->kernel->probed || origin->module->reason)
        return 0;
    vec_for_each (binding, &origin->module->bindings)
        if (origin->module->owner || binding->context == context)
            return load_u32(binding->slots + origin->kernel->id_slot);
    return 0;
}

static bool list_parameters(void *handle, struct launched_kernel *kernel)
{
    size_t offset, size;

    while (driver_find_parameter(agent.driver, handle, kernel->parameters.count, &offset, &size) &&
           range_fits(offset, size, MAX_PARAMETER_BYTES)) {
        kernel->parameter_bytes = max_u64(kernel->parameter_bytes, offset + size);
        if (!vec_push(&kernel->parameters, (struct parameter_place){offset, size}))
            return false;
    }
    return true;
}

/* printf, assert and malloc are in nearly every library, and keep to memory of their own. */
static const struct uncovered_sites *first_gap(const struct site_coverage *coverage)
{
    for (size_t i = 0; i < coverage->uncovered_count; i++)
        if (strcmp(coverage->uncovered[i].reason, SITE_DRIVER_CALL) != 0)
            return &coverage->uncovered[i];
    return NULL;
}

static const char *why_unprobed(const struct kernel_origin *origin)
{
    if (!origin->module)
        return "warpbee did not see its module load";
    if (origin->module->reason)
        return origin->module->reason;
    return origin->kernel && origin->kernel->reason ? origin->kernel->reason
                                                    : "it could not be connected to the table";
}

/* The name comes last, since a long one may be cut. */
static bool find_gap(const struct kernel_origin *origin, struct launched_kernel *kernel)
{
    struct site_coverage coverage;
    struct arena arena = {0};

    if (!kernel->id)
        return asprintf(&kernel->gap, "launches of a kernel that is not probed, since %s: %s",
                        why_unprobed(origin), origin->name) > 0;
    bool fits = spliced_kernel_coverage(&origin->module->image, origin->kernel,
                                        agent.trace.plan.probes, &arena, &coverage);
    const struct uncovered_sites *gap = fits ? first_gap(&coverage) : NULL;

    kernel->has_sites = fits && (coverage.probed || origin->module->image.launches_from_device);
    if (gap)
        fits = asprintf(&kernel->gap,
                        "launches of a kernel whose %s accesses are not seen, since %s: %s",
                        gap->opcode, gap->reason, origin->name) > 0;
    arena_free(&arena);
    return fits;
}

static uint32_t keep(const struct kernel_origin *origin, struct launched_kernel *made)
{
    uint64_t digest = hash_bytes(HASH_SEED + made->id, origin->name, strlen(origin->name));

    made->digest = hash_bytes(digest, made->parameters.items,
                              made->parameters.count * sizeof *made->parameters.items);
    uint32_t tag = made->digest % (TAGS - 1) + 1;

    while (kernels[tag] && kernels[tag]->digest != made->digest)
        tag = tag % (TAGS - 1) + 1;
    if (kernels[tag])
        return tag;
    made->name = strdup(origin->name);
    if (kernel_count == MAX_KERNELS || !made->name || !find_gap(origin, made))
        return 0;
    kernel_count++;
    kernels[tag] = made;
    agent_log("race: kernel %u has %zu parameters in %u bytes; unchecked: %s", made->id,
              made->parameters.count, made->parameter_bytes, made->gap ? made->gap : "nothing");
    return tag;
}

uint32_t footprints_tag_kernel(void *handle, cu_context context)
{
    struct launched_kernel *made = calloc(1, sizeof *made);
    struct kernel_origin origin;
    struct context_name name;
    struct capture_mode capture;
    uint32_t tag = 0;

    if (made && !agent_push_context(context, &capture)) {
        if (context_name_current(&name) && modules_identify(handle, &origin) &&
            list_parameters(handle, made)) {
            made->id = bound_id(&origin, name.handle);
            tag = keep(&origin, made);
        }
        agent_pop_context(&capture);
    }
    if (made && kernels[tag] != made) {
        vec_free(&made->parameters);
        free(made->name);
        free(made);
    }
    return tag;
}

struct launched_kernel *launched_kernel_find(cu_function function, cu_stream stream)
{
    return kernels[launch_prepare(function, stream)];
}

uint32_t footprints_kernel_id(cu_function function, cu_stream stream)
{
    const struct launched_kernel *kernel = launched_kernel_find(function, stream);

    return kernel ? kernel->id : 0;
}

uint32_t launched_kernel_example(struct launched_kernel *kernel, uint32_t form, uint32_t offered)
{
    size_t low = 0, high = kernel->examples.count;

    form %= 1u << KEY_TAG_SHIFT;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (kernel->examples.items[middle].form == form)
            return kernel->examples.items[middle].site;
        if (kernel->examples.items[middle].form < form)
            low = middle + 1;
        else
            high = middle;
    }
    (void)vec_insert(&kernel->examples, low, (struct example_site){form, offered});
    return offered;
}
