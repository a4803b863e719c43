/* Probe objects, loaded as `warpbee run` would. */
#pragma once

#include <string.h>

#include "loader/loader.h"
#include "ring/numbered.h"

static inline int loaded_compile(struct probe_set *set, struct error *error)
{
    int status = probe_set_verify(set, &(struct verify_options){.hazards = true}, error);

    vec_for_each (loaded, &set->probes)
        for (uint32_t i = 0; !status && i < loaded->verdict.finding_count; i++)
            if (loaded->verdict.findings[i].severity == FINDING_ERROR)
                status = error_set(error, EINVAL, "%s: %s", loaded->probe.name,
                                   loaded->verdict.findings[i].text);
    return status ? status : probe_set_compile(set, &(struct ir_options){0}, error);
}

static inline int loaded_from_file(struct probe_set *set, const char *path, struct error *error)
{
    int status = probe_set_add_file(set, path, NULL, NULL, error);

    return status ? status : loaded_compile(set, error);
}

/* These give NULL for an unknown name. */
static inline const struct map *loaded_map(const struct probe_set *set, const char *name)
{
    for (uint32_t i = 0; i < set->maps.count; i++)
        if (!strcmp(set->views[i].name, name))
            return &set->maps.maps[i];
    return NULL;
}

static inline const struct loaded_probe *loaded_probe(const struct probe_set *set, const char *name)
{
    vec_for_each (loaded, &set->probes)
        if (!strcmp(loaded->probe.name, name))
            return loaded;
    return NULL;
}
