/* The calls that make memory, or give a GPU its address. */
#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/memory_api.h"
#include "checker/memory_calls.h"
#include "checker/memory_query.h"
#include "checker/memory_rows.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/streams.h"
#include "hostwatch/hostwatch.h"

void memory_report_unwatched(const char *what)
{
    publish_unchecked(1, "%s: the host's accesses to them", what);
}

void memory_record(const struct checked_call *call, struct allocation made)
{
    struct note note = {.action = ACTION_ALLOCATE,
                        .call = call->name,
                        .place = place_of_call(),
                        .thread = thread_self()->id};

    if (made.source == SOURCE_CONTEXT || made.source == SOURCE_IPC)
        made.context = memory_current_context();
    checker_lock();
    made.region.tag = note_keep(&note);
    allocation_add(made);
    checker_unlock();
}

static void record_device(const struct checked_call *call, uint64_t size)
{
    memory_record(call, (struct allocation){
                            .region = {call_result_word(call, 0), size, .kind = RACE_DEVICE}});
}

cu_result memory_allocate(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        record_device(call, call->args[1]);
    return result;
}

cu_result memory_allocate_rows(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        record_device(call, call_result_word(call, 1) * call->args[3]);
    return result;
}

cu_result memory_allocate_pinned(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    bool is_mapped = call->variant & MEMORY_HAS_FLAGS && call_u32(call, 2) & CUDA_PINNED_MAPPED;

    if (!result && call->args[1])
        memory_record(call, (struct allocation){.region = {call_result_word(call, 0), call->args[1],
                                                           .kind = RACE_PINNED},
                                                .is_watched = true,
                                                .is_exposed = is_mapped});
    return result;
}

/* The driver cannot pin a page that is protected for a neighbour. */
cu_result memory_register(struct checked_call *call)
{
    struct hostwatch_pass pass = hostwatch_pass_begin(call->args[0], call->args[1]);
    cu_result result = call_proceed(call);
    unsigned flags = call_u32(call, 2);
    bool is_plain = !(flags & CUDA_REGISTER_IO);

    hostwatch_pass_end(&pass);
    if (result)
        return result;
    if (!is_plain)
        memory_report_unwatched("ranges registered as I/O memory");
    memory_record(
        call, (struct allocation){.region = {call->args[0], call->args[1], .kind = RACE_REGISTERED},
                                  .is_watched = is_plain,
                                  .is_exposed = flags & CUDA_REGISTER_MAPPED});
    return result;
}

cu_result memory_get_gpu_address(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    uint64_t address = call->args[1];

    if (result)
        return result;
    checker_lock();
    struct allocation *found = allocation_holding(address);

    if (found) {
        allocation_set_gpu_start(found,
                                 call_result_word(call, 0) - (address - found->region.start));
        found->is_exposed = true;
        if (found->is_watched)
            holds_expose(address);
    }
    checker_unlock();
    return result;
}

/* A pool or a handle may stand for host memory too. Protecting such pages is untried. */
static enum race_memory_kind ask_kind(uint64_t address)
{
    struct memory_facts facts = memory_query(address);

    if (!facts.is_known || facts.kind == RACE_DEVICE)
        return RACE_DEVICE;
    memory_report_unwatched("pinned or managed allocations from a pool or by cuMemMap");
    return facts.kind;
}

cu_result memory_allocate_in_stream(struct checked_call *call)
{
    bool has_pool = call->variant & MEMORY_HAS_POOL;
    struct destination destination;

    if (!call->args[1])
        return call_proceed(call);
    if (!streams_locate(call_pointer(call, 2 + has_pool), call->variant, &destination))
        return streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    if (result)
        return result;
    struct note note = {.action = ACTION_ALLOCATE, .call = call->name, .place = place_of_call()};
    struct race_region region = {.start = call_result_word(call, 0), .size = call->args[1]};

    region.kind = has_pool ? ask_kind(region.start) : RACE_DEVICE;
    checker_lock();
    streams_describe(&destination, &note);
    region.tag = note_keep(&note);
    allocation_add((struct allocation){.region = region, .source = SOURCE_POOL});

    struct race_step *step = streams_enqueue(&destination, note, RACE_ASYNCHRONOUS);
    allocation_report_write(step, region.start, region.size, note.place);
    race_step_close(checker.order, step);
    checker_unlock();
    return result;
}

static bool is_mapped_elsewhere(uint64_t handle)
{
    bool found = false;

    checker_lock();
    allocation_for_each (each)
        found |= each->source == SOURCE_MAPPING && each->identity == handle;
    checker_unlock();
    return found;
}

cu_result memory_map(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    uint64_t start = call->args[0], handle = call->args[3];

    if (result)
        return result;
    if (is_mapped_elsewhere(handle))
        publish_unchecked(1, "second mappings of one handle: races between its addresses");
    memory_record(call,
                  (struct allocation){.region = {start, call->args[1], .kind = ask_kind(start)},
                                      .source = SOURCE_MAPPING,
                                      .identity = handle});
    return result;
}

/* Opening a handle again gives the same address, and takes one more close. */
static bool reopen(uint64_t start)
{
    checker_lock();
    struct allocation *open = allocation_at(start);
    bool found = open && open->source == SOURCE_IPC;

    if (found)
        open->reopened++;
    checker_unlock();
    return found;
}

cu_result memory_import(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    bool has_pool = call->variant & MEMORY_HAS_POOL;

    if (result || (!has_pool && reopen(call_result_word(call, 0))))
        return result;
    uint64_t start = call_result_word(call, 0);
    struct memory_facts facts = memory_query(start);

    publish_unchecked(1, "allocations imported from another process: that process's accesses");
    /* Without a size it is learned when it is used. */
    if (facts.size)
        memory_record(call, (struct allocation){.region = {start, facts.start + facts.size - start,
                                                           .kind = RACE_DEVICE},
                                                .source = has_pool ? SOURCE_POOL : SOURCE_IPC});
    return result;
}
