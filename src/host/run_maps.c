/* The map helpers. */
#include <string.h>

#include "abi/helper.h"
#include "host/run.h"

static void count_loss(const struct host_runner *runner, const struct host_map *map,
                       enum map_loss loss)
{
    const struct map *own = map_set_find_own(runner->maps, ROLE_LOSSES);
    size_t index = map - runner->host_maps;

    if (own && index < own->max_entries) {
        struct map_losses *losses = (void *)runner->host_maps[own - runner->maps->maps].values;

        __atomic_fetch_add(&losses[index].counts[loss], 1, __ATOMIC_RELAXED);
    }
}

static uint64_t value_address(const struct map *map, uint32_t number)
{
    return address_make(SPACE_MAPS, map->layout.offset + number * map->value_size);
}

static int64_t update_array(const struct host_map *array, uint32_t index, const uint8_t *value,
                            uint64_t flags)
{
    size_t size = array->map->value_size;

    if (flags > HASH_IF_PRESENT)
        return -EINVAL;
    if (index >= array->map->max_entries)
        return -E2BIG;
    if (flags == HASH_IF_NEW)
        return -EEXIST;
    memmove(array->values + index * size, value, size);
    return 0;
}

static uint64_t use_array(const struct run *run, uint64_t id, const struct host_map *array,
                          const uint8_t *key, const uint8_t *value)
{
    uint32_t index;

    memcpy(&index, key, sizeof index);
    if (id == HELPER_MAP_LOOKUP)
        return index < array->map->max_entries ? value_address(array->map, index) : 0;
    return value ? update_array(array, index, value, run->state->registers[4]) : -EINVAL;
}

/* The pin lasts to the end of the run, as the pointers that lookups give do. */
static uint64_t use_hash(struct run *run, uint64_t id, const struct host_map *map,
                         const uint8_t *key, const uint8_t *value)
{
    size_t index = map - run->runner->host_maps;

    if (!(run->pinned >> index & 1))
        run->pins[index] = hash_pin(&map->hash);
    run->pinned |= UINT64_C(1) << index;
    if (id == HELPER_MAP_LOOKUP) {
        int32_t number = hash_find(&map->hash, key);

        return number < 0 ? 0 : value_address(map->map, number);
    }
    int64_t status = value ? hash_update(&map->hash, key, value, run->state->registers[4])
                           : hash_delete(&map->hash, key);

    if (hash_status_is_loss((int)status))
        count_loss(run->runner, map, LOSS_FULL);
    return status;
}

int run_map_helper(struct run *run, uint64_t id, uint64_t *result)
{
    const uint64_t *registers = run->state->registers;
    struct host_map *found;
    uint8_t *key, *value = NULL;
    int status = run_map(run, registers[1], &found);

    if (status)
        return status;
    const struct map *map = found->map;
    bool is_array = map_kind_of(map->type) == KIND_ARRAY;

    if (!found->values || !(is_array || found->hash.map))
        return error_set(run->error, EFAULT, "map '%s' is not for host probes", map->name);
    if (id != HELPER_MAP_LOOKUP && (map->read_only || map->frozen))
        return error_set(run->error, EFAULT, "map '%s' is read-only", map->name);
    status = run_memory(run, registers[2], is_array ? sizeof(uint32_t) : map->key_size, EBPF_READ,
                        &key, run->error);
    if (!status && id == HELPER_MAP_UPDATE)
        status = run_memory(run, registers[3], map->value_size, EBPF_READ, &value, run->error);
    if (!status)
        *result =
            is_array ? use_array(run, id, found, key, value) : use_hash(run, id, found, key, value);
    return status;
}

void run_unpin_maps(struct run *run)
{
    for (; run->pinned; run->pinned &= run->pinned - 1) {
        unsigned index = __builtin_ctzll(run->pinned);

        hash_unpin(&run->runner->host_maps[index].hash, run->pins[index]);
    }
}
