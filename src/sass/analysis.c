#include "sass/analysis.h"

#include "sass/flow_graph.h"

static bool loads_stack_top(struct sass_word word)
{
    return sass_get(word, SASS_OPERATION) == OP_LDC &&
           sass_register_at(word, FIELD_D) == SASS_STACK_POINTER &&
           sass_register_at(word, FIELD_A) == SASS_RZ &&
           sass_get(word, SASS_FIELD(38, 21)) == BANK0_STACK_TOP;
}

/* Frames and alloca add, align and copy back. */
static bool may_move_stack_pointer(struct sass_word word)
{
    switch (sass_get(word, SASS_OPERATION)) {
    case OP_MOV:
    case OP_IADD3:
    case OP_VIADD:
    case OP_IMAD:
    case OP_LEA:
    case OP_LOP3:
        return true;
    default:
        return loads_stack_top(word);
    }
}

static bool writes_stack_pointer(const struct sass_operands *operands)
{
    for (unsigned i = 0; i < operands->write_count; i++)
        if (operands->writes[i].first <= SASS_STACK_POINTER &&
            operands->writes[i].first + operands->writes[i].count > SASS_STACK_POINTER)
            return true;
    return false;
}

/* alloca subtracts any size from R1 and then rounds it down. A spill in between would fault. */
static void avoid_unaligned_stack(const struct sass_graph *graph, struct sass_found_site *first,
                                  const struct sass_found_site *end, size_t write)
{
    struct sass_word word = graph->function->words[write];

    if (sass_get(word, SASS_OPERATION) != OP_LOP3 ||
        sass_register_at(word, FIELD_A) != SASS_STACK_POINTER)
        return;
    for (struct sass_found_site *site = first; site < end; site++)
        site->uncovered = "alloca is moving the stack pointer there";
}

static void follow_stack_pointer(struct sass_graph *graph, struct sass_analysis *analysis)
{
    const struct sass_function *function = graph->function;
    bool loads_top = function->count && loads_stack_top(function->words[0]);
    size_t site = 0;

    analysis->stack_pointer_writes = 0;
    analysis->stack_pointer_is_general = function->is_kernel && !loads_top;
    if (loads_top) /* it often has no barrier, and is left to the stub: see analysis.h */
        graph->operands[0].unit = UNIT_FIXED;
    for (size_t at = loads_top; at < function->count; at++) {
        if (!writes_stack_pointer(&graph->operands[at]))
            continue;

        size_t first = site;

        while (site < analysis->sites.count && analysis->sites.items[site].at <= at)
            site++;
        if (site > first && analysis->stack_pointer_writes)
            avoid_unaligned_stack(graph, &analysis->sites.items[first],
                                  &analysis->sites.items[site], at);
        analysis->stack_pointer_writes++;
        analysis->stack_pointer_is_general |= !may_move_stack_pointer(function->words[at]);
    }
}

static void give_up(struct sass_analysis *analysis)
{
    struct sass_moment worst = {SASS_EVERYTHING, SASS_EVERYTHING, SASS_EVERYTHING,
                                SASS_ALL_BARRIERS, SASS_ALL_BARRIERS};

    vec_for_each (site, &analysis->sites) {
        site->before = site->after = worst;
        if (!site->uncovered)
            site->uncovered = "its function's control flow cannot be followed";
    }
}

static int find_moments(const struct sass_graph *graph, struct sass_analysis *analysis)
{
    int status = graph->is_opaque ? -ELOOP : sass_find_live(graph, analysis);

    if (!status)
        status = sass_find_in_flight(graph, analysis);
    if (status == -ELOOP) {
        give_up(analysis);
        return 0;
    }
    vec_for_each (site, &analysis->sites) {
        sass_set_add_reads(&site->before.live, &graph->operands[site->at]);
        site->before.live.predicates |= graph->operands[site->at].guard;
        sass_set_add(&site->before.live, SASS_STACK_POINTER);
        sass_set_add(&site->after.live, SASS_STACK_POINTER);
    }
    return status;
}

int sass_analyse(const struct sass_function *function, struct sass_analysis *analysis,
                 struct error *error)
{
    struct sass_graph graph;
    int status = -ENOMEM;

    if (sass_graph_build(function, &graph)) {
        follow_stack_pointer(&graph, analysis);
        status = analysis->sites.count ? find_moments(&graph, analysis) : 0;
    }
    sass_graph_free(&graph);
    return status ? error_no_memory(error) : 0;
}

void sass_analysis_free(struct sass_analysis *analysis)
{
    vec_free(&analysis->sites);
}
