#include "checker/tensor_maps.h"

#include <stdatomic.h>
#include <string.h>

#include "agent/agent.h"
#include "base/util.h"
#include "checker/checker.h"
#include "checker/tensor_calls.h"
#include "checker/tensor_rows.h"

enum { SETS = 256, WAYS = 4, MAX_TRIES = 16 };

enum layout_state { LAYOUT_UNTRIED, LAYOUT_CONFIRMED, LAYOUT_REFUTED };

static _Atomic enum layout_state layouts[SITE_TENSOR_MODES];

/* Under the lock. Each set has its newest first; an empty place has the rank 0. */
static struct encoding {
    uint8_t bytes[SITE_TENSOR_MAP_BYTES];
    struct tensor_map map;
    bool is_ambiguous; /* another map begins with the same bytes */
} encodings[SETS][WAYS];

static struct encoding *set_for(const void *bytes)
{
    return encodings[hash_bytes(HASH_SEED, bytes, SITE_TENSOR_MAP_BYTES) % SETS];
}

/* The last way if none has the bytes. */
static unsigned find_way(const struct encoding *set, const void *bytes)
{
    unsigned way = 0;

    while (way + 1 < WAYS && memcmp(set[way].bytes, bytes, sizeof set->bytes) != 0)
        way++;
    return way;
}

static bool holds(const struct encoding *encoding, const void *bytes)
{
    return encoding->map.rank && !memcmp(encoding->bytes, bytes, sizeof encoding->bytes);
}

static void remember(const void *bytes, const struct tensor_map *map)
{
    struct encoding newest = {.map = *map};

    memcpy(newest.bytes, bytes, sizeof newest.bytes);
    checker_lock();

    struct encoding *set = set_for(newest.bytes);
    unsigned way = find_way(set, newest.bytes);

    if (holds(&set[way], newest.bytes))
        newest.is_ambiguous = set[way].is_ambiguous || memcmp(&set[way].map, map, sizeof *map) != 0;
    memmove(set + 1, set, way * sizeof *set);
    *set = newest;
    checker_unlock();
}

static bool recall(const void *bytes, struct tensor_map *out)
{
    checker_lock();

    const struct encoding *set = set_for(bytes), *found = &set[find_way(set, bytes)];
    bool is_known = holds(found, bytes) && !found->is_ambiguous;

    *out = found->map;
    checker_unlock();
    return is_known;
}

/* One disagreement with the driver ends all trust in the decoder. */
static void compare_with_decoder(const void *bytes, const struct tensor_map *map)
{
    struct tensor_map decoded;

    if (!tensor_map_decode(bytes, map->mode, &decoded) && !memcmp(&decoded, map, sizeof *map))
        return;
    if (atomic_exchange(&layouts[map->mode], LAYOUT_REFUTED) == LAYOUT_REFUTED)
        return;

    uint64_t words[SITE_TENSOR_MAP_BYTES / sizeof(uint64_t)];

    memcpy(words, bytes, sizeof words);
    agent_log("%s tensor maps have an unknown layout: one of rank %u at %#lx is "
              "%lx %lx %lx %lx %lx %lx %lx %lx",
              site_tensor_mode_name(map->mode), map->rank, map->address, words[0], words[1],
              words[2], words[3], words[4], words[5], words[6], words[7]);
}

/* If the driver refuses most samples, as it may without a context, the next map tries again. */
static void try_layout(enum site_tensor_mode mode, uint64_t address)
{
    static _Atomic unsigned tries[SITE_TENSOR_MODES];
    enum layout_state untried = LAYOUT_UNTRIED;
    unsigned accepted = 0;

    if (tries[mode] >= MAX_TRIES)
        return;
    tries[mode]++;
    for (unsigned i = 0; i < TENSOR_SAMPLES; i++) {
        struct opaque_tensor_map encoded;
        struct tensor_map map;
        cu_result result = tensor_encode_sample(mode, i, address, &encoded, &map);

        if (result) {
            agent_log("the driver refused %s tensor map sample %u with error %d",
                      site_tensor_mode_name(mode), i, result);
            continue;
        }
        compare_with_decoder(&encoded, &map);
        accepted++;
    }
    if (accepted > TENSOR_SAMPLES / 2 &&
        atomic_compare_exchange_strong(&layouts[mode], &untried, LAYOUT_CONFIRMED))
        agent_log("the driver confirms the layout of %s tensor maps", site_tensor_mode_name(mode));
}

const char *tensor_map_describe(const void *bytes, enum site_tensor_mode mode,
                                struct tensor_map *out)
{
    if (mode != SITE_TILED && mode != SITE_IM2COL)
        return "their mode is neither tiled nor im2col";

    const char *problem = tensor_map_decode(bytes, mode, out);

    if (!problem && layouts[mode] == LAYOUT_UNTRIED)
        try_layout(mode, out->address);
    if (layouts[mode] == LAYOUT_CONFIRMED)
        return problem;
    if (recall(bytes, out))
        return NULL;
    return problem && layouts[mode] == LAYOUT_UNTRIED
               ? problem
               : "their map was not seen being made, and the driver does not confirm its layout";
}

cu_result tensor_map_encode(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    struct tensor_map map;

    if (!result && tensor_read_call(call, &map)) {
        compare_with_decoder(call_pointer(call, 0), &map);
        remember(call_pointer(call, 0), &map);
    }
    return result;
}

cu_result tensor_map_replace_address(struct checked_call *call)
{
    uint8_t before[SITE_TENSOR_MAP_BYTES];

    /* The driver refuses these without reading. */
    if (!call->args[0] || call->args[0] % SITE_TENSOR_MAP_BYTES)
        return call_proceed(call);
    memcpy(before, call_pointer(call, 0), sizeof before);

    cu_result result = call_proceed(call);
    struct tensor_map map;

    if (!result && recall(before, &map)) {
        map.address = call->args[1];
        remember(call_pointer(call, 0), &map);
    }
    return result;
}
