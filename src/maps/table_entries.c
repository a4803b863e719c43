/* A hash map's block is the head, the buckets, a link for each entry, the keys and the values.
 * Entries are chained from their bucket; those that were removed, from first_free. */
#include "maps/table_entries.h"

#include <stdatomic.h>

#include "abi/hash.h"
#include "abi/map_merge.h"
#include "base/util.h"

#define LINK_FREE UINT32_C(0x80000000)

enum { WORD_BYTES = 8, PAGE_BYTES = 4096 };

/* Another process may change a word between its check and its use. */
static uint32_t read_once(const uint32_t *word)
{
    return *(const volatile uint32_t *)word;
}

static void write_last(uint32_t *word, uint32_t value)
{
    atomic_thread_fence(memory_order_release);
    *(volatile uint32_t *)word = value;
}

struct hash_block {
    size_t bucket_count, links, keys, values;
};

static struct hash_block measure_hash_block(const struct map *map, size_t capacity)
{
    struct hash_block block = {.bucket_count = 1};

    while (block.bucket_count < capacity)
        block.bucket_count *= 2;
    block.links = sizeof(struct entries_head) + block.bucket_count * sizeof(uint32_t);
    block.keys = round_up(block.links + capacity * sizeof(uint32_t), WORD_BYTES);
    block.values = round_up(block.keys + capacity * map->key_size, WORD_BYTES);
    return block;
}

size_t map_entries_bytes(const struct map *map, uint32_t capacity)
{
    if (map_kind_of(map->type) != KIND_HASH)
        return round_up(map_bytes(map), WORD_BYTES);
    return measure_hash_block(map, capacity).values +
           round_up(capacity * map_entry_bytes(map), WORD_BYTES);
}

struct map_entries map_entries_view(const struct map *map, uint32_t capacity, void *block)
{
    struct map_entries entries = {map, .entry_bytes = map_entry_bytes(map), .values = block};
    enum map_kind kind = map_kind_of(map->type);
    uint8_t *bytes = block;

    if (kind != KIND_HASH) {
        entries.capacity = kind == KIND_RING ? 0 : map->max_entries;
        return entries;
    }
    struct hash_block parts = measure_hash_block(map, capacity);

    entries.capacity = capacity;
    entries.bucket_mask = parts.bucket_count - 1;
    entries.head = block;
    entries.buckets = (uint32_t *)(entries.head + 1);
    entries.links = (uint32_t *)(bytes + parts.links);
    entries.keys = bytes + parts.keys;
    entries.values = bytes + parts.values;
    return entries;
}

static uint8_t *key_at(const struct map_entries *entries, size_t number)
{
    return entries->keys + number * entries->map->key_size;
}

static uint32_t *bucket_of(const struct map_entries *entries, const uint8_t *key)
{
    uint32_t size = entries->map->key_size, at = 0;
    uint64_t hash = 0, word;

    for (; at + WORD_BYTES <= size; at += WORD_BYTES) {
        memcpy(&word, key + at, WORD_BYTES);
        word ^= hash;
        hash = random_next(&word);
    }
    for (word = 0; at < size; at++)
        word = word << 8 | key[at];
    word ^= hash;
    return &entries->buckets[random_next(&word) & entries->bucket_mask];
}

/* Also gives the word that leads to the entry. */
static int64_t search_from(const struct map_entries *entries, const void *key, uint32_t **lead)
{
    for (uint32_t steps = 0; steps < entries->capacity; steps++) {
        uint32_t number = read_once(*lead) - 1;

        if (number >= entries->capacity)
            break;
        if (!memcmp(key_at(entries, number), key, entries->map->key_size))
            return number;
        *lead = &entries->links[number];
    }
    return ENTRIES_NONE;
}

int64_t map_entries_search(const struct map_entries *entries, const void *key)
{
    uint32_t index;

    if (entries->head)
        return search_from(entries, key, &(uint32_t *){bucket_of(entries, key)});
    memcpy(&index, key, sizeof index);
    return index < entries->capacity ? (int64_t)index : ENTRIES_NONE;
}

static int64_t take_free_entry(const struct map_entries *entries)
{
    uint32_t number = read_once(&entries->head->first_free) - 1;

    if (number < entries->capacity) {
        entries->head->first_free = entries->links[number] & ~LINK_FREE;
        return number;
    }
    number = read_once(&entries->head->used);
    if (number >= entries->capacity)
        return ENTRIES_NONE;
    entries->links[number] = LINK_FREE;
    write_last(&entries->head->used, number + 1);
    return number;
}

static uint8_t *set_value(const struct map_entries *entries, size_t number, const void *value)
{
    uint8_t *place = map_entries_value(entries, number);

    return value ? memcpy(place, value, entries->entry_bytes)
                 : memset(place, 0, entries->entry_bytes);
}

uint8_t *map_entries_put(const struct map_entries *entries, const void *key, const void *value)
{
    int64_t number = map_entries_search(entries, key);

    if (number != ENTRIES_NONE)
        return set_value(entries, number, value);
    if (!entries->head || (number = take_free_entry(entries)) == ENTRIES_NONE)
        return NULL;
    uint32_t *bucket = bucket_of(entries, key);
    uint8_t *place = set_value(entries, number, value);

    memcpy(key_at(entries, number), key, entries->map->key_size);
    write_last(&entries->links[number], *bucket);
    write_last(bucket, number + 1);
    entries->head->count++;
    return place;
}

void map_entries_remove(const struct map_entries *entries, const void *key)
{
    if (!entries->head)
        return;
    uint32_t *lead = bucket_of(entries, key);
    int64_t number = search_from(entries, key, &lead);

    if (number == ENTRIES_NONE)
        return;
    write_last(lead, entries->links[number]);
    write_last(&entries->links[number], LINK_FREE | entries->head->first_free);
    write_last(&entries->head->first_free, number + 1);
    entries->head->count--;
}

/* Pages that hold the bytes already stay as they are: untouched ones take no memory. */
static void copy_changes(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t at = 0; at < size; at += PAGE_BYTES) {
        size_t length = min_u64(PAGE_BYTES, size - at);

        if (memcmp(to + at, from + at, length) != 0)
            memcpy(to + at, from + at, length);
    }
}

void map_entries_clear(const struct map_entries *entries)
{
    if (entries->head && entries->head->used)
        memset(entries->head, 0, (uint8_t *)entries->links - (uint8_t *)entries->head);
}

uint32_t map_entries_count(const struct map_entries *entries)
{
    return entries->head ? min_u64(read_once(&entries->head->count), entries->capacity)
                         : entries->capacity;
}

int64_t map_entries_next(const struct map_entries *entries, int64_t from)
{
    int64_t used = (int64_t)min_u64(read_once(&entries->head->used), entries->capacity);

    while (from < used && entries->links[from] & LINK_FREE)
        from++;
    return from < used ? from : ENTRIES_NONE;
}

bool map_entries_copy(const struct map_entries *to, const struct map_entries *from)
{
    bool fits = true;

    if (!to->head) {
        copy_changes(to->values, from->values, to->capacity * to->entry_bytes);
        return true;
    }
    map_entries_clear(to);
    map_entries_for_each (number, from)
        fits &= map_entries_put(to, key_at(from, number), map_entries_value(from, number)) != NULL;
    return fits;
}

bool map_entries_import(const struct map_entries *to, const uint8_t *memory)
{
    const struct map *map = to->map;

    if (!to->head) {
        copy_changes(to->values, memory + map->layout.offset, to->capacity * to->entry_bytes);
        return true;
    }
    struct hash_view view = hash_view_of(map, memory);
    struct hash_cursor cursor = {0};
    uint8_t key[HASH_MAX_KEY_BYTES];
    int32_t number;

    map_entries_clear(to);
    for (uint32_t seen = 0; (number = hash_next(&view, &cursor, key)) >= 0; seen++) {
        if (seen == map->layout.value_count || !map_entries_put(to, key, hash_value(&view, number)))
            return false;
        /* A map in host memory is live, and the node may have gone to another key meanwhile. A pin
         * would prevent that, but for good if this process is killed. */
        if (map_is_in_host_memory(map) && hash_find(&view, key) != number)
            map_entries_remove(to, key);
    }
    return true;
}

void map_entries_export_hash(const struct map_entries *from, uint8_t *memory)
{
    struct hash_view view = hash_view_of(from->map, memory);

    map_entries_for_each (number, from)
        if (hash_update(&view, key_at(from, number), map_entries_value(from, number), HASH_ANY))
            map_entries_remove(from, key_at(from, number));
}

static bool merge_key(const struct map_entries *total, const uint8_t *key, const uint8_t *before,
                      const uint8_t *after, bool *overwritten)
{
    if (before && !memcmp(before, after, total->entry_bytes))
        return true;
    uint8_t *value = map_entries_find(total, key);

    if (!value)
        return map_entries_put(total, key, after) != NULL;
    *overwritten |= map_merge_values(total->map, before, after, value, total->entry_bytes);
    return true;
}

bool map_entries_merge(const struct map_entries *total, const struct map_entries *before,
                       const struct map_entries *after, bool *overwritten)
{
    bool fits = true;

    if (!total->head) {
        *overwritten |= total->capacity &&
                        map_merge_values(total->map, before->values, after->values, total->values,
                                         total->capacity * total->entry_bytes);
        return true;
    }
    map_entries_for_each (number, before)
        if (!map_entries_find(after, key_at(before, number)))
            map_entries_remove(total, key_at(before, number));
    map_entries_for_each (number, after) {
        const uint8_t *key = key_at(after, number);

        fits &= merge_key(total, key, map_entries_find(before, key),
                          map_entries_value(after, number), overwritten);
    }
    return fits;
}
