/* The handle, and reads by key. */
#include <stdlib.h>

#include "abi/map_merge.h"
#include "trace/access_state.h"

int trace_access_open(const char *locator, struct trace_access **out, struct error *error)
{
    struct trace_access *access = calloc(1, sizeof *access);

    if (!access)
        return error_no_memory(error);
    int status = trace_client_open_lasting(&access->client, locator, error);
    if (status) {
        free(access);
        return status;
    }
    pthread_mutex_init(&access->lock, NULL);
    access->gdrcopy = gdrcopy_policy_from_environment();
    *out = access;
    return 0;
}

void trace_access_close(struct trace_access *access)
{
    if (!access)
        return;
    for (size_t i = 0; i < MAX_MAPS; i++) {
        arena_free(&access->key_walks[i].arena);
        arena_free(&access->batch_walks[i].arena);
    }
    trace_client_close(&access->client);
    pthread_mutex_destroy(&access->lock);
    free(access);
}

const struct trace_client *trace_access_client(const struct trace_access *access)
{
    return &access->client;
}

void trace_access_set_gdrcopy(struct trace_access *access, struct gdrcopy_policy policy)
{
    pthread_mutex_lock(&access->lock);
    access->gdrcopy = policy;
    pthread_mutex_unlock(&access->lock);
}

enum read_path trace_access_last_path(const struct trace_access *access)
{
    return access->last_path;
}

int access_begin_any(struct trace_access *access, uint32_t map, struct error *error)
{
    const struct trace_client *client = &access->client;

    if (map >= client->plan.maps->count)
        return error_set(error, EBADF, "the trace has no map number %u", map);
    if (access_map(access, map)->linux_id && client->unshared.text[0])
        return error_set(error, EPERM, "%s", client->unshared.text);
    pthread_mutex_lock(&access->lock);
    access->path = PATH_HOST_MEMORY;
    return 0;
}

int access_begin(struct trace_access *access, uint32_t map, struct error *error)
{
    if (map < access->client.plan.maps->count &&
        map_kind_of(access_map(access, map)->type) == KIND_RING)
        return error_set(error, ENOTSUP, "map '%s' is a ring: it has events, and no keys",
                         access_map(access, map)->name);
    if (map < access->client.plan.maps->count && access_map(access, map)->type == MAP_SCRATCH)
        return error_set(error, ENOTSUP, MAP_SCRATCH_REFUSAL, access_map(access, map)->name);
    return access_begin_any(access, map, error);
}

int access_end(struct trace_access *access, int status)
{
    if (!status || status == -ENOENT)
        access->last_path = access->path;
    pthread_mutex_unlock(&access->lock);
    return status;
}

void access_note_path(struct trace_access *access, uint32_t path)
{
    static const uint8_t cost[] = {[PATH_SNAPSHOT] = 1, [PATH_GDRCOPY] = 2, [PATH_DRIVER_COPY] = 3};

    if (path < ARRAY_COUNT(cost) && cost[path] > cost[access->path])
        access->path = path;
}

int access_refuse(const struct map *map, int status, struct error *error)
{
    bool is_hash = map_kind_of(map->type) == KIND_HASH;

    if (status == -ENOENT && is_hash)
        return error_set(error, ENOENT, "map '%s' has no such key", map->name);
    if (status == -EEXIST)
        return error_set(error, EEXIST, "map '%s' has that key already", map->name);
    if (status == -E2BIG && is_hash)
        return error_set(error, E2BIG, "map '%s' is full: it holds %u keys", map->name,
                         map->max_entries);
    if (status == -ENOENT || status == -E2BIG)
        return error_set(error, -status, "the keys of map '%s' end at %u", map->name,
                         map->max_entries - 1);
    return error_set(error, EBUSY, "map '%s' has no free node just now", map->name);
}

struct mail_request access_request(const struct trace_access *access, enum mail_operation operation,
                                   uint32_t map, uint32_t count)
{
    return (struct mail_request){.operation = operation,
                                 .map = map,
                                 .count = count,
                                 .end = map_entry_bytes(access_map(access, map)),
                                 .gdrcopy = access->gdrcopy.enabled,
                                 .gdrcopy_key_bytes = access->gdrcopy.max_key_bytes};
}

struct reading {
    struct trace_access *access;
    const struct key_read *read;
    struct error *error;
};

static void take_value(const struct key_read *read, size_t index, size_t size, const void *value)
{
    read->found[index] = value != NULL;
    if (value)
        memcpy(read->values + index * size, value, size);
    else
        memset(read->values + index * size, 0, size);
}

/* What map_entries_merge does, for one key. after is NULL if the context lacks it. */
static void merge_key(const struct key_read *read, size_t index, const struct map_entries *base,
                      const uint8_t *after)
{
    const uint8_t *before = map_entries_find(base, read->keys + index * base->map->key_size);
    size_t size = base->entry_bytes;

    if (after && read->found[index])
        map_merge_values(base->map, before, after, read->values + index * size, size);
    else if (after ? !before || memcmp(before, after, size) != 0 : before != NULL)
        take_value(read, index, size, after);
}

static int merge_snapshot(const struct reading *reading, const struct used_slot *slot,
                          const struct map_entries *base)
{
    const struct key_read *read = reading->read;
    uint64_t number = slot->shared->snapshots[read->map].published;
    struct map_entries last =
        slot_snapshot(&reading->access->client, slot->memory, read->map, number);

    if (shared_claim_pid(slot->shared->claim))
        access_note_path(reading->access, PATH_SNAPSHOT);
    for (size_t i = 0; number && i < read->count; i++)
        merge_key(read, i, base, map_entries_find(&last, read->keys + i * base->map->key_size));
    return !number || slot_snapshot_held(slot->shared, read->map, number) ? 0 : -EAGAIN;
}

static int merge_context(const struct reading *reading, const struct used_slot *slot)
{
    struct trace_access *access = reading->access;
    const struct key_read *read = reading->read;
    struct mail_request request = access_request(access, MAIL_LOOKUP, read->map, read->count);
    struct map_entries base = slot_base(&access->client, slot->memory, read->map);
    struct letter letter;
    int status =
        mail_ask(&access->client, slot, &request, read->keys, NULL, &letter, reading->error);

    if (!status)
        access_note_path(access, letter.head->path);
    for (size_t i = 0; !status && i < read->count; i++)
        merge_key(read, i, &base, letter.results[i] ? NULL : letter.values + i * base.entry_bytes);
    mail_close(&letter);
    return status == -ESRCH ? merge_snapshot(reading, slot, &base) : status;
}

static int read_once(void *argument)
{
    const struct reading *reading = argument;
    struct trace_access *access = reading->access;
    const struct key_read *read = reading->read;
    struct map_entries stored = store_entries(&access->client, read->map);

    for (size_t i = 0; i < read->count; i++)
        take_value(read, i, stored.entry_bytes,
                   map_entries_find(&stored, read->keys + i * stored.map->key_size));
    if (!map_changes_on_device(stored.map))
        return 0;
    int status = store_list_slots(&access->client, &access->slots, reading->error);

    for (uint32_t i = 0; !status && i < access->slots.count; i++)
        status = merge_context(reading, &access->slots.items[i]);
    return status;
}

int access_read_device_part(struct trace_access *access, const struct key_read *read,
                            struct error *error)
{
    struct reading reading = {access, read, error};

    return store_read(&access->client, access->holds_store, read_once, &reading, error);
}

static void read_host_hash(const struct trace_access *access, const struct key_read *read)
{
    const struct map *map = access_map(access, read->map);
    struct hash_view view = hash_view_of(map, access->client.host);

    for (size_t i = 0; i < read->count; i++) {
        uint32_t pin = hash_pin(&view);
        int32_t number = hash_find(&view, read->keys + i * map->key_size);

        take_value(read, i, map->value_size, number < 0 ? NULL : hash_value(&view, number));
        hash_unpin(&view, pin);
    }
}

static int read_host_array(struct trace_access *access, const struct key_read *read,
                           struct error *error)
{
    const struct map *map = access_map(access, read->map);
    struct map_entries host = map_entries_view(map, 0, access->client.host + map->layout.offset);
    size_t size = host.entry_bytes;
    struct key_read copies = *read;
    int status = 0;

    copies.values = map->layout.copies ? malloc(read->count * size) : NULL;
    if (map->layout.copies)
        status = copies.values ? access_read_device_part(access, &copies, error)
                               : error_no_memory(error);
    for (size_t i = 0; !status && i < read->count; i++)
        take_value(read, i, size, map_entries_find(&host, read->keys + i * map->key_size));
    if (!status && copies.values)
        map_merge_values(map, NULL, copies.values, read->values, read->count * size);
    free(copies.values);
    return status;
}

int access_read_keys(struct trace_access *access, const struct key_read *all, struct error *error)
{
    const struct map *map = access_map(access, all->map);
    int status = 0;

    for (size_t done = 0; !status && done < all->count; done += mailbox_capacity(map)) {
        struct key_read read = {all->map, min_u64(all->count - done, mailbox_capacity(map)),
                                all->keys + done * map->key_size,
                                all->values + done * map_entry_bytes(map), all->found + done};

        if (!map_is_in_host_memory(map))
            status = access_read_device_part(access, &read, error);
        else if (map_kind_of(map->type) == KIND_HASH)
            read_host_hash(access, &read);
        else
            status = read_host_array(access, &read, error);
    }
    return status;
}

int trace_access_lookup_keys(struct trace_access *access, uint32_t map, const void *keys,
                             void *values, bool *found, uint32_t count, struct error *error)
{
    int status = access_begin(access, map, error);

    if (status)
        return status;
    return access_end(
        access,
        access_read_keys(access, &(struct key_read){map, count, keys, values, found}, error));
}

/* As in Linux, a key that is not there leaves the caller's value alone. */
int trace_access_lookup(struct trace_access *access, uint32_t map, const void *key, void *value,
                        struct error *error)
{
    bool found = false;
    int status = access_begin(access, map, error);

    if (status)
        return status;
    size_t size = map_entry_bytes(access_map(access, map));
    struct key_read read = {map, 1, key, malloc(size), &found};

    status = read.values ? access_read_keys(access, &read, error) : error_no_memory(error);
    if (!status && found)
        memcpy(value, read.values, size);
    else if (!status)
        status = access_refuse(access_map(access, map), -ENOENT, error);
    free(read.values);
    return access_end(access, status);
}
