#include "splice/coverage.h"

#include <string.h>

#include "base/util.h"

void site_coverage_add_uncovered(struct site_coverage *coverage, struct uncovered_sites sites)
{
    for (size_t i = 0; i < coverage->uncovered_count; i++) {
        struct uncovered_sites *known = &coverage->uncovered[i];

        if (!strcmp(known->opcode, sites.opcode) && !strcmp(known->reason, sites.reason)) {
            known->count = min_u64((uint64_t)known->count + sites.count, UINT32_MAX);
            return;
        }
    }
    coverage->uncovered[coverage->uncovered_count++] = sites;
}

uint64_t site_coverage_count_uncovered(const struct site_coverage *coverage)
{
    uint64_t total = 0;

    for (size_t i = 0; i < coverage->uncovered_count; i++)
        total += coverage->uncovered[i].count;
    return total;
}

static bool has_site_for(const struct spliced_function *function, const struct splice_probe *probe)
{
    for (uint32_t i = 0; probe->variants.count && i < function->site_count; i++)
        if (ir_variant_for(&probe->variants, function->sites[i].shape))
            return true;
    return false;
}

static void add_function(struct site_coverage *coverage, const struct spliced_function *function,
                         const struct splice_probe *probes, uint64_t matched)
{
    coverage->probed += function->site_count;
    coverage->filtered += function->filtered_count;
    coverage->spilling += function->spilling_count;
    coverage->without_kernel += function->kernel_unknown ? function->site_count : 0;
    for (uint32_t i = 0; i < function->uncovered_count; i++)
        site_coverage_add_uncovered(coverage, function->uncovered[i]);
    for (unsigned i = 0; i < SPLICE_MAX_PROBES; i++)
        if ((matched & ~coverage->placed) >> i & 1 && has_site_for(function, &probes[i]))
            coverage->placed |= UINT64_C(1) << i;
}

bool spliced_kernel_coverage(const struct spliced_image *image, const struct spliced_kernel *kernel,
                             const struct splice_probe *probes, struct arena *arena,
                             struct site_coverage *out)
{
    size_t room = 1;

    for (uint32_t i = 0; i < kernel->function_count; i++)
        room += image->functions[kernel->functions[i]].uncovered_count;
    *out = (struct site_coverage){.uncovered = arena_alloc(arena, room, sizeof *out->uncovered)};
    for (uint32_t i = 0; out->uncovered && i < kernel->function_count; i++)
        add_function(out, &image->functions[kernel->functions[i]], probes, kernel->matched);
    return out->uncovered;
}
