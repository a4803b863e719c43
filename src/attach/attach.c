#include "attach/attach.h"

#include "loader/description.h"

static int describe_maps(struct probe_set *set, struct trace_plan *plan, struct error *error)
{
    struct bytes description;
    int status = description_encode(&set->maps, set->views, &description, error);

    if (status)
        return status;
    if (description.size) {
        plan->description = arena_copy(&set->arena, description.data, description.size);
        plan->description_bytes = description.size;
        status = plan->description ? 0 : error_no_memory(error);
    }
    free(description.data);
    return status;
}

int attachment_make(struct probe_set *set, const char *only, enum backend backend,
                    struct attachment *out, struct error *error)
{
    struct trace_plan *plan = &out->plan;

    *plan = (struct trace_plan){
        .probes = out->device_probes,
        .host_probes = out->host_probes,
        .only = only,
        .backend = backend,
        .maps = &set->maps,
    };
    vec_for_each (loaded, &set->probes) {
        const struct probe *probe = &loaded->probe;

        if (probe_runs_on_host(probe->kind))
            out->host_probes[plan->host_probe_count++] = *probe;
        else if (probe->kind != PROBE_DIRECT)
            out->device_probes[plan->probe_count++] =
                (struct splice_probe){probe->kind,      probe->patterns,     loaded->program,
                                      loaded->variants, probe->site_classes, loaded->is_implicit};
    }
    return describe_maps(set, plan, error);
}
