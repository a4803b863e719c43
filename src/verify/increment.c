#include "verify/increment.h"

#include "abi/probe.h"

/* From the load to the store. */
enum { MAX_INCREMENT_STEPS = 16 };

struct increment {
    const struct node *load;
    unsigned sum;       /* the register that holds the loaded value plus something */
    unsigned abandoned; /* the registers that held it before, and were not written since */
    bool addend_is_constant;
};

static bool adds_to_sum(struct increment *increment, const struct ebpf_insn *insn)
{
    bool into_sum = insn->dst == increment->sum;
    bool from_sum = !insn->has_imm && insn->src == increment->sum;

    if (insn->kind != EBPF_ALU || into_sum == from_sum ||
        (!insn->wide && increment->load->insn.size == 8) ||
        (insn->alu != EBPF_ADD && (insn->alu != EBPF_SUB || from_sum)))
        return false;
    increment->abandoned |= from_sum << increment->sum;
    increment->addend_is_constant &= insn->has_imm;
    increment->sum = insn->dst;
    return true;
}

/* Whether an instruction may come between the load and the store. */
static bool follow(struct increment *increment, const struct ebpf_insn *insn)
{
    unsigned reads = insn_reads(insn), writes = insn_writes(insn);

    if ((insn->kind != EBPF_ALU && insn->kind != EBPF_LOAD && insn->kind != EBPF_LOAD_IMM) ||
        reads & increment->abandoned || writes >> increment->load->insn.src & 1)
        return false;
    increment->abandoned &= ~writes;
    return !((reads | writes) >> increment->sum & 1) || adds_to_sum(increment, insn);
}

static bool completes(const struct increment *increment, const struct graph *graph,
                      const struct node *store)
{
    const struct ebpf_insn *from = &increment->load->insn, *to = &store->insn;
    uint64_t changed = register_places(increment->abandoned | 1u << increment->sum, store->depth);

    return to->kind == EBPF_STORE && !to->has_imm && to->src == increment->sum &&
           to->dst == from->src && to->offset == from->offset && to->size == from->size &&
           !(graph->nodes[store->next].live.registers & changed);
}

/* The store that ends the increment which a load begins, or STEP_NONE. */
static uint32_t find_store(struct increment *increment, const struct graph *graph,
                           const uint32_t *ways_in)
{
    uint32_t at = increment->load - graph->nodes;

    for (unsigned steps = 0; steps < MAX_INCREMENT_STEPS; steps++) {
        at = graph->nodes[at].next;
        if (ways_in[at] != 1)
            break;
        if (completes(increment, graph, &graph->nodes[at]))
            return at;
        if (!follow(increment, &graph->nodes[at].insn))
            break;
    }
    return STEP_NONE;
}

/* The store's uses are adds only if it is aligned and other threads make it too. An atomic in host
 * memory would be slower than the race. */
static bool is_worth_repair(const struct facts *facts, const struct map_set *maps, uint32_t store)
{
    const struct pointer_facts *pointer = &facts->steps[store].pointers[0];

    for (uint64_t rest = pointer->maps; rest; rest &= rest - 1)
        if (map_is_in_host_memory(maps_first(maps, rest)))
            return false;
    for (uint32_t number = facts->use_numbers[store][0]; number;
         number = facts->uses.items[number - 1].in_other_maps)
        if (facts->uses.items[number - 1].kind != USE_ADD)
            return false;
    return pointer->maps && !pointer->stack;
}

static bool may_share_bytes(const struct facts *facts, uint32_t a, uint32_t b)
{
    const struct map_use *uses = facts->uses.items;

    for (uint32_t i = facts->use_numbers[a][0]; i; i = uses[i - 1].in_other_maps)
        for (uint32_t j = facts->use_numbers[b][0]; j; j = uses[j - 1].in_other_maps)
            if (uses[i - 1].maps & uses[j - 1].maps && map_uses_overlap(&uses[i - 1], &uses[j - 1]))
                return true;
    return false;
}

/* The repair moves the load down to the store, and no run lets it pass a load of the same bytes. */
static bool reads_again(const struct facts *facts, const struct graph *graph, uint32_t load,
                        uint32_t store)
{
    for (uint32_t at = graph->nodes[load].next; at != store; at = graph->nodes[at].next)
        if (may_share_bytes(facts, at, store))
            return true;
    return false;
}

/* With 0 in place of the loaded value, the same arithmetic gives the addend. */
static void repair(struct facts *facts, const struct increment *increment, uint32_t load,
                   uint32_t store)
{
    struct verified_step *first = &facts->steps[load], *last = &facts->steps[store];

    first->insn = (struct ebpf_insn){EBPF_ALU,   .alu = EBPF_MOV, .dst = first->insn.dst,
                                     .slots = 1, .wide = true,    .has_imm = true};
    first->pointers[0] = (struct pointer_facts){0};
    last->insn.kind = EBPF_ATOMIC;
    last->insn.atomic = EBPF_ATOMIC_ADD;
    last->combine = true;
    last->operand_uniform = increment->addend_is_constant;
    for (uint32_t number = facts->use_numbers[store][0]; number;
         number = facts->uses.items[number - 1].in_other_maps)
        facts->uses.items[number - 1].blind = true;
}

/* This breaks the links between uses, which only gathering them needs. */
static void drop_uses_of_lost_loads(struct facts *facts)
{
    size_t kept = 0;

    vec_for_each (use, &facts->uses)
        if (facts->steps[use->step].insn.kind != EBPF_ALU)
            facts->uses.items[kept++] = *use;
    facts->uses.count = kept;
}

int facts_repair_increments(struct facts *facts, const struct machine *machine)
{
    const struct graph *graph = machine->graph;

    if (machine->options->no_repair || probe_runs_on_host(machine->probe->kind))
        return 0;
    uint32_t *ways_in = calloc(graph->count, sizeof *ways_in);
    if (!ways_in)
        return -ENOMEM;
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        if (node->next != STEP_NONE)
            ways_in[node->next]++;
        if (node->target != STEP_NONE)
            ways_in[node->target]++;
    }
    for (uint32_t load = 0; load < graph->count; load++) {
        const struct ebpf_insn *insn = &graph->nodes[load].insn;
        struct increment increment = {&graph->nodes[load], insn->dst, .addend_is_constant = true};

        if (!facts->steps[load].reached || insn->kind != EBPF_LOAD || insn->dst == insn->src)
            continue;
        uint32_t store = find_store(&increment, graph, ways_in);
        if (store != STEP_NONE && facts->steps[store].insn.kind == EBPF_STORE &&
            is_worth_repair(facts, machine->maps, store) && !reads_again(facts, graph, load, store))
            repair(facts, &increment, load, store);
    }
    drop_uses_of_lost_loads(facts);
    free(ways_in);
    return 0;
}
