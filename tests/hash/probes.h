/* Probes with their maps' image, for the tests of hash maps. */
#pragma once

#include "hash/audit.h"
#include "loader/source.h"

#define assert_succeeds(call)           \
    do {                                \
        struct error error;             \
                                        \
        if (call)                       \
            fail_msg("%s", error.text); \
    } while (0)

struct rig {
    struct probe_set set;
    uint8_t *image; /* map_set_image_bytes */
};

static inline void rig_reset(struct rig *rig)
{
    free(rig->image);
    rig->image = calloc(1, map_set_image_bytes(&rig->set.maps));
    map_set_initialise(&rig->set.maps, rig->image);
}

static inline struct rig *rig_new(const char *source)
{
    struct rig *rig = calloc(1, sizeof *rig);

    source_add(&rig->set, "test.bpf.c", source);
    assert_succeeds(
        probe_set_verify(&rig->set, &(struct verify_options){.destructive = true}, &error));
    assert_true(probe_set_accepted(&rig->set));
    assert_succeeds(probe_set_compile(&rig->set, &(struct ir_options){0}, &error));
    rig_reset(rig);
    return rig;
}

static inline void rig_free(struct rig *rig)
{
    probe_set_free(&rig->set);
    free(rig->image);
    free(rig);
}

static inline const struct map *rig_map(const struct rig *rig, const char *name)
{
    uint32_t index = 0;

    while (strcmp(rig->set.views[index].name, name) != 0)
        assert_in_range(++index, 0, rig->set.maps.count - 1);
    return &rig->set.maps.maps[index];
}

static inline const struct loaded_probe *rig_probe(const struct rig *rig, const char *name)
{
    const struct loaded_probe *probe = rig->set.probes.items;

    while (strcmp(probe->probe.name, name) != 0)
        assert_true(++probe < rig->set.probes.items + rig->set.probes.count);
    return probe;
}

static inline struct hash_view rig_hash(const struct rig *rig, const char *name)
{
    return hash_view_of(rig_map(rig, name), rig->image);
}

static inline void *rig_values(const struct rig *rig, const char *name)
{
    return rig->image + rig_map(rig, name)->layout.offset;
}

/* Copies must have been folded. */
static inline uint64_t rig_losses(const struct rig *rig, const char *name)
{
    const struct map *losses = map_set_find_own(&rig->set.maps, ROLE_LOSSES);
    const struct map_losses *all = (const void *)(rig->image + losses->layout.offset);

    return all[rig_map(rig, name) - rig->set.maps.maps].counts[LOSS_FULL];
}

/* A global variable of 8 bytes. */
static inline uint64_t rig_global(const struct rig *rig, const char *name)
{
    for (uint32_t index = 0; index < rig->set.maps.count; index++) {
        const struct map_view *view = &rig->set.views[index];
        const uint8_t *globals = rig->image + rig->set.maps.maps[index].layout.offset;

        for (uint32_t i = 0; view->holds_globals && i < view->value->count; i++)
            if (!strcmp(view->value->members[i].name, name))
                return *(const uint64_t *)(globals + view->value->members[i].offset);
    }
    fail_msg("no global '%s'", name);
    return 0;
}
