/* Takes footprints from the rings to the engine. */
#include "agent/agent.h"
#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/footprints_state.h"
#include "checker/holds.h"
#include "checker/publish.h"
#include "checker/tensors.h"

/* Under footprints.pumping. */
static struct flight *ended[FOOTPRINT_TAGS];

static void take_record(void *context, uint32_t tag, const uint64_t *record, size_t words)
{
    struct collection *collection = context;
    struct flight *flight = collection->by_tag[tag];

    if (!flight)
        return;
    flight->record_count++;
    uint64_t *copy = flight->step ? vec_extend(&flight->records, words) : NULL;

    if (!copy) {
        flight->lacks_memory = true;
        return;
    }
    memcpy(copy, record, words * sizeof *record);
    footprints.waiting_words += words;
}

/* In blocks. Both addresses of host memory have the same offset in their pages. Needs the lock. */
static uint64_t distance_to_host(uint64_t block, uint64_t mask)
{
    return allocations_canonical(block * RACE_BLOCK_BYTES + __builtin_ctzll(mask)) /
               RACE_BLOCK_BYTES -
           block;
}

static void use_host_addresses(struct race_bytes *bytes)
{
    bool moved = false, torn = false;

    checker_lock();
    vec_for_each (run, &bytes->runs) {
        uint64_t distance = distance_to_host(run->first, run->mask);

        if (distance != distance_to_host(run->end - 1, run->mask)) {
            run->end = run->first + 1;
            torn = true;
        }
        *run = (struct race_run){run->first + distance, run->end + distance, run->mask};
        moved |= distance != 0;
    }
    checker_unlock();
    if (torn)
        publish_unchecked(1, "footprints across allocations that are neighbours only on the GPU");
    if (moved && race_bytes_from_runs(bytes, bytes->runs.items, bytes->runs.count, NULL)) {
        race_bytes_free(bytes);
        publish_unchecked(1, "footprints for which the host's memory ran out");
    }
}

static void report_part(void *context, struct footprint_part *part)
{
    const struct flight *flight = context;
    struct launched_kernel *kernel = flight->kernel;

    if (part->tile_count)
        tensors_bytes(part->tiles, part->tile_count, part->writes,
                      kernel ? kernel->name : "a graph's kernel", &part->bytes);
    if (kernel)
        part->site = launched_kernel_example(kernel, part->form, part->site);
    struct race_access access = {kernel_site(kernel ? kernel->id : 0, part->site), part->writes,
                                 part->scope};

    use_host_addresses(&part->bytes);
    allocations_learn_touched(flight->step, &part->bytes);
    checker_lock();
    witnesses_add_site(flight, access.site, part->form);
    race_engine_report(checker.engine, flight->step, access, &part->bytes);
    holds_note_footprint(flight->step, &part->bytes, part->writes);
    checker_unlock();
}

static void report_losses(const struct footprint_receipt *receipt, int status)
{
    if (receipt->lost)
        publish_unchecked(1, "launches whose footprint did not fit in the GPU's table, in part; "
                             "raise --gpu-memory");
    if (receipt->dropped)
        publish_unchecked(1, "launches whose footprint came faster than the host read it, in part; "
                             "raise --gpu-memory");
    if (status == -E2BIG)
        publish_unchecked(1, "launches whose footprint has more than %d pieces, in part",
                          FOOTPRINT_MAX_RUNS);
    else if (status == -EILSEQ)
        publish_unchecked(1, "launches in which different tensor copies had one digest, in part");
    else if (status)
        publish_unchecked(1, "footprints for which the host's memory ran out");
}

static void report_flight(struct flight *flight, const struct footprint_receipt *receipt)
{
    struct footprint_inbox *inbox = flight->collection->ring.inbox;
    uint32_t page = flight->mark & MARK_PAGE_MASK;

    if (receipt->strays)
        publish_unchecked(1, "times that a kernel ran whose launch is not known: it came from the "
                             "GPU, or another thread was blocked in a launch");
    checker_lock();
    witnesses_keep(flight, page ? inbox->witnesses[page - 1] : NULL);
    checker_unlock();
    if (!flight->step)
        return;
    int status = footprint_decode(&flight->records, !flight->kernel, report_part, flight);

    report_losses(receipt, flight->lacks_memory ? -ENOMEM : status);
}

static size_t list_ended(struct collection *collection)
{
    struct footprint_receipt receipt;
    struct flight *flight;
    size_t count = 0;

    pthread_mutex_lock(&footprints.lock);
    TAILQ_FOREACH(flight, &collection->flights, link)
    if (footprint_ring_receipt(&collection->ring, flight->mark >> KEY_TAG_SHIFT, &receipt))
        ended[count++] = flight;
    pthread_mutex_unlock(&footprints.lock);
    return count;
}

/* After footprints_finish none is, and the context may be ending on another thread. */
static bool any_is_wanted(size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ended[i]->step)
            return true;
    return false;
}

/* The ring is drained between flights too, since collectors go on meanwhile. */
static bool pump(struct collection *collection)
{
    struct footprint_ring *ring = &collection->ring;
    struct capture_mode capture;

    if (collection->obstacle.text[0])
        return false;
    size_t count = list_ended(collection);
    bool found = footprint_ring_drain(ring, take_record, collection);
    bool pushed = any_is_wanted(count) && !agent_push_context(collection->name.handle, &capture);

    for (size_t i = 0; i < count; i++) {
        struct footprint_receipt receipt;

        footprint_ring_receipt(ring, ended[i]->mark >> KEY_TAG_SHIFT, &receipt);
        if (ended[i]->record_count < receipt.records)
            continue;
        report_flight(ended[i], &receipt);
        flight_drop(ended[i]);
        footprint_ring_drain(ring, take_record, collection);
        found = true;
    }
    if (pushed)
        agent_pop_context(&capture);
    return found;
}

bool footprints_pump(void)
{
    bool found = false;

    pthread_mutex_lock(&footprints.pumping);
    vec_for_each (collection, &footprints.collections)
        found |= pump(*collection);
    pthread_mutex_unlock(&footprints.pumping);
    return found;
}

/* They keep their tags, since their collectors may yet run. */
static void abandon_flights(struct collection *collection)
{
    for (uint32_t tag = 1; tag < FOOTPRINT_TAGS; tag++) {
        struct flight *flight = collection->by_tag[tag];

        if (!flight || !flight->step)
            continue;
        publish_unchecked(1, "launches that had not ended when their process or context did");
        flight_close_step(flight);
    }
}

void footprints_finish(cu_context context)
{
    pthread_mutex_lock(&footprints.pumping);
    struct collection *collection = collection_find(context);

    if (collection) {
        pump(collection);
        abandon_flights(collection);
    }
    pthread_mutex_unlock(&footprints.pumping);
}
