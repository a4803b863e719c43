/* A write to a device's map goes to every context and to the store, under the store's lock. Each
 * context then counts its changes from the new value, so the value counts once. */
#include <stdlib.h>

#include "trace/access_state.h"

enum { LOCK_TIMEOUT_MS = 5000 };

struct spreading {
    struct trace_access *access;
    struct key_write *write;
    const struct map *map;
    struct error *error;
    struct arena arena;
    bool *taken;      /* by key: some context has it, so the store must too */
    bool *unreached;  /* by slot */
    uint32_t reached; /* contexts */
    int verdict;      /* for the key at write->done, if that is short */
};

static const uint8_t *key_at(const struct spreading *spreading, size_t index)
{
    return spreading->write->keys + index * spreading->map->key_size;
}

static void refuse_from(struct spreading *spreading, uint32_t index, int verdict)
{
    if (index < spreading->write->done) {
        spreading->write->done = index;
        spreading->verdict = verdict;
    }
}

/* A key that comes twice ends the write early, so that the second sees what the first did. */
static int judge_flags(struct spreading *spreading, uint64_t flags)
{
    struct mail_request *request = &spreading->write->request;
    struct key_read read = {
        request->map, request->count, spreading->write->keys,
        arena_alloc(&spreading->arena, request->count, spreading->map->value_size),
        arena_alloc(&spreading->arena, request->count, sizeof(bool))};
    struct map_entries seen;

    if (!read.values || !read.found ||
        !map_entries_allocate(spreading->map, request->count, &spreading->arena, &seen))
        return error_no_memory(spreading->error);
    int status = access_read_device_part(spreading->access, &read, spreading->error);

    for (uint32_t i = 0; !status && i < spreading->write->done; i++) {
        if (map_entries_find(&seen, key_at(spreading, i)))
            refuse_from(spreading, i, 0);
        else if (read.found[i] != (flags == ACCESS_EXIST))
            refuse_from(spreading, i, read.found[i] ? -EEXIST : -ENOENT);
        map_entries_put(&seen, key_at(spreading, i), NULL);
    }
    request->count = spreading->write->done;
    return status;
}

static bool is_crowded(const struct spreading *spreading, struct map_entries entries)
{
    return map_entries_count(&entries) + spreading->write->request.count > entries.capacity;
}

static bool needs_room(const struct spreading *spreading)
{
    const struct trace_access *access = spreading->access;
    uint32_t map = spreading->write->request.map;
    bool crowded = is_crowded(spreading, store_entries(&access->client, map));

    for (uint32_t i = 0; i < access->slots.count; i++) {
        const struct used_slot *slot = &access->slots.items[i];

        for (uint64_t image = 0; image < 2; image++)
            crowded |= is_crowded(spreading,
                                  slot_snapshot(&access->client, slot->memory, map,
                                                image * slot->shared->snapshots[map].published));
    }
    return crowded;
}

/* Keys that the host adds and probes delete would pile up in the store and the bases. */
static int drop_deleted_keys(const struct spreading *spreading)
{
    struct trace_access *access = spreading->access;
    uint32_t map = spreading->write->request.map;
    struct map_entries stored = store_entries(&access->client, map);
    uint8_t key[HASH_MAX_KEY_BYTES];
    int status = access_refresh(access, map, spreading->error);

    for (uint32_t i = 0; !status && i < access->slots.count; i++) {
        const struct used_slot *slot = &access->slots.items[i];
        struct map_entries base = slot_base(&access->client, slot->memory, map);
        struct map_entries last = slot_snapshot(&access->client, slot->memory, map,
                                                slot->shared->snapshots[map].published);

        map_entries_for_each (number, &base) {
            map_entries_key(&base, number, key);
            if (!map_entries_find(&last, key)) {
                map_entries_remove(&stored, key);
                map_entries_remove(&base, key);
            }
        }
    }
    return status;
}

static int send_to(struct spreading *spreading, uint32_t index)
{
    struct trace_access *access = spreading->access;
    const struct key_write *write = spreading->write;
    struct letter letter;
    int status = mail_ask(&access->client, &access->slots.items[index], &write->request,
                          write->keys, write->values, &letter, spreading->error);
    bool reached = !status || (status == -ETIMEDOUT && letter.taken);

    for (uint32_t i = 0; reached && i < write->request.count; i++) {
        int result = status || !write->values ? 0 : letter.results[i];

        spreading->taken[i] |= !result;
        if (result)
            refuse_from(spreading, i, result);
    }
    mail_close(&letter);
    spreading->unreached[index] = !reached;
    spreading->reached += reached;
    if (reached)
        access_note_path(access, PATH_DRIVER_COPY);
    return status == -ESRCH ? 0 : status;
}

/* For a context that cannot be given the write: what it has done to the key no longer counts. */
static void discount(const struct spreading *spreading, const struct used_slot *slot,
                     const uint8_t *key)
{
    const struct trace_client *client = &spreading->access->client;
    const struct mail_request *request = &spreading->write->request;
    uint64_t number = slot->shared->snapshots[request->map].published;
    struct map_entries base = slot_base(client, slot->memory, request->map);
    struct map_entries last = slot_snapshot(client, slot->memory, request->map, number);

    if (number)
        entries_apply_write(&base, request, key, map_entries_find(&last, key));
}

/* With no context to ask, the store says when a hash map is full. */
static void store_keys(struct spreading *spreading)
{
    const struct trace_access *access = spreading->access;
    struct key_write *write = spreading->write;
    struct map_entries stored = store_entries(&access->client, write->request.map);

    for (uint32_t i = 0; i < write->request.count; i++) {
        const uint8_t *key = key_at(spreading, i);
        const uint8_t *value = write->values ? write->values + i * stored.entry_bytes : NULL;

        if (spreading->reached ? !spreading->taken[i] : i >= write->done)
            continue;
        bool full = !spreading->reached && value && !map_entries_find(&stored, key) &&
                    map_entries_count(&stored) >= spreading->map->max_entries;

        if (full || !entries_apply_write(&stored, &write->request, key, value)) {
            refuse_from(spreading, i, -E2BIG);
            continue;
        }
        for (uint32_t slot = 0; slot < access->slots.count; slot++)
            if (spreading->unreached[slot])
                discount(spreading, &access->slots.items[slot], key);
    }
}

/* Once one context has the write there is no way back, so it goes to all that it can reach. */
static int spread(struct spreading *spreading)
{
    const struct used_slots *slots = &spreading->access->slots;
    int status = 0;

    spreading->taken = arena_alloc(&spreading->arena, spreading->write->request.count, 1);
    spreading->unreached = arena_alloc(&spreading->arena, slots->count, 1);
    if (!spreading->taken || !spreading->unreached)
        return error_no_memory(spreading->error);
    for (uint32_t i = 0; i < slots->count; i++) {
        int problem = send_to(spreading, i);

        if (problem && !spreading->reached)
            return problem;
        status = problem ? problem : status;
    }
    store_keys(spreading);
    if (status)
        error_format(spreading->error, "%s, and its probes may not see the write",
                     spreading->error ? spreading->error->text : "");
    return status;
}

static int write_locked(struct spreading *spreading, uint64_t flags)
{
    struct trace_access *access = spreading->access;
    struct key_write *write = spreading->write;

    store_absorb_ended(&access->client);
    int status = flags == ACCESS_ANY ? 0 : judge_flags(spreading, flags);

    if (!status)
        status = store_list_slots(&access->client, &access->slots, spreading->error);
    if (status || !write->request.count)
        return status;
    store_begin_write(&access->client);
    access->client.shared->store.filled |= UINT64_C(1) << write->request.map;
    if (map_kind_of(spreading->map->type) == KIND_HASH && write->values && needs_room(spreading))
        status = drop_deleted_keys(spreading);
    return status ? status : spread(spreading);
}

int access_write_device(struct trace_access *access, struct key_write *write, uint64_t flags,
                        struct error *error)
{
    struct spreading spreading = {access, write, access_map(access, write->request.map),
                                  .error = error};
    int status = store_lock(&access->client, LOCK_TIMEOUT_MS, error);

    if (status)
        return status;
    access->holds_store = true;
    write->done = write->request.count;
    status = write_locked(&spreading, flags);
    access->holds_store = false;
    store_unlock(&access->client);
    arena_free(&spreading.arena);
    if (status)
        write->done = 0;
    return status || !spreading.verdict ? status
                                        : access_refuse(spreading.map, spreading.verdict, error);
}
