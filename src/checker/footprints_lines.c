/* Tells the probe which sites are one source line. Their accesses share slots, so that an unrolled
 * loop fills its bitmaps, while other lines keep theirs apart for the report. */
#include "abi/shared_sites.h"
#include "agent/agent.h"
#include "agent/modules.h"
#include "checker/footprints_state.h"
#include "splice/lines.h"
#include "splice/unaligned.h"

enum { WRITE_TIMEOUT_MS = 2000 };

static int compare_lines(struct source_line a, struct source_line b)
{
    if (a.line != b.line)
        return a.line < b.line ? -1 : 1;
    return strcmp(a.file ? a.file : "", b.file ? b.file : "");
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct site_source *sources = context;
    const struct site_source *a = &sources[*(const uint32_t *)left];
    const struct site_source *b = &sources[*(const uint32_t *)right];
    int order = compare_lines(a->innermost, b->innermost);

    return order ? order : compare_lines(a->outermost, b->outermost);
}

/* Counting from the first site's id keeps neighbouring functions' numbers apart. */
static uint16_t *number_lines(const struct site_source *sources, uint32_t count, uint32_t base,
                              struct arena *arena)
{
    uint32_t *order = arena_alloc(arena, count, sizeof *order);
    uint16_t *lines = arena_alloc(arena, count, sizeof *lines);

    if (!order || !lines)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_sites, (void *)sources);
    for (uint32_t i = 0, number = base; i < count; i++) {
        number += i && compare_sites(&order[i - 1], &order[i], (void *)sources);
        lines[order[i]] = number % (KEY_LINES - 1) + 1;
    }
    return lines;
}

/* The source is pageable, so the driver has read it by the time the call returns. */
static cu_result write_lines(const struct collection *collection, cu_stream stream, uint32_t base,
                             const uint16_t *lines, uint32_t count)
{
    cu_address all =
        collection->table.addresses[STATE_MAP] + offsetof(struct footprint_state, lines);
    cu_result result = CUDA_OK;

    for (uint32_t done = 0, piece; !result && done < count; done += piece) {
        uint32_t place = (base + done) % FOOTPRINT_SITES;

        piece = min_u64(count - done, FOOTPRINT_SITES - place);
        result = agent.driver->copy_to_device_async(all + place * sizeof *lines, lines + done,
                                                    piece * sizeof *lines, stream);
    }
    return result ? result : driver_wait(agent.driver, stream, WRITE_TIMEOUT_MS);
}

static void send_lines(struct collection *collection, cu_stream stream,
                       const struct spliced_image *image, const struct spliced_function *function,
                       uint32_t base)
{
    const struct site_source *sources = NULL;
    struct arena arena = {0};

    vec_for_each (known, &collection->lined_bases)
        if (*known == base)
            return;
    (void)vec_push(&collection->lined_bases, base);
    const uint16_t *lines =
        !spliced_function_sources(image, function, &arena, &sources, NULL) && sources
            ? number_lines(sources, function->site_count, base, &arena)
            : NULL;
    cu_result result =
        lines ? write_lines(collection, stream, base, lines, function->site_count) : 0;

    if (result)
        agent_log("race: the lines of %s may be mixed up: %s", function->name,
                  driver_error_name(agent.driver, result));
    arena_free(&arena);
}

void footprints_note_kernel(const struct context *context, const struct kernel_origin *origin,
                            const uint8_t *slots)
{
    struct collection *collection = collection_find(context->name.handle);
    const struct spliced_image *image = &origin->module->image;

    if (!collection || collection->obstacle.text[0])
        return;
    if (!collection->table.slot_count)
        footprint_table_locate(agent.trace.plan.maps, context->maps, &collection->table, NULL);
    for (uint32_t i = 0; i < origin->kernel->function_count; i++) {
        const struct spliced_function *function = &image->functions[origin->kernel->functions[i]];
        uint32_t base = function->site_count ? load_u32(slots + function->base_slot) : 0;

        if (base && base != SITE_UNLISTED_ID && (function->sources || image->lines))
            send_lines(collection, context->bind_stream, image, function, base);
    }
}
