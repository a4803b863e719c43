/* The maps of a running trace. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "trace/access.h"
#include "trace/events.h"
#include "trace/site_table.h"

struct wbee_trace {
    struct trace_access *access;
    pthread_mutex_t sites_lock;
    struct site_table sites;
    size_t count;
    struct wbee_map maps[MAX_MAPS];
};

static int lookup(struct wbee_map *map, const void *key, void *value)
{
    return trace_access_lookup(map->access, map->index, key, value, api_error());
}

static int lookup_keys(struct wbee_map *map, const void *keys, void *values, bool *found,
                       uint32_t count)
{
    return trace_access_lookup_keys(map->access, map->index, keys, values, found, count,
                                    api_error());
}

static int lookup_batch(struct wbee_map *map, uint32_t *position, void *keys, void *values,
                        uint32_t *count)
{
    return trace_access_lookup_batch(map->access, map->index, position, keys, values, count,
                                     api_error());
}

static int update_batch(struct wbee_map *map, const void *keys, const void *values, uint32_t *count,
                        uint64_t flags)
{
    return trace_access_update_batch(map->access, map->index, keys, values, count, flags,
                                     api_error());
}

static int delete_batch(struct wbee_map *map, const void *keys, uint32_t *count)
{
    return trace_access_delete_batch(map->access, map->index, keys, count, api_error());
}

static int next_key(struct wbee_map *map, const void *key, void *next)
{
    return trace_access_next_key(map->access, map->index, key, next, api_error());
}

static int snapshot(struct wbee_map *map, bool fresh, struct arena *arena, struct map_table *out)
{
    return trace_access_snapshot(map->access, map->index, fresh, arena, out, api_error());
}

static int losses(struct wbee_map *map, struct map_losses *out)
{
    const struct trace_client *client = trace_access_client(map->access);
    const struct map_set *set = client->plan.maps;
    const struct map *counts = map_set_find_own(set, ROLE_LOSSES);
    int status =
        counts ? trace_access_lookup(map->access, counts - set->maps, &map->index, out, api_error())
               : 0;

    if (map_kind_of(map->definition->type) == KIND_RING)
        out->counts[LOSS_FULL] += event_queue_counts(client->queues, set, map->index).dropped;
    return status;
}

static void set_gdrcopy(struct wbee_map *map, struct gdrcopy_policy policy)
{
    trace_access_set_gdrcopy(map->access, policy);
}

static enum read_path last_path(struct wbee_map *map)
{
    return trace_access_last_path(map->access);
}

static const struct map_source traced_source = {
    lookup,   lookup_keys, lookup_batch, update_batch, delete_batch,
    next_key, snapshot,    losses,       set_gdrcopy,  last_path,
};

int wbee_trace_list(pid_t *owners, size_t capacity)
{
    struct running_trace *traces = NULL;
    struct arena arena = {0};
    size_t count = 0;

    if (capacity && !owners)
        return api_refuse_null();
    int status = trace_list_running(&arena, &traces, &count, api_error());
    for (size_t i = 0; !status && i < count && i < capacity; i++)
        owners[i] = traces[i].pid;
    arena_free(&arena);
    return status ? status : (int)count;
}

int wbee_trace_open(pid_t pid, struct wbee_trace **out)
{
    if (!out)
        return api_refuse_null();
    struct wbee_trace *trace = calloc(1, sizeof *trace);

    if (!trace)
        return error_no_memory(api_error());
    int status = trace_access_open_pid(pid, &trace->access, api_error());
    if (status) {
        free(trace);
        return status;
    }
    const struct map_set *set = trace_access_client(trace->access)->plan.maps;
    for (uint32_t i = 0; i < set->count; i++)
        if (set->maps[i].role != ROLE_LOSSES)
            trace->maps[trace->count++] = (struct wbee_map){&traced_source, &set->maps[i],
                                                            .access = trace->access, .index = i};
    pthread_mutex_init(&trace->sites_lock, NULL);
    *out = trace;
    return 0;
}

void wbee_trace_close(struct wbee_trace *trace)
{
    if (!trace)
        return;
    trace_access_close(trace->access);
    site_table_free(&trace->sites);
    pthread_mutex_destroy(&trace->sites_lock);
    free(trace);
}

struct wbee_map *wbee_trace_map(struct wbee_trace *trace, size_t index)
{
    return trace && index < trace->count ? &trace->maps[index] : NULL;
}

int wbee_trace_find_map(struct wbee_trace *trace, const char *name, struct wbee_map **out)
{
    if (!trace || !name || !out)
        return api_refuse_null();
    struct wbee_map *found = NULL;
    struct error known = {""};

    for (size_t i = 0; i < trace->count; i++) {
        const char *own = trace->maps[i].definition->name;

        error_format(&known, "%s%s%s", known.text, i ? ", " : "; there are: ", own);
        if (strncmp(own, name, MAP_NAME_BYTES - 1) != 0)
            continue;
        if (found)
            return api_fail(EINVAL, "several maps are named '%s'; take one by its index", name);
        found = &trace->maps[i];
    }
    if (!found)
        return api_fail(ENOENT, "the trace has no map named '%s'%s", name, known.text);
    *out = found;
    return 0;
}

bool wbee_trace_is_running(struct wbee_trace *trace)
{
    return trace && locator_is_live(&trace_access_client(trace->access)->locator);
}

int wbee_trace_get_clock(struct wbee_trace *trace, unsigned gpu, struct wbee_clock *clock)
{
    if (!trace || !clock)
        return api_refuse_null();
    const struct clock_quality *all = trace_access_client(trace->access)->shared->clocks;

    if (gpu >= CLOCK_MAX_GPUS || !all[gpu].calibrations)
        return api_fail(ENODATA, "the clock of GPU %u has not been calibrated", gpu);
    struct wbee_clock ours = {.error_ns = all[gpu].error_ns,
                              .resolution_ns = all[gpu].resolution_ns,
                              .drift_ppb = all[gpu].drift_ppb};

    return api_give_sized(clock, &ours, sizeof ours);
}

static struct wbee_site describe_site(const struct traced_site *site)
{
    struct site_shape shape = site->site.shape;
    struct wbee_site out = {.function = site->function->name,
                            .demangled = site_function_demangle(site->function),
                            .opcode = site->site.opcode,
                            .file = site->source.innermost.file,
                            .outer_file = site->source.outermost.file,
                            .line = site->source.innermost.line,
                            .outer_line = site->source.outermost.line,
                            .offset = site->site.offset,
                            .access_size = shape.size == SITE_SIZE_VARIES ? 0 : shape.size,
                            .through_ptx = site->function->through_ptx};

    if (site->is_described) {
        out.site_class = site_class_name(shape.site_class);
        out.space = site_space_name(shape.space);
        out.access = site_access_name(shape.access);
    }
    return out;
}

int wbee_trace_get_site(struct wbee_trace *trace, uint32_t id, struct wbee_site *site)
{
    struct traced_site found;

    if (!trace || !site)
        return api_refuse_null();
    pthread_mutex_lock(&trace->sites_lock);
    bool is_known =
        site_table_fetch(&trace->sites, trace_access_client(trace->access)->shared, id, &found);
    struct wbee_site ours = is_known ? describe_site(&found) : (struct wbee_site){0};

    pthread_mutex_unlock(&trace->sites_lock);
    return is_known ? api_give_sized(site, &ours, sizeof ours)
                    : api_fail(ENOENT, "no site has the id %u", id);
}
