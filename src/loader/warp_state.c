#include "loader/warp_state.h"

#include "abi/helper.h"
#include "abi/launch.h"
#include "base/util.h"
#include "bpf/asm.h"

/* The key is the one that wbee_warp_state computes. */
static const char *write_reset(struct arena *arena, const struct map *map, uint32_t index)
{
    uint32_t bytes = round_up(map->value_size, 8);
    const char *zeroes = "";

    for (uint32_t at = 8; zeroes && at <= bytes; at += 8)
        zeroes = arena_printf(arena, "%sstdw [r10-%u], 0\n", zeroes, at);
    if (!zeroes)
        return NULL;
    return arena_printf(arena,
                        "%s"
                        "call %d\n and r0, %d\n mul r0, %d\n mov r6, r0\n"
                        "call %d\n and r0, %d\n add r0, r6\n mul r0, %u\n"
                        "stxw [r10-512], r0\n ldmap r1, %u\n mov r2, r10\n add r2, -512\n"
                        "mov r3, r10\n add r3, -%u\n mov r4, 0\n call %d\n exit\n",
                        zeroes, HELPER_SM_ID, WARP_STATE_SMS - 1, MAX_WARP_SLOTS, HELPER_WARP_ID,
                        MAX_WARP_SLOTS - 1, map->max_entries / WARP_STATE_PLACES, index, bytes,
                        HELPER_MAP_UPDATE);
}

/* "" if no attached probe uses the map. */
static const char *patterns_of_users(struct probe_set *set, uint32_t index)
{
    const char *patterns = "";

    vec_for_each (loaded, &set->probes)
        if (patterns && *loaded->probe.patterns &&
            verified_named_maps(&loaded->verdict.program) >> index & 1)
            patterns = arena_printf(&set->arena, "%s%s%s", patterns, *patterns ? "\n" : "",
                                    loaded->probe.patterns);
    return patterns;
}

static int add_reset(struct probe_set *set, uint32_t index, struct error *error)
{
    const struct map *map = &set->maps.maps[index];
    const char *text = write_reset(&set->arena, map, index);
    struct loaded_probe reset = {
        .probe = {map->name, "gpu/entry", PROBE_ENTRY, .patterns = patterns_of_users(set, index)},
        .path = "warpbee",
        .is_implicit = true,
    };

    if (!text || !reset.probe.patterns)
        return error_no_memory(error);
    if (!*reset.probe.patterns)
        return 0;
    if (set->probes.count == MAX_PROBES)
        return error_set(error, E2BIG, "more than %d probes in all, with the one that clears %s",
                         MAX_PROBES, map->name);
    int status = ebpf_assemble(&set->arena, map->name, text, &reset.probe.program, error);

    if (!status)
        status = verify_probe(&set->arena, &reset.probe, &set->maps, &(struct verify_options){0},
                              &reset.verdict, error);
    if (status)
        return status;
    if (!reset.verdict.accepted)
        return error_set(error, EINVAL, "%s cannot be cleared: %s", map->name,
                         reset.verdict.findings[0].text);
    return vec_insert(&set->probes, 0, reset) ? 0 : error_no_memory(error);
}

int warp_state_add_resets(struct probe_set *set, struct error *error)
{
    int status = 0;

    for (uint64_t rest = map_set_warp_states(&set->maps); rest && !status; rest &= rest - 1)
        status = add_reset(set, __builtin_ctzll(rest), error);
    return status;
}
