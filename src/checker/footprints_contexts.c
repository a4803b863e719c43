/* Each context's collection, and its list of flights. */
#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/footprints_state.h"
#include "checker/publish.h"

struct footprints footprints = {PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

void footprints_start(void)
{
    struct footprint_table table;
    struct error error;

    if (footprint_table_locate(agent.trace.plan.maps, 0, &table, &error))
        publish_unchecked(1, "processes' kernels: %s", error.text);
    else
        agent_log("race: each context gets a table of %u slots", table.slot_count);
}

struct collection *collection_find(cu_context context)
{
    struct collection *found = NULL;

    pthread_mutex_lock(&footprints.lock);
    vec_for_each (collection, &footprints.collections)
        if ((*collection)->name.handle == context)
            found = *collection;
    pthread_mutex_unlock(&footprints.lock);
    return found;
}

static int load_collector(struct collection *collection, struct error *error)
{
    const struct driver *driver = agent.driver;
    struct bytes cubin = {0};
    cu_module module;
    int status = driver_compile_ptx(driver, collector_ptx, &cubin, error);

    if (status)
        return status;
    cu_result result = driver->module_load_data(&module, cubin.data);

    free(cubin.data);
    if (!result)
        result = driver->module_get_function(&collection->collector, module, COLLECTOR_KERNEL);
    return driver_check(driver, result, "load the kernel that collects footprints", error);
}

static int open_ring(struct collection *collection, struct error *error)
{
    const struct driver *driver = agent.driver;
    struct footprint_ring *ring = &collection->ring;
    struct footprint_table table;
    int status = footprint_table_locate(agent.trace.plan.maps, 0, &table, error);

    if (status)
        return status;
    if (footprint_ring_open(ring, table.slot_count))
        return error_no_memory(error);
    cu_result result = driver->host_register(ring->inbox, ring->inbox_bytes, CUDA_REGISTER_MAPPED);

    if (!result)
        result = driver->host_get_device_address(&collection->inbox, ring->inbox, 0);
    return driver_check(driver, result, "pin the memory that receives footprints", error);
}

static bool list_collection(struct collection *collection)
{
    pthread_mutex_lock(&footprints.pumping);
    pthread_mutex_lock(&footprints.lock);
    bool listed = vec_push(&footprints.collections, collection);

    pthread_mutex_unlock(&footprints.lock);
    pthread_mutex_unlock(&footprints.pumping);
    return listed;
}

void footprints_load_kernels(const struct context_name *name)
{
    const struct collection *earlier = collection_find(name->handle);

    if (earlier && earlier->name.id == name->id)
        return;
    footprints_forget_context(name->handle);
    struct collection *collection = calloc(1, sizeof *collection);

    if (!collection)
        return;
    collection->name = *name;
    TAILQ_INIT(&collection->flights);
    if (!load_collector(collection, &collection->obstacle))
        open_ring(collection, &collection->obstacle);
    agent_log("race: context %p sends footprints to %#llx, %zu bytes. %s", name->handle,
              collection->inbox, collection->ring.inbox_bytes, collection->obstacle.text);
    if (!list_collection(collection))
        free(collection);
}

static struct collection *unlist_collection(cu_context context)
{
    struct collection *found = NULL;

    pthread_mutex_lock(&footprints.lock);
    for (size_t i = 0; !found && i < footprints.collections.count; i++) {
        if (footprints.collections.items[i]->name.handle != context)
            continue;
        found = footprints.collections.items[i];
        vec_remove(&footprints.collections, i);
    }
    pthread_mutex_unlock(&footprints.lock);
    return found;
}

/* The driver has let go of the ring, along with the context. */
void footprints_forget_context(cu_context context)
{
    pthread_mutex_lock(&footprints.pumping);
    struct collection *collection = unlist_collection(context);

    for (struct flight *flight = collection ? TAILQ_FIRST(&collection->flights) : NULL, *next;
         flight; flight = next) {
        next = TAILQ_NEXT(flight, link);
        if (flight->step)
            publish_unchecked(1, "launches whose context faulted or ended first");
        flight_drop(flight);
    }
    pthread_mutex_unlock(&footprints.pumping);
    if (!collection)
        return;
    footprint_ring_close(&collection->ring);
    vec_free(&collection->lined_bases);
    free(collection);
}

static uint32_t take_page(struct collection *collection)
{
    _Static_assert(WITNESS_PAGES == 32, "pages_in_use has a bit for each");
    uint32_t page = __builtin_ffs((int)~collection->pages_in_use);

    collection->pages_in_use |= collection->pages_in_use + 1;
    return page;
}

bool flight_list(struct flight *flight, bool wants_witnesses)
{
    struct collection *collection = flight->collection;

    pthread_mutex_lock(&footprints.lock);
    for (uint32_t tries = 1; !flight->mark && tries < FOOTPRINT_TAGS; tries++) {
        uint32_t tag = collection->last_tag = collection->last_tag % (FOOTPRINT_TAGS - 1) + 1;

        if (collection->by_tag[tag])
            continue;
        flight->mark = tag << KEY_TAG_SHIFT | (wants_witnesses ? take_page(collection) : 0);
        collection->by_tag[tag] = flight;
        TAILQ_INSERT_TAIL(&collection->flights, flight, link);
    }
    bool listed = flight->mark;

    pthread_mutex_unlock(&footprints.lock);
    return listed;
}

void flight_close_step(struct flight *flight)
{
    if (!flight->step)
        return;
    checker_lock();
    race_step_close(checker.order, flight->step);
    checker_unlock();
    flight->step = NULL;
}

void flight_drop(struct flight *flight)
{
    struct collection *collection = flight->collection;
    uint32_t tag = flight->mark >> KEY_TAG_SHIFT, page = flight->mark & MARK_PAGE_MASK;

    flight_close_step(flight);
    collection->ring.inbox->receipts[tag] = 0;
    pthread_mutex_lock(&footprints.lock);
    TAILQ_REMOVE(&collection->flights, flight, link);
    collection->by_tag[tag] = NULL;
    if (page)
        collection->pages_in_use &= ~(1u << (page - 1));
    pthread_mutex_unlock(&footprints.lock);
    footprints.waiting_words -= flight->records.count;
    vec_free(&flight->records);
    free(flight);
}
