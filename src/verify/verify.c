#include "verify/verify.h"

#include <inttypes.h>

#include "base/util.h"
#include "verify/increment.h"
#include "verify/limits.h"
#include "verify/sweep.h"

/* Most probes are proved with all their paths joined. The others get more paths kept apart. */
static const unsigned widths[] = {1, 8, 64};

static int sweep_until_settled(struct machine *machine, struct sweep_result *result)
{
    uint32_t visits = min_u64(machine->options->max_visits - 1, VERIFY_MAX_VISITS - 1) + 1;
    int status = sweep_program(machine, widths[0], visits, result);

    for (size_t i = 1; i < ARRAY_COUNT(widths) && status == REFUSED && result->joined_paths; i++) {
        struct sweep_result wider;

        /* Few loops that ran into the limit turn out to end, and those that do end soon. */
        status = sweep_program(machine, widths[i], result->gave_up ? visits / 8 : visits, &wider);
        if (status == REFUSED && wider.gave_up) {
            sweep_result_free(&wider);
            break;
        }
        sweep_result_free(result);
        *result = wider;
    }
    return status;
}

static int require_budget(const struct verify_options *options, uint64_t instructions,
                          struct fault *fault)
{
    fault->pc = 0;
    if (!options->budget || instructions <= options->budget)
        return 0;
    return refuse(fault, "budget", "shorten its loops, or raise --budget",
                  "the probe may run %" PRIu64 " instructions, over the budget of %" PRIu64,
                  instructions, options->budget);
}

static void note_repairs(struct hazards *hazards, const struct facts *facts,
                         const struct graph *graph)
{
    vec_for_each (hazard, &hazards->list)
        hazard->made_atomic = graph->nodes[hazard->step].insn.kind == EBPF_STORE &&
                              facts->steps[hazard->step].insn.kind == EBPF_ATOMIC;
}

/* fault is NULL if the probe is safe. */
static int list_findings(struct arena *arena, const struct machine *machine,
                         const struct fault *fault, struct hazards *hazards,
                         struct verdict *verdict)
{
    if (!machine->options->hazards || probe_runs_on_host(machine->probe->kind))
        hazards->list.count = 0;
    if (hazards_settle(hazards, machine))
        return -ENOMEM;
    verdict->findings = arena_alloc(arena, hazards->list.count + 1, sizeof *verdict->findings);
    if (!verdict->findings)
        return -ENOMEM;
    verdict->accepted = !fault;
    vec_for_each (hazard, &hazards->list) {
        struct finding *finding = &verdict->findings[verdict->finding_count++];

        if (hazard_explain(hazard, machine, arena, finding))
            return -ENOMEM;
        verdict->accepted &= finding->severity != FINDING_ERROR;
    }
    if (!fault)
        return 0;

    const char *text = arena_strdup(arena, fault->message.text);

    verdict->findings[verdict->finding_count++] =
        (struct finding){FINDING_ERROR, fault->tag, text, fault->pc, .advice = fault->advice};
    return text ? 0 : -ENOMEM;
}

int verify_probe(struct arena *arena, const struct probe *probe, const struct map_set *maps,
                 const struct verify_options *options, struct verdict *out, struct error *error)
{
    struct graph graph = {0};
    struct machine machine = {&probe->program, &graph, maps, options, .probe = probe};
    struct sweep_result result = {0};
    int status = graph_inline(&graph, &probe->program, &result.fault);

    *out = (struct verdict){0};
    if (!status)
        status = graph_order(&graph, &result.fault);
    if (!status) {
        graph_find_liveness(&graph);
        status = graph_find_format_sources(&graph);
    }
    if (!status)
        status = sweep_until_settled(&machine, &result);
    if (!status) {
        out->max_instructions = result.facts.max_instructions;
        status = require_budget(options, out->max_instructions, &result.fault);
    }
    if (!status)
        status = facts_repair_increments(&result.facts, &machine);
    if (!status)
        note_repairs(&result.tracker.hazards, &result.facts, &graph);
    if (!status || status == REFUSED)
        status = list_findings(arena, &machine, status ? &result.fault : NULL,
                               &result.tracker.hazards, out);
    if (!status && out->accepted)
        status = facts_publish(&result.facts, &machine, arena, out);
    sweep_result_free(&result);
    free(graph.nodes);
    return status ? error_no_memory(error) : 0;
}
