/* A hash map as Linux defines it, over keys and values that are made from small numbers. */
#pragma once

#include <string.h>

#include "abi/hash.h"

enum { MODEL_KEYS = 200, MODEL_VALUE_BYTES = 600 };

struct model {
    uint32_t max_entries, count;
    bool present[MODEL_KEYS];
    uint8_t values[MODEL_KEYS];
};

/* Keys differ in one byte, which is the first, the last or one between. Key 0 is all zeroes. */
static inline void model_key(const struct map *map, uint32_t number, uint8_t *key)
{
    memset(key, 0, map->key_size);
    key[(map->key_size - 1) * (number % 3) / 2] = number;
}

static inline void model_value(const struct map *map, uint8_t number, uint8_t *value)
{
    for (uint32_t i = 0; i < map->value_size; i++)
        value[i] = number + 7 * i;
}

static inline int model_update(struct model *model, uint32_t key, uint8_t value, uint64_t flags)
{
    if (flags > HASH_IF_PRESENT)
        return -EINVAL;
    if (flags == (model->present[key] ? HASH_IF_NEW : HASH_IF_PRESENT))
        return model->present[key] ? -EEXIST : -ENOENT;
    if (!model->present[key] && model->count == model->max_entries)
        return -E2BIG;
    model->count += !model->present[key];
    model->present[key] = true;
    model->values[key] = value;
    return 0;
}

static inline int model_delete(struct model *model, uint32_t key)
{
    if (!model->present[key])
        return -ENOENT;
    model->present[key] = false;
    model->count--;
    return 0;
}

static inline bool model_agrees(const struct model *model, const struct hash_view *view)
{
    for (uint32_t number = 0; number < MODEL_KEYS; number++) {
        uint8_t key[HASH_MAX_KEY_BYTES], value[MODEL_VALUE_BYTES];

        model_key(view->map, number, key);
        model_value(view->map, model->values[number], value);

        int32_t found = hash_find(view, key);
        if (model->present[number] != (found >= 0) ||
            (found >= 0 && memcmp(hash_value(view, found), value, view->map->value_size) != 0))
            return false;
    }
    return hash_count(view) == model->count;
}
