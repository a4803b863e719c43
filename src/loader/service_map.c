/* The commands on maps: they check the request, and the map's store does the rest. */
#include <bpf/btf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/map_rules.h"
#include "loader/service_parts.h"

static enum map_kind kind_of(const struct served_map *map)
{
    return map_kind_of(map->definition.type);
}

static size_t block_bytes(const struct served_map *map)
{
    return map_entries_bytes(&map->definition, map->definition.max_entries);
}

static int give_entries(struct served_map *map, int fd, struct error *error)
{
    size_t size = block_bytes(map);
    bool is_shared = kind_of(map) == KIND_ARRAY;
    int flags = is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *block = is_shared && ftruncate(fd, (off_t)round_up(size, getpagesize()))
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, flags, is_shared ? fd : -1, 0);

    if (block == MAP_FAILED)
        return error_set(error, ENOMEM, "map '%s': no memory for its %zu bytes",
                         map->definition.name, size);
    map->entries = map_entries_view(&map->definition, map->definition.max_entries, block);
    return 0;
}

void service_free_map(struct served_map *map)
{
    if (map->entries.values)
        munmap(map->entries.values, block_bytes(map));
}

/* The attributes hold only the first 15 characters. They serve if several variables begin so. */
static void name_map(struct served_map *map, const union bpf_attr *attr)
{
    char *name = memcpy(map->definition.name, attr->map_name, BPF_OBJ_NAME_LEN - 1);
    uint32_t count = map->btf && name[BPF_OBJ_NAME_LEN - 2] ? btf__type_cnt(map->btf) : 0;
    const char *whole = NULL;

    for (uint32_t id = 1; id < count; id++) {
        const struct btf_type *type = btf__type_by_id(map->btf, id);
        const char *text = btf_is_var(type) ? btf__name_by_offset(map->btf, type->name_off) : NULL;

        if (!text || strncmp(text, name, BPF_OBJ_NAME_LEN - 1) != 0)
            continue;
        if (whole)
            return;
        whole = text;
    }
    if (whole)
        snprintf(name, sizeof map->definition.name, "%s", whole);
}

int service_create_map(struct bpf_service *service, const union bpf_attr *attr, struct error *error)
{
    struct served_map draft = {
        .index = service->maps.count,
        .definition = {.type = attr->map_type,
                       .key_size = attr->key_size,
                       .value_size = attr->value_size,
                       .max_entries = attr->max_entries,
                       .read_only = attr->map_flags & BPF_F_RDONLY_PROG},
        .flags = attr->map_flags,
        .btf = service_find_btf(service, (int)attr->btf_fd),
        .key_type_id = attr->btf_key_type_id,
        .value_type_id = attr->btf_value_type_id,
        .store = &map_store_local,
    };

    name_map(&draft, attr);
    int status = map_rules_apply(&draft.definition, error);

    if (status)
        return status;
    struct served_map *map = arena_copy(&service->arena, &draft, sizeof draft);

    if (!map || !vec_push(&service->maps, map))
        return error_no_memory(error);
    int fd = service_add(service, (struct resource){.map = map}, error);

    if (fd < 0 || kind_of(map) == KIND_RING || map->definition.type == MAP_SCRATCH)
        return fd;
    status = give_entries(map, fd, error);
    if (status)
        close(fd);
    return status ? status : fd;
}

static int check_request(const struct served_map *map, bool writes, bool has_pointers,
                         struct error *error)
{
    if (kind_of(map) == KIND_RING)
        return error_set(error, ENOTSUP, "map '%s' is a ring: it has no keys, and is polled",
                         map->definition.name);
    if (map->definition.type == MAP_SCRATCH)
        return error_set(error, ENOTSUP, MAP_SCRATCH_REFUSAL, map->definition.name);
    if (!has_pointers)
        return error_set(error, EFAULT, "a request on map '%s' lacks its key or value",
                         map->definition.name);
    return writes && map->frozen ? -EPERM : 0;
}

int service_access_key(struct served_map *map, int command, const union bpf_attr *attr,
                       struct error *error)
{
    void *key = user_pointer(attr->key), *value = user_pointer(attr->value);
    bool writes = command != BPF_MAP_LOOKUP_ELEM && command != BPF_MAP_GET_NEXT_KEY;
    bool has_pointers = command == BPF_MAP_FREEZE || ((key || command == BPF_MAP_GET_NEXT_KEY) &&
                                                      (value || command == BPF_MAP_DELETE_ELEM));
    int status = check_request(map, writes, has_pointers, error);
    uint32_t one = 1;

    if (status)
        return status;
    if (attr->flags > (command == BPF_MAP_UPDATE_ELEM ? BPF_EXIST : 0))
        return -EINVAL;
    switch (command) {
    case BPF_MAP_LOOKUP_ELEM:
        return map->store->lookup(map, key, value, error);
    case BPF_MAP_UPDATE_ELEM:
        return map->store->update(map, key, value, &one, attr->flags, error);
    case BPF_MAP_DELETE_ELEM:
        return map->store->remove(map, key, &one, error);
    case BPF_MAP_GET_NEXT_KEY:
        return map->store->next_key(map, key, value, error);
    case BPF_MAP_LOOKUP_AND_DELETE_ELEM:
        status = kind_of(map) == KIND_HASH ? map->store->lookup(map, key, value, error) : -ENOTSUP;
        return status ? status : map->store->remove(map, key, &one, error);
    default:
        map->frozen = true;
        map->definition.frozen = map->definition.read_only && kind_of(map) == KIND_ARRAY;
        return 0;
    }
}

/* As in Linux, the token between batches takes 4 bytes. */
static int read_batch(struct served_map *map, union bpf_attr *attr, struct error *error)
{
    uint32_t position = 0;

    if (attr->batch.in_batch)
        memcpy(&position, user_pointer(attr->batch.in_batch), sizeof position);
    int status = map->store->read(map, &position, user_pointer(attr->batch.keys),
                                  user_pointer(attr->batch.values), &attr->batch.count, error);

    if (attr->batch.out_batch)
        memcpy(user_pointer(attr->batch.out_batch), &position, sizeof position);
    return status;
}

/* Each batch starts at the beginning, since the earlier ones are gone. */
static int take_batch(struct served_map *map, union bpf_attr *attr, struct error *error)
{
    void *keys = user_pointer(attr->batch.keys);
    uint32_t position = 0;

    if (kind_of(map) != KIND_HASH)
        return -ENOTSUP;
    int status = map->store->read(map, &position, keys, user_pointer(attr->batch.values),
                                  &attr->batch.count, error);

    if (status && status != -ENOENT)
        return status;
    /* A probe may have deleted a key since it was read. */
    for (uint32_t at = 0, done; at < attr->batch.count; at += done + 1) {
        done = attr->batch.count - at;
        int removal = map->store->remove(
            map, (uint8_t *)keys + (size_t)at * map->definition.key_size, &done, error);

        if (removal && removal != -ENOENT)
            return removal;
    }
    return status;
}

int service_access_batch(struct served_map *map, int command, union bpf_attr *attr,
                         struct error *error)
{
    void *keys = user_pointer(attr->batch.keys), *values = user_pointer(attr->batch.values);
    int status = check_request(map, command != BPF_MAP_LOOKUP_BATCH,
                               keys && (values || command == BPF_MAP_DELETE_BATCH), error);

    if (!status && (attr->batch.flags ||
                    attr->batch.elem_flags > (command == BPF_MAP_UPDATE_BATCH ? BPF_EXIST : 0)))
        status = -EINVAL;
    if (status || !attr->batch.count) {
        attr->batch.count = 0;
        return status;
    }
    switch (command) {
    case BPF_MAP_LOOKUP_BATCH:
        return read_batch(map, attr, error);
    case BPF_MAP_UPDATE_BATCH:
        return map->store->update(map, keys, values, &attr->batch.count, attr->batch.elem_flags,
                                  error);
    case BPF_MAP_DELETE_BATCH:
        return map->store->remove(map, keys, &attr->batch.count, error);
    default:
        return take_batch(map, attr, error);
    }
}
