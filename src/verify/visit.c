#include "verify/visit.h"

#include "base/util.h"

void visit_begin(struct visit *visit, const struct graph *graph, uint32_t step)
{
    visit->step = step;
    visit->node = &graph->nodes[step];
    visit->helper = NULL;
    visit->maps = 0;
    visit->possible[0] = visit->possible[1] = false;
    visit->state_count = 0;
    for (unsigned i = 0; i < HELPER_MAX_ARGS; i++) {
        visit->accesses[i].size = 0;
        visit->accesses[i].facts = (struct pointer_facts){0};
    }
}

void pointer_facts_join(struct pointer_facts *facts, const struct pointer_facts *more)
{
    if (more->stack) {
        facts->stack_min =
            facts->stack ? min_u64(facts->stack_min, more->stack_min) : more->stack_min;
        facts->stack_max = max_u64(facts->stack_max, more->stack_max);
    }
    if (more->context) {
        facts->context_min =
            facts->context ? min_u64(facts->context_min, more->context_min) : more->context_min;
        facts->context_max = max_u64(facts->context_max, more->context_max);
    }
    facts->alignment =
        facts->alignment ? min_u64(facts->alignment, more->alignment) : more->alignment;
    facts->maps |= more->maps;
    facts->stack |= more->stack;
    facts->context |= more->context;
}

int pointer_facts_require_plain(const struct pointer_facts *facts, const struct map_set *maps,
                                struct fault *fault)
{
    uint64_t rings = maps_of_kind(maps, facts->maps, KIND_RING);

    if (facts->context && (facts->stack || facts->maps))
        return refuse(fault, "memory", "copy the context's field into a variable first",
                      "the pointer is to the context on some paths only");
    if (rings && (facts->stack || facts->maps != rings))
        return refuse(fault, "memory", "fill a variable, and send it with bpf_ringbuf_output",
                      "the pointer is to a reserved record on some paths only");
    return 0;
}

static void accumulate(struct value *sum, const struct value *value, bool first)
{
    *sum = first ? *value : value_join(sum, value);
}

struct pointer_facts access_facts(const struct access *access)
{
    const struct value *pointer = &access->pointer;
    struct pointer_facts facts = {pointer->maps, pointer->kind == VALUE_STACK,
                                  pointer->kind == VALUE_CONTEXT, .alignment = access->alignment};

    if (facts.stack) {
        facts.stack_min = pointer->number.wide.umin;
        facts.stack_max = pointer->number.wide.umax;
    }
    if (facts.context) {
        facts.context_min = pointer->number.wide.umin;
        facts.context_max = pointer->number.wide.umax;
    }
    return facts;
}

static void add_access(struct visit_access *sum, const struct access *access)
{
    const struct value *pointer = &access->pointer;
    struct pointer_facts facts = access_facts(access);

    if (facts.maps)
        sum->offset =
            sum->facts.maps ? scalar_join(&sum->offset, &pointer->number) : pointer->number;
    pointer_facts_join(&sum->facts, &facts);
    sum->size = max_u64(sum->size, access->size);
    sum->writes = access->writes;
}

void visit_add_before(struct visit *visit, const struct machine *machine, const struct state *state,
                      const struct operation *operation)
{
    bool first = !visit->state_count++;

    visit->helper = operation->helper;
    visit->maps |= operation->maps;
    for (unsigned reads = insn_reads(&visit->node->insn); reads; reads &= reads - 1) {
        struct value value = state_register(state, trailing_zeros(reads), visit->node->depth);

        accumulate(&visit->inputs[trailing_zeros(reads)], &value, first);
    }
    for (unsigned i = 0; i < HELPER_MAX_ARGS; i++) {
        const struct access *access = &operation->accesses[i];

        if (!access->size)
            continue;

        struct value contents = {0};

        if (operation->helper && !access->writes && access->size <= 8 &&
            is_power_of_two(access->size))
            contents = memory_load(machine, state, &access->pointer, access->size);
        if (visit->accesses[i].size && visit->accesses[i].size != access->size)
            contents.kind = VALUE_UNSET;
        accumulate(&visit->accesses[i].contents, &contents, !visit->accesses[i].size);
        add_access(&visit->accesses[i], access);
    }
}

void visit_add_after(struct visit *visit, const struct state *state)
{
    int reg = insn_result(&visit->node->insn);

    if (reg >= 0)
        accumulate(&visit->result, &state->registers[register_place(reg, visit->node->depth)],
                   visit->state_count == 1);
}

void visit_add_side(struct visit *visit, bool taken, const struct operands *narrowed)
{
    accumulate(&visit->sides[taken].left, &narrowed->left, !visit->possible[taken]);
    accumulate(&visit->sides[taken].right, &narrowed->right, !visit->possible[taken]);
    visit->possible[taken] = true;
}
