/* What must hold before a step runs. */
#include <inttypes.h>

#include "base/util.h"
#include "verify/step.h"

static int require_set(const struct check *check, unsigned registers)
{
    for (registers &= ~(1u << EBPF_FRAME_POINTER); registers; registers &= registers - 1) {
        unsigned reg = trailing_zeros(registers);

        if (check->state->registers[register_place(reg, check->node->depth)].kind == VALUE_UNSET)
            return refuse(check->fault, "memory", "give the variable a value on every path",
                          "r%u is read, but may be uninitialised", reg);
    }
    return 0;
}

/* A struct is copied with its padding, as loads that are each stored at once and then forgotten. */
static void allow_padding_in_copy(const struct check *check, struct access *access)
{
    const struct node *nodes = check->machine->graph->nodes, *next = &nodes[check->node->next];
    const struct ebpf_insn *load = &check->node->insn, *store = &next->insn;
    const bool *const *paddings = check->machine->options->paddings;

    if (!ebpf_is_copy(load, store) ||
        nodes[next->next].live.registers >> register_place(load->dst, next->depth) & 1)
        return;

    struct value to = register_of(check, store->dst);
    uint64_t offset = to.number.ones + store->offset;

    access->may_be_unwritten = to.kind == VALUE_RECORD;
    if (to.kind == VALUE_MAP_VALUE && paddings && is_power_of_two(to.maps) &&
        paddings[trailing_zeros(to.maps)] && scalar_is_constant(&to.number) &&
        range_fits(offset, store->size, maps_first(check->machine->maps, to.maps)->value_size))
        access->padding = paddings[trailing_zeros(to.maps)] + offset;
}

static int require_memory(const struct check *check, unsigned base, bool writes, const char *what)
{
    struct access *access = &check->operation->accesses[0];

    *access = (struct access){register_of(check, base), check->node->insn.size, .writes = writes};
    if (access->pointer.kind != VALUE_NUMBER)
        access->pointer.number =
            scalar_apply(EBPF_ADD, &access->pointer.number, (int64_t)check->node->insn.offset);
    if (access->pointer.kind == VALUE_STACK && check->node->insn.kind == EBPF_LOAD)
        allow_padding_in_copy(check, access);
    return access_require(check->machine, check->state, access, what, check->fault);
}

static int require_atomic(const struct check *check)
{
    const struct ebpf_insn *insn = &check->node->insn;

    if (require_memory(check, insn->dst, false, "the atomic") ||
        require_memory(check, insn->dst, true, "the atomic"))
        return REFUSED;
    if (check->operation->accesses[0].pointer.kind == VALUE_RECORD)
        return refuse(check->fault, "memory", "use a plain store: no other thread has the record",
                      "the atomic is on a reserved record");
    if (check->operation->accesses[0].alignment < insn->size)
        return refuse(check->fault, "memory",
                      "align the field, and make the value's size a multiple of the field's",
                      "the %u-byte atomic may be misaligned", insn->size);
    return 0;
}

static int require_map_exists(const struct check *check)
{
    const struct map_set *maps = check->machine->maps;
    const struct ebpf_insn *insn = &check->node->insn;

    if ((uint64_t)insn->imm >= min_u64(maps->count, MAX_MAPS))
        return refuse(check->fault, "memory", "declare the map in SEC(\".maps\")",
                      "there is no map %" PRId64, insn->imm);

    const struct map *map = &maps->maps[insn->imm];

    if (map->type == MAP_WARP_STATE && probe_runs_on_host(check->machine->probe->kind))
        return refuse(check->fault, "helper", "use an array with one value for each key",
                      "%.*s has a value for each warp, and this probe runs on the host",
                      MAP_NAME_BYTES, map->name);
    if (map->type == MAP_SCRATCH && probe_runs_on_host(check->machine->probe->kind))
        return refuse(check->fault, "helper", "use a plain array",
                      "%.*s is the GPU's scratch memory, and this probe runs on the host",
                      MAP_NAME_BYTES, map->name);
    if (insn->kind == EBPF_LOAD_MAP_VALUE &&
        (map_kind_of(map->type) != KIND_ARRAY || !map->max_entries))
        return refuse(check->fault, "memory", "get a value with bpf_map_lookup_elem",
                      "the values of %.*s have no fixed address", MAP_NAME_BYTES, map->name);
    return 0;
}

int step_require(const struct machine *machine, const struct node *node, const struct state *state,
                 struct operation *out, struct fault *fault)
{
    const struct check check = {machine, node, state, out, fault};
    const struct ebpf_insn *insn = &node->insn;

    out->helper = NULL;
    out->maps = 0;
    out->size_min = out->size_max = 0;
    for (unsigned i = 0; i < HELPER_MAX_ARGS; i++)
        out->accesses[i].size = 0;
    if (insn->kind == EBPF_CALL_HELPER)
        return require_call(&check);
    if (require_set(&check, insn_reads(insn)))
        return REFUSED;
    switch (insn->kind) {
    case EBPF_LOAD:
        return require_memory(&check, insn->src, false, "the load");
    case EBPF_STORE:
        return require_memory(&check, insn->dst, true, "the store");
    case EBPF_ATOMIC:
        return require_atomic(&check);
    case EBPF_LOAD_MAP:
    case EBPF_LOAD_MAP_VALUE:
        return require_map_exists(&check);
    case EBPF_EXIT:
        return node->depth ? 0 : require_no_records(&check);
    default:
        return 0;
    }
}
