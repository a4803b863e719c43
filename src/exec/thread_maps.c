/* Lookup, update and delete. */
#include <string.h>

#include "abi/hash.h"
#include "abi/helper.h"
#include "exec/thread_state.h"

enum { UPDATE_IF_ABSENT = 1, UPDATE_IF_PRESENT = 2 };

struct operation {
    uint64_t helper;
    const struct map *map;
    uint8_t *key, *value;
    uint64_t flags;
};

static uint64_t value_address(const struct map *map, uint32_t number)
{
    return address_make(SPACE_MAPS, map->layout.offset + number * map->value_size);
}

static unsigned __int128 number_in_launch(const struct thread *thread)
{
    const struct warp *warp = thread->warp;
    unsigned __int128 number = 0;

    for (unsigned axis = 3; axis--;) {
        uint64_t size = warp->launch->block[axis];

        number = number * size * warp->launch->grid[axis] + warp->block[axis] * size +
                 warp_thread_index(warp, thread->lane, axis);
    }
    return number;
}

/* The number of the value, or a negative errno. */
static int64_t find_element(const struct thread *thread, const struct operation *operation)
{
    const struct map *map = operation->map;
    uint32_t key;

    memcpy(&key, operation->key, sizeof key);
    if (operation->flags > UPDATE_IF_PRESENT)
        return -EINVAL;
    if (key >= map->max_entries)
        return -E2BIG;
    if (operation->flags == UPDATE_IF_ABSENT)
        return -EEXIST;
    if (map_kind_of(map->type) == KIND_ARRAY)
        return key;
    if (number_in_launch(thread) < map->thread_count)
        return (int64_t)(key * map->thread_count + number_in_launch(thread));
    thread_count_loss(thread, map, LOSS_NO_THREAD);
    return -E2BIG;
}

static uint64_t operate_on_array(const struct thread *thread, const struct operation *operation)
{
    if (operation->helper == HELPER_MAP_DELETE)
        return (uint64_t)-EINVAL;

    const struct map *map = operation->map;
    int64_t number = find_element(thread, operation);

    if (operation->helper == HELPER_MAP_LOOKUP)
        return number < 0 ? 0 : value_address(map, number);
    if (number < 0)
        return number;
    memmove(thread->runner->values + (uint32_t)value_address(map, number), operation->value,
            map->value_size);
    return 0;
}

static uint64_t operate_on_hash(struct thread *thread, const struct operation *operation)
{
    const struct map *map = operation->map;
    struct hash_view view = hash_view_of(map, thread->runner->values);
    size_t index = map - thread->runner->maps->maps;

    if (!(thread->pinned >> index & 1))
        thread->pins[index] = hash_pin(&view);
    thread->pinned |= UINT64_C(1) << index;
    if (operation->helper == HELPER_MAP_DELETE)
        return hash_delete(&view, operation->key);
    if (operation->helper == HELPER_MAP_LOOKUP) {
        int32_t number = hash_find(&view, operation->key);

        return number < 0 ? 0 : value_address(map, number);
    }
    int status = hash_update(&view, operation->key, operation->value, operation->flags);
    if (hash_status_is_loss(status))
        thread_count_loss(thread, map, LOSS_FULL);
    return status;
}

int thread_call_map(struct thread *thread, uint64_t id, uint64_t *result, struct error *error)
{
    const uint64_t *registers = thread->state->registers;
    struct operation operation = {id, .flags = id == HELPER_MAP_UPDATE ? registers[4] : 0};
    int status = thread_map_in(thread, 1, false, &operation.map, error);

    if (status)
        return status;
    const struct map *map = operation.map;
    bool is_hash = map_kind_of(map->type) == KIND_HASH;

    status = thread_memory(thread, registers[2], is_hash ? map->key_size : sizeof(uint32_t),
                           EBPF_READ, &operation.key, error);
    if (!status && id != HELPER_MAP_LOOKUP && (map->read_only || map->frozen))
        status = error_set(error, EFAULT, "map '%s' is read-only", map->name);
    if (!status && id == HELPER_MAP_UPDATE)
        status = thread_memory(thread, registers[3], map->value_size, READ_WITH_PADDING,
                               &operation.value, error);
    if (!status)
        *result =
            is_hash ? operate_on_hash(thread, &operation) : operate_on_array(thread, &operation);
    return status;
}

void thread_unpin_maps(struct thread *thread)
{
    for (; thread->pinned; thread->pinned &= thread->pinned - 1) {
        unsigned index = __builtin_ctzll(thread->pinned);
        struct hash_view view =
            hash_view_of(&thread->runner->maps->maps[index], thread->runner->values);

        hash_unpin(&view, thread->pins[index]);
    }
}
