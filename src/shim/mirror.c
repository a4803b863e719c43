#include "shim/mirror.h"

#include "abi/map_merge.h"
#include "base/util.h"
#include "base/vec.h"
#include "driver/clock.h"

/* A slow exchange earns a rest, so that large arrays and stopped processes cost little. */
enum { PULL_PERIOD_MS = 100, REST_FACTOR = 10 };

struct mirror {
    struct served_map *map;
    const uint8_t *cells;
    mirror_writer *write;
    size_t size;
    uint64_t *pages;
    uint64_t *base, *scratch; /* base is what both sides held at the last exchange */
    uint32_t *keys;
    bool is_out_of_date;
};

static VEC(struct mirror) mirrors;
static uint64_t push_due_ms, pull_due_ms;

static struct mirror *find_mirror(const struct served_map *map)
{
    vec_for_each (mirror, &mirrors)
        if (mirror->map == map)
            return mirror;
    return NULL;
}

static size_t word_count(const struct mirror *mirror)
{
    return round_up(mirror->size, sizeof(uint64_t)) / sizeof(uint64_t);
}

/* By words, so that no field is torn. */
static void read_pages(const struct mirror *mirror, uint64_t *copy)
{
    for (size_t i = 0; i < word_count(mirror); i++)
        copy[i] = __atomic_load_n(&mirror->pages[i], __ATOMIC_RELAXED);
}

static void free_mirror(struct mirror *mirror)
{
    free(mirror->base);
    free(mirror->scratch);
    free(mirror->keys);
}

int mirror_add(struct served_map *map, const uint8_t *cells, mirror_writer *write,
               struct error *error)
{
    struct mirror mirror = {
        .map = map,
        .cells = cells,
        .write = write,
        .size = map_bytes(&map->definition),
        .pages = (uint64_t *)map->entries.values,
    };

    if (!(map->flags & BPF_F_MMAPABLE) || map_kind_of(map->definition.type) != KIND_ARRAY ||
        !word_count(&mirror))
        return 0;
    mirror.base = calloc(word_count(&mirror), sizeof *mirror.base);
    mirror.scratch = calloc(word_count(&mirror), sizeof *mirror.scratch);
    mirror.keys = calloc(map->definition.max_entries, sizeof *mirror.keys);
    if (!mirror.base || !mirror.scratch || !mirror.keys || !vec_push(&mirrors, mirror)) {
        free_mirror(&mirror);
        return error_no_memory(error);
    }
    read_pages(&mirror, mirror.base);
    return 0;
}

void mirror_remove(const struct served_map *map)
{
    struct mirror *mirror = find_mirror(map);

    if (!mirror)
        return;
    free_mirror(mirror);
    *mirror = mirrors.items[--mirrors.count];
}

const uint8_t *mirror_base(const struct served_map *map)
{
    const struct mirror *mirror = find_mirror(map);

    return mirror ? (const uint8_t *)mirror->base : NULL;
}

/* A store of 0 over 0x100 changes one byte, but is meant for the whole counter. */
static size_t field_width(const struct mirror *mirror, size_t offset)
{
    return map_cell_field_bytes(mirror->cells ? mirror->cells[offset / 4] : CELL_STORED);
}

static int push_value(const struct mirror *mirror, uint32_t key, struct error *error)
{
    size_t size = mirror->map->definition.value_size;
    const uint8_t *now = (const uint8_t *)mirror->scratch + key * size;
    uint8_t *base = (uint8_t *)mirror->base + key * size;

    for (size_t start = 0, end = 0, at = 0; start < size; at = end) {
        end = at < size ? min_u64(at + field_width(mirror, at), size) : at;
        if (at < size && memcmp(now + at, base + at, end - at) != 0)
            continue;
        int status =
            at > start ? mirror->write(mirror->map, key, start, now + start, at - start, error) : 0;

        if (status)
            return status;
        memcpy(base + start, now + start, at - start);
        start = end;
    }
    return 0;
}

static int push(const struct mirror *mirror, struct error *error)
{
    int status = 0;

    if (!memcmp(mirror->pages, mirror->base, mirror->size))
        return 0;
    read_pages(mirror, mirror->scratch);
    for (uint32_t key = 0; !status && key < mirror->map->definition.max_entries; key++)
        status = push_value(mirror, key, error);
    return status;
}

/* A word that the loader has just changed is left for the next push. */
static int pull(const struct mirror *mirror, struct error *error)
{
    struct served_map *map = mirror->map;
    uint32_t position = 0, count = map->definition.max_entries;
    int status = map->store->read(map, &position, mirror->keys, mirror->scratch, &count, error);

    if (status && status != -ENOENT)
        return status;
    for (size_t i = 0; i < word_count(mirror); i++) {
        uint64_t expected = mirror->base[i];

        if (mirror->scratch[i] != expected &&
            __atomic_compare_exchange_n(&mirror->pages[i], &expected, mirror->scratch[i], false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            mirror->base[i] = mirror->scratch[i];
    }
    return 0;
}

static void exchange(struct mirror *mirror, bool pulls)
{
    struct error error = {0};
    bool failed = push(mirror, &error) || (pulls && pull(mirror, &error));

    if (failed && !mirror->is_out_of_date)
        shim_say("the mapped values of '%s' are out of date: %s", mirror->map->definition.name,
                 error.text);
    if (failed || pulls)
        mirror->is_out_of_date = failed;
}

void mirror_exchange(const struct served_map *map)
{
    struct mirror *mirror = find_mirror(map);

    if (mirror)
        exchange(mirror, true);
}

void mirrors_exchange(void)
{
    vec_for_each (mirror, &mirrors)
        exchange(mirror, true);
}

void mirrors_tend(void)
{
    uint64_t start = clock_now_ms();
    bool pulls = start >= pull_due_ms;

    if (start < push_due_ms)
        return;
    vec_for_each (mirror, &mirrors)
        exchange(mirror, pulls);
    uint64_t rest = REST_FACTOR * (clock_now_ms() - start);

    push_due_ms = start + rest;
    if (pulls)
        pull_due_ms = start + max_u64(rest, PULL_PERIOD_MS);
}
