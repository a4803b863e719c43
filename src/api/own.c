/* Making and ending maps of the caller's own. */
#include "api/own.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "buffer/buffer.h"
#include "buffer/gdrcopy.h"

static struct driver driver;
static struct error driver_obstacle;

/* Destroyed maps, whose memory waits for another use. */
static struct own_map *spares;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static void open_libraries(void)
{
    if (!driver_open(&driver, &driver_obstacle))
        gdrcopy_load();
}

static bool context_lives(const struct own_map *own)
{
    unsigned long long id = 0;

    return !driver.context_get_id(own->context, &id) && id == own->context_id;
}

static cu_result make_current(cu_context context, struct own_visit *visit)
{
    cu_context current = NULL;
    cu_result result = driver.context_get_current(&current);

    visit->pushed = !result && current != context;
    if (visit->pushed)
        result = driver.context_push(context);
    if (result)
        return result;
    visit->capture_mode = CUDA_CAPTURE_RELAXED;
    result = driver.exchange_capture_mode(&visit->capture_mode);
    if (result && visit->pushed)
        driver.context_pop(&current);
    return result;
}

int own_enter(struct own_map *own, struct own_visit *visit)
{
    if (!context_lives(own))
        return api_fail(ENODEV, "the CUDA context of map '%s' has ended", own->definition.name);
    cu_result result = make_current(own->context, visit);
    if (result)
        return driver_check(&driver, result, "enter the map's CUDA context", api_error());
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    pthread_mutex_lock(&own->lock);
    return 0;
}

void own_leave(struct own_map *own, struct own_visit *visit)
{
    cu_context popped;

    pthread_mutex_unlock(&own->lock);
    driver.exchange_capture_mode(&visit->capture_mode);
    if (visit->pushed)
        driver.context_pop(&popped);
    pthread_setcancelstate(visit->cancel_state, NULL);
}

static int define(struct own_map *own, const struct wbee_map_options *options)
{
    struct map *map = &own->definition;
    bool per_thread = options->type == WBEE_MAP_THREAD_ARRAY;

    if (options->type != WBEE_MAP_ARRAY && !per_thread)
        return api_fail(ENOTSUP, "a map of one's own has type %d or %d, not %u", WBEE_MAP_ARRAY,
                        WBEE_MAP_THREAD_ARRAY, options->type);
    *map = (struct map){.type = options->type,
                        .key_size = sizeof(uint32_t),
                        .value_size = options->value_size,
                        .max_entries = options->max_entries};
    if (per_thread)
        map->thread_count = options->thread_count ? options->thread_count : MAP_DEFAULT_THREADS;
    snprintf(map->name, sizeof map->name, "%s", options->name ? options->name : "unnamed");
    own->set = (struct map_set){.maps = map, .count = 1};
    return map_set_lay_out(&own->set, api_error());
}

static int find_context(struct own_map *own)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_libraries);
    if (driver_obstacle.text[0])
        return api_fail(ENODEV, "%s", driver_obstacle.text);
    if (driver.context_get_current(&own->context) || !own->context ||
        driver.context_get_id(own->context, &own->context_id))
        return api_fail(ENODEV, "no CUDA context is current in this thread");
    return 0;
}

static void forget(struct own_map *own)
{
    pthread_mutex_destroy(&own->lock);
    free(own);
}

/* The smallest spare replica of the map's context that holds it, or NULL. */
static struct replica *take_spare(const struct own_map *own)
{
    struct own_map **best = NULL;
    struct replica *replica = NULL;

    pthread_mutex_lock(&spares_lock);
    for (struct own_map **place = &spares; *place; place = &(*place)->next_spare) {
        size_t room = replica_room((*place)->replica);

        if ((*place)->context_id == own->context_id && room >= own->set.total_bytes &&
            (!best || room < replica_room((*best)->replica)))
            best = place;
    }
    if (best) {
        struct own_map *spare = *best;

        *best = spare->next_spare;
        replica = spare->replica;
        forget(spare);
    }
    pthread_mutex_unlock(&spares_lock);
    return replica;
}

static int allocate(struct own_map *own)
{
    struct replica_options options = {&driver, &own->set,
                                      .gdrcopy = gdrcopy_policy_from_environment()};
    struct own_visit visit;
    int status = own_enter(own, &visit);

    if (status)
        return status;
    options.spare = take_spare(own);
    status = replica_create(&options, &own->replica, api_error());
    own_leave(own, &visit);
    return status;
}

int wbee_map_create(const struct wbee_map_options *options, struct wbee_map **out)
{
    struct wbee_map_options known;

    if (!options || !out)
        return api_refuse_null();
    int status = api_take_sized(&known, sizeof known, options);
    if (status)
        return status;
    struct own_map *own = calloc(1, sizeof *own);
    if (!own)
        return error_no_memory(api_error());

    pthread_mutex_init(&own->lock, NULL);
    status = define(own, &known);
    if (!status)
        status = find_context(own);
    if (!status)
        status = allocate(own);
    if (status) {
        forget(own);
        return status;
    }
    own->handle = (struct wbee_map){&own_source, &own->definition,
                                    .device_address = replica_address(own->replica) +
                                                      own->definition.layout.offset};
    *out = &own->handle;
    return 0;
}

void wbee_map_destroy(struct wbee_map *map)
{
    if (!map || map->access)
        return;
    pthread_mutex_lock(&spares_lock);
    own_map_of(map)->next_spare = spares;
    spares = own_map_of(map);
    pthread_mutex_unlock(&spares_lock);
}

void wbee_trim(void)
{
    pthread_mutex_lock(&spares_lock);
    struct own_map *next = spares;
    spares = NULL;
    pthread_mutex_unlock(&spares_lock);

    while (next) {
        struct own_map *own = next;
        struct own_visit visit;

        next = own->next_spare;
        if (context_lives(own) && !own_enter(own, &visit)) {
            replica_destroy(own->replica);
            own_leave(own, &visit);
        } else {
            replica_abandon(own->replica);
        }
        forget(own);
    }
    buffer_trim();
}
