#include "checker/copies.h"

#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/publish.h"

static bool is_empty(struct race_box box)
{
    return !box.width || !box.rows || !box.slices;
}

/* From its first byte to its last. */
static uint64_t span_of(struct race_box box)
{
    return (box.slices - 1) * box.slice_pitch + (box.rows - 1) * box.row_pitch + box.width;
}

static struct race_box box_of_side(const struct cu_layers *layers,
                                   const struct cu_layers_side *side)
{
    uint64_t base = side->memory_type == CUDA_MEMORY_HOST ? (uintptr_t)side->host : side->device;

    if (side->memory_type == CUDA_MEMORY_ARRAY)
        return (struct race_box){0};
    return (struct race_box){
        .start = base + (side->z * side->height + side->y) * side->pitch + side->x,
        .width = layers->row_bytes,
        .rows = layers->row_count,
        .row_pitch = side->pitch,
        .slices = layers->layer_count,
        .slice_pitch = side->pitch * side->height,
    };
}

struct transfer transfer_of_layers(const struct cu_layers *layers)
{
    return (struct transfer){box_of_side(layers, &layers->to), box_of_side(layers, &layers->from)};
}

static enum race_memory_kind learn(struct race_box box)
{
    return is_empty(box) ? RACE_DEVICE : allocations_learn(box.start, span_of(box));
}

struct transfer_kinds transfer_prepare(const struct transfer *transfer)
{
    return (struct transfer_kinds){learn(transfer->to), learn(transfer->from)};
}

/* Appends the box's runs, in no order with those before. */
static int gather(struct race_bytes *all, struct race_box box, struct error *error)
{
    struct race_bytes bytes = {0};

    if (!all->runs.count)
        return race_bytes_from_box(all, box, error);
    int status = race_bytes_from_box(&bytes, box, error);

    vec_for_each (run, &bytes.runs)
        if (!status && !vec_push(&all->runs, *run))
            status = error_no_memory(error);
    race_bytes_free(&bytes);
    return status;
}

void boxes_report(const struct race_box *boxes, size_t count, struct race_step *step,
                  struct race_access access)
{
    struct race_bytes bytes = {0};
    struct error error;
    int status = 0;

    for (size_t i = 0; step && !status && i < count; i++) {
        struct race_box box = boxes[i];

        if (is_empty(box))
            continue;
        box.start = allocations_canonical(box.start);
        status = gather(&bytes, box, &error);
        if (!status)
            holds_add_range(step, box.start, span_of(box), access.writes);
    }
    if (!status && count > 1)
        status = race_bytes_from_runs(&bytes, bytes.runs.items, bytes.runs.count, &error);
    if (status)
        publish_unchecked(1,
                          "sides of copies and memsets with more than %d separate rows, or for "
                          "which memory ran out",
                          RACE_MAX_BOX_ROWS);
    else if (bytes.runs.count)
        race_engine_report(checker.engine, step, access, &bytes);
    race_bytes_free(&bytes);
}

void transfer_report(const struct transfer *transfer, struct race_step *step, uint32_t place)
{
    boxes_report(&transfer->from, 1, step, (struct race_access){.site = place});
    boxes_report(&transfer->to, 1, step, (struct race_access){.site = place, .writes = true});
    publish_tally(TALLY_TRANSFERS, step != NULL);
}

void transfer_note_array(void)
{
    publish_unchecked(1, "copies' accesses to CUDA arrays");
}
