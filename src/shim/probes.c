#include "shim/probes.h"

#include "loader/section.h"
#include "loader/slots.h"
#include "report/findings.h"

/* Gives the map's index in the set, to which it is added if it is new. */
static int place_map(struct served_set *out, struct served_map *served, struct error *error)
{
    struct probe_set *set = &out->set;
    struct type_reader types = {.arena = &set->arena, .btf = served->btf};
    struct map map = served->definition;
    int index = 0;

    while (out->maps[index] && out->maps[index] != served)
        index++;
    if (out->maps[index])
        return index;
    /* libbpf names a section of globals like "counter.bss"; a name in C has no dot. */
    const char *section = strchr(served->definition.name, '.');
    struct map_view view = {
        .name = section ? section : served->definition.name,
        .file = program_invocation_short_name,
        .holds_globals = section,
        .key = type_read(&types, served->key_type_id, map.key_size),
        .value = type_read(&types, served->value_type_id, map.value_size),
    };

    if (!view.key || !view.value)
        return error_no_memory(error);
    snprintf(map.name, sizeof map.name, "%s", view.name);
    map.initial = map.frozen ? served->entries.values : NULL;
    int status = probe_set_add_map(set, &map, view, error);

    if (!status)
        out->maps[index] = served;
    return status ? status : index;
}

static int add_probe(struct served_set *out, const struct placed_probe *placed, struct error *error)
{
    const struct served_program *program = placed->program;
    struct probe probe = {
        .name = program->name, .section = placed->section, .program = program->code};
    struct ebpf_slot *slots =
        arena_copy(&out->set.arena, program->code.slots, program->code.slot_count * sizeof *slots);

    if (!slots)
        return error_no_memory(error);
    for (struct ebpf_slot *slot = slots; slot < slots + program->code.slot_count; slot++) {
        if (!slot_loads_map_index(slot))
            continue;
        slot->imm = place_map(out, bpf_service_map_at(shim.service, slot->imm), error);
        if (slot->imm < 0)
            return slot->imm;
    }
    int status = section_parse(&out->set.arena, &probe, error);

    if (status)
        return error_set(error, -status, "%s: %s", program->name, error->text);
    return probe_set_add_probe(&out->set, program_invocation_short_name, &probe, slots, error);
}

static int build(const struct placed_probe *probes, size_t count, bool prints_findings,
                 struct served_set *out, struct error *error)
{
    int status = 0;

    for (size_t i = 0; !status && i < count; i++)
        status = add_probe(out, &probes[i], error);
    if (!status)
        status = probe_set_verify(&out->set, &shim.verify, error);
    if (status)
        return status;
    if (prints_findings)
        findings_print_text(stderr, &out->set, false);
    vec_for_each (loaded, &out->set.probes)
        if (!loaded->verdict.accepted)
            return error_set(error, EINVAL, "the verifier rejected %s", loaded->probe.name);
    return probe_set_compile(&out->set, &(struct ir_options){0}, error);
}

int probes_check(const struct placed_probe *probe, struct error *error)
{
    struct served_set *trial = calloc(1, sizeof *trial);

    if (!trial)
        return error_no_memory(error);
    int status = build(probe, 1, true, trial, error);

    probe_set_free(&trial->set);
    free(trial);
    return status;
}

int probes_build(const struct placed_probe *probes, size_t count, struct served_set *out,
                 struct error *error)
{
    return build(probes, count, false, out, error);
}
