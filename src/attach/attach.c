#include "attach/attach.h"

#include <string.h>

#include "abi/helper.h"
#include "abi/identity.h"
#include "bpf/insn.h"
#include "ir/identity.h"
#include "loader/description.h"

/* For the device probe with this index in the plan. */
static int serve_identity(struct map_set *maps, size_t index, bool has_gate,
                          struct ir_program *program, struct error *error)
{
    if (!has_gate && !ir_reads_identity(program))
        return 0;
    if (!maps->identity_readers) {
        maps->identity_offset = maps->ring_bytes;
        maps->ring_bytes += sizeof(struct identity_table);
    }
    maps->identity_readers |= UINT64_C(1) << index;
    int status =
        ir_reads_identity(program) ? ir_look_up_identity(program, maps->identity_offset, error) : 0;

    return status || !has_gate ? status : ir_add_gate(program, maps->identity_offset, error);
}

static int add_device_probe(struct probe_set *set, struct loaded_probe *loaded,
                            struct attachment *attachment, struct error *error)
{
    const struct probe *probe = &loaded->probe;
    size_t index = attachment->plan.probe_count++;
    bool has_gate = window_has_rules(&attachment->plan.window);
    int status = serve_identity(&set->maps, index, has_gate, &loaded->program, error);

    for (uint32_t i = 0; !status && i < loaded->variants.count; i++)
        status = serve_identity(&set->maps, index, has_gate, &loaded->variants.programs[i], error);
    attachment->device_probes[index] = (struct splice_probe){
        probe->kind,         probe->patterns,     loaded->program, loaded->variants,
        probe->site_classes, loaded->is_implicit, probe->name,     basename(loaded->path)};
    return status;
}

static bool calls_helper(const struct ebpf_program *program, enum helper_id helper)
{
    struct ebpf_insn insn;

    for (uint32_t pc = 0; pc < program->slot_count &&
                          !ebpf_decode(program->slots, program->slot_count, pc, &insn, NULL);
         pc += insn.slots)
        if (insn.kind == EBPF_CALL_HELPER && insn.imm == helper)
            return true;
    return false;
}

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

int attachment_make_windowed(struct probe_set *set, const char *only, enum backend backend,
                             struct window_rules window, struct attachment *out,
                             struct error *error)
{
    struct trace_plan *plan = &out->plan;
    int status = 0;

    *plan = (struct trace_plan){
        .probes = out->device_probes,
        .host_probes = out->host_probes,
        .only = only,
        .backend = backend,
        .window = window,
        .maps = &set->maps,
    };
    vec_for_each (loaded, &set->probes) {
        const struct probe *probe = &loaded->probe;
        bool reads_ranges = calls_helper(&probe->program, HELPER_RANGE);

        set->maps.reads_ranges |= reads_ranges;
        set->maps.expects_ranges |= reads_ranges && !loaded->is_own;
        if (probe_runs_on_host(probe->kind))
            out->host_probes[plan->host_probe_count++] = *probe;
        else if (probe->kind != PROBE_DIRECT)
            status = add_device_probe(set, loaded, out, error);
        if (status)
            return status;
    }
    return describe_maps(set, plan, error);
}

int attachment_make(struct probe_set *set, const char *only, enum backend backend,
                    struct attachment *out, struct error *error)
{
    return attachment_make_windowed(set, only, backend, (struct window_rules){0}, out, error);
}
