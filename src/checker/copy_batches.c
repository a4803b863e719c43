/* The calls that make many copies. A batch is one step, so its copies are not compared with each
 * other. Sources that may be read out of the stream's order are read by steps of their own. */
#include "checker/copies.h"
#include "checker/copy_rows.h"
#include "checker/holds.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_api.h"
#include "checker/streams.h"

typedef VEC(struct race_box) box_list;

struct batch {
    box_list targets, in_stream, in_call, any_time;
    enum race_strength completion;
    bool is_short; /* of memory */
};

static void add(struct batch *batch, struct transfer transfer, unsigned source_order)
{
    struct transfer_kinds kinds = transfer_prepare(&transfer);
    box_list *sources = source_order == CUDA_SOURCE_IN_CALL    ? &batch->in_call
                        : source_order == CUDA_SOURCE_ANY_TIME ? &batch->any_time
                                                               : &batch->in_stream;

    /* Nothing is promised for a batch, but it may block where one of its copies would. */
    if (race_copy_completion(kinds.to, kinds.from, true).itself != RACE_UNORDERED)
        batch->completion = RACE_UNGUARANTEED;
    if (!vec_push(&batch->targets, transfer.to) || !vec_push(sources, transfer.from))
        batch->is_short = true;
}

static void read_sources(const box_list *sources, struct race_timeline *timeline,
                         struct race_origin origin, uint32_t place)
{
    struct race_step *step =
        sources->count ? race_step_open(checker.order, timeline, origin) : NULL;

    boxes_report(sources->items, sources->count, step, (struct race_access){.site = place});
    race_step_close(checker.order, step);
}

/* Both kinds follow only the calling thread. The thread follows the first, and the stream both. */
static void read_early_sources(const struct batch *batch, const struct destination *destination,
                               struct note note)
{
    struct race_timeline *thread = &thread_self()->timeline, aside = {0};
    struct race_stream *stream = streams_get(destination);

    if (!stream)
        return;
    streams_describe(destination, &note);
    struct race_origin origin = {.tag = note_keep(&note), .device = destination->device};

    read_sources(&batch->in_call, thread, origin, note.place);
    race_order_join(checker.order, &aside.clock, &thread->clock, RACE_GUARANTEED);
    read_sources(&batch->any_time, &aside, origin, note.place);
    race_order_join(checker.order, &stream->timeline.clock, &aside.clock, RACE_GUARANTEED);
    race_clock_free(&aside.clock);
}

/* Frees the batch. */
static void announce(struct batch *batch, const struct checked_call *call,
                     const struct destination *destination)
{
    struct note note = {.action = ACTION_COPY, .call = call->name, .place = place_of_call()};
    struct race_completion completion = {batch->completion, batch->completion};

    checker_lock();
    if (batch->in_call.count || batch->any_time.count)
        read_early_sources(batch, destination, note);
    struct race_step *step = streams_enqueue(destination, note, completion);

    boxes_report(batch->in_stream.items, batch->in_stream.count, step,
                 (struct race_access){.site = note.place});
    boxes_report(batch->targets.items, batch->targets.count, step,
                 (struct race_access){.site = note.place, .writes = true});
    publish_tally(TALLY_TRANSFERS, step ? batch->targets.count : 0);
    race_step_close(checker.order, step);
    if (batch->in_call.count || batch->completion != RACE_UNORDERED)
        holds_review();
    checker_unlock();
    if (batch->is_short)
        publish_unchecked(1, "batches of copies for which memory ran out");
    vec_free(&batch->targets);
    vec_free(&batch->in_stream);
    vec_free(&batch->in_call);
    vec_free(&batch->any_time);
}

static void gather_ranges(struct batch *batch, const struct checked_call *call)
{
    const cu_address *targets = call_pointer(call, 0), *sources = call_pointer(call, 1);
    const size_t *sizes = call_pointer(call, 2), *firsts = call_pointer(call, 5);
    const struct cu_copy_attributes *attributes = call_pointer(call, 4);
    size_t count = call->args[3], attribute_count = call->args[6], next = 0;
    unsigned source_order = CUDA_SOURCE_IN_STREAM;

    for (size_t i = 0; i < count; i++) {
        struct transfer transfer = {{targets[i], sizes[i], .rows = 1, .slices = 1},
                                    {sources[i], sizes[i], .rows = 1, .slices = 1}};

        while (next < attribute_count && (!next || firsts[next] <= i))
            source_order = attributes[next++].source_order;
        add(batch, transfer, source_order);
    }
}

/* 0 if it cannot be told. */
static size_t element_bytes(struct CUarray_st *array)
{
#define FORMAT(theirs, value, bytes) [value] = (bytes),
    static const uint8_t channel_bytes[] = {ARRAY_FORMATS(FORMAT)};
    struct cu_array_shape shape;

    if (!stream_driver.array_describe || stream_driver.array_describe((void *)&shape, array) ||
        shape.format >= sizeof channel_bytes)
        return 0;
    return (size_t)channel_bytes[shape.format] * shape.channels;
}

static struct race_box box_of_operand(const struct cu_batched_layers *copy,
                                      const struct cu_operand *operand, size_t element)
{
    if (operand->type == CUDA_OPERAND_ARRAY)
        return (struct race_box){0};
    uint64_t pitch = (operand->row_length ? operand->row_length : copy->width) * element;

    return (struct race_box){
        .start = operand->address,
        .width = copy->width * element,
        .rows = copy->height,
        .row_pitch = pitch,
        .slices = copy->depth,
        .slice_pitch = pitch * (operand->layer_height ? operand->layer_height : copy->height),
    };
}

static void gather_layers(struct batch *batch, const struct checked_call *call)
{
    const struct cu_batched_layers *copies = call_pointer(call, 1);

    for (size_t i = 0; i < call->args[0]; i++) {
        const struct cu_batched_layers *copy = &copies[i];
        const struct cu_operand *side =
            copy->to.type == CUDA_OPERAND_ARRAY ? &copy->to : &copy->from;
        size_t element = 1;

        if (side->type == CUDA_OPERAND_ARRAY) {
            transfer_note_array();
            element = element_bytes(side->array);
        }
        if (!element)
            publish_unchecked(1, "batched copies with a CUDA array of a packed format");
        add(batch,
            (struct transfer){box_of_operand(copy, &copy->to, element),
                              box_of_operand(copy, &copy->from, element)},
            copy->source_order);
    }
}

static cu_result run_batch(const struct checked_call *call, unsigned stream_index,
                           void (*gather)(struct batch *, const struct checked_call *))
{
    struct destination destination;
    struct batch batch = {0};

    stream_index += (call->variant & BATCH_HAS_FAILURE_INDEX) != 0;
    if (!streams_locate(call_pointer(call, stream_index), call->variant, &destination))
        return streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    if (!result) {
        gather(&batch, call);
        announce(&batch, call, &destination);
    }
    return result;
}

cu_result handle_copy_batch(struct checked_call *call)
{
    return run_batch(call, 7, gather_ranges);
}

cu_result handle_layers_batch(struct checked_call *call)
{
    return run_batch(call, 3, gather_layers);
}

/* How much it writes is known only when it has run. */
cu_result handle_decompression(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        publish_unchecked(call->args[1], "decompressions by cuMemBatchDecompressAsync");
    return result;
}
