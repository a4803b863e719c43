#include "checker/variable_stores.h"

#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/memory_api.h"
#include "checker/memory_query.h"
#include "checker/publish.h"
#include "hostwatch/hostwatch.h"

struct store {
    uint8_t *data;
    size_t size;
    cu_context context; /* with which its registration ends; NULL while it has none */
    bool has_failed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct store) stores;
static _Atomic bool some_wait;

static bool gpus_share_addresses(void)
{
    int count = 0, shares = !agent.driver->device_get_count(&count);

    for (cu_device device = 0; shares && device < count; device++)
        if (agent.driver->device_get_attribute(&shares, CUDA_DEVICE_SHARES_REGISTERED_ADDRESSES,
                                               device))
            return false;
    return shares;
}

static bool register_in(struct store *store, cu_context context)
{
    struct visit visit;
    bool entered = agent_enter(&visit); /* so as not to break a capture */
    struct hostwatch_pass pass = hostwatch_pass_begin((uintptr_t)store->data, store->size);
    cu_result result = agent.driver->host_register(store->data, store->size,
                                                   CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED);

    hostwatch_pass_end(&pass);
    if (entered)
        agent_leave(&visit);
    agent_log("%zu bytes of __managed__ variables at %p in context %p: %s", store->size,
              store->data, context, driver_error_name(agent.driver, result));
    store->context = result ? NULL : context;
    store->has_failed = result;
    return !result;
}

/* Pages that may still be registered stay mapped, so that their address is not used again. */
static void release(struct store store)
{
    struct capture_mode capture;
    cu_result result = store.context ? agent_push_context(store.context, &capture) : CUDA_OK;

    if (store.context && !result) {
        result = agent.driver->host_unregister(store.data);
        agent_pop_context(&capture);
    }
    if (!result)
        munmap(store.data, store.size);
}

uint8_t *store_open(uint64_t size)
{
    struct store store = {.size = round_up(size, getpagesize())};
    cu_context context = memory_current_context();

    if (!gpus_share_addresses())
        return NULL;
    store.data = mmap(NULL, store.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (store.data == MAP_FAILED)
        return NULL;
    bool is_open = !context || register_in(&store, context);

    pthread_mutex_lock(&lock);
    is_open = is_open && vec_push(&stores, store);
    some_wait = some_wait || (is_open && !context);
    pthread_mutex_unlock(&lock);
    if (!is_open)
        release(store);
    return is_open ? store.data : NULL;
}

void store_close(uint8_t *data)
{
    struct store found = {0};

    pthread_mutex_lock(&lock);
    vec_for_each (store, &stores) {
        if (store->data == data) {
            found = *store;
            *store = stores.items[--stores.count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    if (found.data)
        release(found);
}

void stores_register(void)
{
    cu_context context = some_wait ? memory_current_context() : NULL;

    if (!context)
        return;
    pthread_mutex_lock(&lock);
    vec_for_each (store, &stores)
        if (!store->context && !store->has_failed && !register_in(store, context))
            publish_unchecked(1, "modules whose __managed__ variables could not be pinned: their "
                                 "kernels may fail; try --managed real");
    some_wait = false;
    pthread_mutex_unlock(&lock);
}

void stores_forget_context(cu_context context)
{
    pthread_mutex_lock(&lock);
    vec_for_each (store, &stores) {
        if (store->context == context) {
            store->context = NULL;
            some_wait = true;
        }
    }
    pthread_mutex_unlock(&lock);
}
