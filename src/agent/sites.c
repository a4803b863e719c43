#include "agent/sites.h"

#include "agent/agent.h"
#include "splice/lines.h"
#include "splice/unaligned.h"
#include "trace/site_publisher.h"

void sites_mark_unlisted(uint8_t *slots, const struct spliced_image *image)
{
    for (size_t i = 0; i < image->function_count; i++)
        if (image->functions[i].site_count)
            store_u32(slots + image->functions[i].base_slot, SITE_UNLISTED_ID);
}

static uint32_t list_function(const struct spliced_image *image,
                              const struct spliced_function *function, bool through_ptx)
{
    static struct site_publisher publisher;
    const struct site_source *sources;
    struct arena arena = {0};
    struct error error;

    if (spliced_function_sources(image, function, &arena, &sources, &error)) {
        error_format(&error, "some sites have no source lines: %s", error.text);
        trace_client_note(&agent.trace, error.text);
    }
    uint32_t base =
        site_publisher_add(&publisher, agent.trace.shared, function, sources, through_ptx);

    agent_log("%u sites from id %u: %s", function->site_count, base, function->name);
    arena_free(&arena);
    return base;
}

static void list_coverage(const struct spliced_image *image, const struct spliced_kernel *kernel,
                          uint32_t kernel_id)
{
    struct site_coverage coverage;
    struct arena arena = {0};
    bool known = spliced_kernel_coverage(image, kernel, agent.trace.plan.probes, &arena, &coverage);

    site_coverage_publish(agent.trace.shared, kernel_id, known ? &coverage : NULL);
    arena_free(&arena);
}

void sites_assign_ids(uint8_t *slots, const struct spliced_image *image,
                      const struct spliced_kernel *kernel, uint32_t kernel_id)
{
    for (uint32_t i = 0; i < kernel->function_count; i++) {
        const struct spliced_function *function = &image->functions[kernel->functions[i]];

        if (function->site_count && load_u32(slots + function->base_slot) == SITE_UNLISTED_ID)
            store_u32(slots + function->base_slot,
                      list_function(image, function, kernel->through_ptx));
    }
    if (kernel->function_count && kernel_id)
        list_coverage(image, kernel, kernel_id);
}
