/* There is no widening: a loop is followed round by round until no state takes its back edge, which
 * proves that it ends. So one visit of a step here stands for one run of it by a warp. */
#include "verify/sweep.h"

#include "base/util.h"
#include "verify/limits.h"

static const char bound_the_loop[] =
    "count up to a constant, as in 'for (i = 0; i < 64 && i < n; i++)'";

/* The lanes that wait at a step. */
struct flow {
    struct state *states;
    uint32_t count;
    struct group *group;
};

struct stop {
    struct flow flow;
    size_t bytes;
    bool measured; /* the distances in its states were taken here, not at an earlier step */
    /* In a loop's header, since the loop was entered. */
    uint32_t rounds;
    uint64_t earlier_hash;
};

struct sweep {
    struct machine *machine;
    const struct node *nodes;
    struct sweep_result *result;
    unsigned width;
    uint64_t max_visits;
    struct stop *stops;
    uint64_t *waiting; /* a bit for each step with a flow */
    uint64_t visits, work;
    size_t bytes;
};

static void flow_free(struct sweep *sweep, struct flow *flow)
{
    for (struct state *state = flow->states, *next; state; state = next) {
        next = state->next;
        state_free(state);
    }
    group_free(&sweep->result->tracker, flow->group);
    *flow = (struct flow){0};
}

static void flow_push(struct flow *flow, struct state *state)
{
    state->next = flow->states;
    flow->states = state;
    flow->count++;
}

static struct state *flow_take(struct flow *flow, struct state **link)
{
    struct state *state = *link;

    *link = state->next;
    flow->count--;
    return state;
}

/* For copying, comparing or joining a state. */
static void charge_upkeep(struct sweep *sweep, const struct state *state)
{
    sweep->work += 1 + state->stack.cells.count / 8;
}

static struct state *find_nearest(struct sweep *sweep, const struct flow *flow, struct state *state,
                                  const struct liveness *live)
{
    struct state *nearest = flow->states;

    state->nearest = UINT32_MAX;
    for (struct state *other = flow->states; sweep->width > 1 && other && state->nearest;
         other = other->next) {
        uint32_t distance = state_distance(state, other, live);

        charge_upkeep(sweep, state);
        if (distance < state->nearest) {
            state->nearest = distance;
            nearest = other;
        }
    }
    return nearest;
}

/* When a step has too many states, the two that seem most alike become one. */
static void flow_insert(struct sweep *sweep, struct flow *flow, struct state *state,
                        const struct liveness *live)
{
    struct state *nearest = find_nearest(sweep, flow, state, live), **plainest = &flow->states;

    if (!flow->states || (state->nearest && flow->count < sweep->width)) {
        flow_push(flow, state);
        return;
    }
    for (struct state **link = &flow->states; *link; link = &(*link)->next)
        if ((*link)->nearest < (*plainest)->nearest)
            plainest = link;
    if (sweep->width > 1 && (*plainest)->nearest < state->nearest) {
        struct state *displaced = flow_take(flow, plainest);

        flow_push(flow, state);
        state = displaced;
        nearest = find_nearest(sweep, flow, state, live);
    }
    sweep->result->joined_paths |= state->nearest != 0;
    charge_upkeep(sweep, state);
    state_join(nearest, state, live, &sweep->machine->terms);
    state_free(state);
}

static void flow_insert_all(struct sweep *sweep, struct flow *into, struct flow *from,
                            const struct liveness *live)
{
    while (from->states)
        flow_insert(sweep, into, flow_take(from, &from->states), live);
}

/* States that were far apart may be alike here, where other values are live. */
static void measure_anew(struct sweep *sweep, struct stop *stop, const struct liveness *live)
{
    struct flow stale = stop->flow;

    stop->flow = (struct flow){.group = stale.group};
    flow_insert_all(sweep, &stop->flow, &stale, live);
    stop->measured = true;
}

/* Makes a flow wait at a step, and empties it. */
static void send(struct sweep *sweep, struct flow *flow, uint32_t step)
{
    struct stop *stop = &sweep->stops[step];
    const struct liveness *live = &sweep->nodes[step].live;

    if (!stop->flow.states) {
        stop->flow = *flow;
        stop->measured = flow->count == 1;
        *flow = (struct flow){0};
    } else {
        if (!stop->measured && stop->flow.count + flow->count > sweep->width)
            measure_anew(sweep, stop, live);
        flow_insert_all(sweep, &stop->flow, flow, live);
        group_merge(&sweep->result->tracker, stop->flow.group, flow->group, live);
        flow_free(sweep, flow);
    }
    sweep->waiting[step / 64] |= UINT64_C(1) << step % 64;
    sweep->bytes -= stop->bytes;
    stop->bytes = group_bytes(&sweep->result->tracker);
    for (const struct state *state = stop->flow.states; state; state = state->next)
        stop->bytes += sizeof *state + state->stack.cells.capacity * sizeof(struct cell);
    sweep->bytes += stop->bytes;
}

/* Moves the state to the sides that it may take. */
static int run_branch(struct sweep *sweep, struct visit *visit, struct state *state,
                      struct flow *sides)
{
    struct operands narrowed[2];
    bool possible[2];

    narrowed[0] = narrowed[1] = step_operands(visit->node, state);
    for (int taken = 0; taken < 2; taken++)
        possible[taken] =
            branch_assume(sweep->machine, &visit->node->insn, taken, &narrowed[taken]);
    if (!possible[0] && !possible[1]) {
        state_free(state);
        return 0;
    }

    struct state *states[2] = {state, possible[0] && possible[1] ? state_copy(state) : state};

    if (!states[1]) {
        state_free(state);
        return -ENOMEM;
    }
    charge_upkeep(sweep, state);
    for (int taken = 0; taken < 2; taken++) {
        if (!possible[taken])
            continue;
        if (branch_apply(sweep->machine, visit->node, &narrowed[taken], states[taken])) {
            visit_add_side(visit, taken, &narrowed[taken]);
            flow_push(&sides[taken], states[taken]);
        } else {
            state_free(states[taken]);
        }
    }
    return 0;
}

static int require_one_helper(struct sweep *sweep, const struct visit *visit,
                              const struct helper *helper)
{
    uint32_t earlier =
        visit->helper ? visit->helper->id : sweep->result->facts.steps[visit->step].helper;

    if (helper && earlier && earlier != helper->id)
        return refuse(&sweep->result->fault, "helper", "call each helper by name",
                      "the call goes to different helpers on different paths");
    return 0;
}

/* Runs the flow's first state. */
static int run_state(struct sweep *sweep, struct visit *visit, struct flow *flow,
                     struct flow *sides)
{
    const struct node *node = visit->node;
    struct facts *facts = &sweep->result->facts;
    struct operation operation;
    struct state *state = flow->states;
    int status;

    if (step_require(sweep->machine, node, state, &operation, &sweep->result->fault) ||
        require_one_helper(sweep, visit, operation.helper))
        return REFUSED;
    status = operation.helper ? facts_add_call(facts, sweep->machine, visit->step, &operation,
                                               &sweep->result->fault)
                              : 0;
    if (status)
        return status;
    for (unsigned i = 0; i < HELPER_MAX_ARGS; i++)
        facts->steps[visit->step].reads_unwritten |=
            operation.accesses[i].size && operation.accesses[i].has_unwritten;
    sweep->work++;
    facts->max_instructions = max_u64(facts->max_instructions, ++state->executed);
    visit_add_before(visit, sweep->machine, state, &operation);
    flow_take(flow, &flow->states);
    if (node->insn.kind == EBPF_BRANCH)
        return run_branch(sweep, visit, state, sides);
    status = step_transfer(sweep->machine, node, &operation, state);
    visit_add_after(visit, state);
    visit->possible[0] =
        node->next != STEP_NONE && !(operation.helper && operation.helper->result == RESULT_NEVER);
    flow_push(&sides[0], state);
    return status;
}

static int run_lanes(struct sweep *sweep, const struct visit *visit, struct flow *flow,
                     struct flow *sides)
{
    struct sweep_result *result = sweep->result;
    struct turn turn = {&result->tracker, flow->group, visit};
    struct lane_facts lanes = {0};

    sides[!visit->possible[0]].group = flow->group;
    flow->group = NULL;
    divergence_see_step(&turn);
    if (visit->possible[0] && visit->possible[1]) {
        sides[1].group = warp_split(&turn);
        if (!sides[1].group)
            return -ENOMEM;
    } else {
        warp_run(&turn, &lanes);
    }
    return facts_add(&result->facts, sweep->machine, visit, &lanes, &result->fault);
}

static int run_step(struct sweep *sweep, uint32_t step)
{
    struct stop *stop = &sweep->stops[step];
    struct flow flow = stop->flow, sides[2] = {0};
    struct visit visit;
    int status = 0;

    stop->flow = (struct flow){0};
    sweep->bytes -= stop->bytes;
    stop->bytes = 0;
    sweep->waiting[step / 64] &= ~(UINT64_C(1) << step % 64);
    visit_begin(&visit, sweep->machine->graph, step);
    sweep->result->fault.pc = visit.node->pc;
    while (!status && flow.states)
        status = run_state(sweep, &visit, &flow, sides);
    if (!status)
        status = run_lanes(sweep, &visit, &flow, sides);
    if (!status && visit.possible[0])
        send(sweep, &sides[0], visit.node->next);
    if (!status && visit.possible[1])
        send(sweep, &sides[1], visit.node->target);
    flow_free(sweep, &flow);
    flow_free(sweep, &sides[0]);
    flow_free(sweep, &sides[1]);
    return tracker_status(&sweep->result->tracker) ? -ENOMEM : status;
}

/* A loop is best shown by the branch that should end it: the last one that leaves it. */
static uint32_t loop_pc(const struct sweep *sweep, uint32_t header)
{
    for (uint32_t step = sweep->nodes[header].loop_last; step > header; step--)
        if (graph_leaves_loop(sweep->machine->graph, &sweep->nodes[step], header))
            return sweep->nodes[step].pc;
    return sweep->nodes[header].pc;
}

/* Compares pairs of rounds, ever more rarely. Longer cycles run into the limit on work. */
static int require_progress(struct sweep *sweep, uint32_t header)
{
    struct stop *stop = &sweep->stops[header];
    uint32_t round = ++stop->rounds;
    uint64_t hash = 0;

    if (round < 4 || (!is_power_of_two(round) && !is_power_of_two(round - 2)))
        return 0;
    for (const struct state *state = stop->flow.states; state; state = state->next) {
        hash += state_hash(state, &sweep->nodes[header].live);
        charge_upkeep(sweep, state);
    }
    if (is_power_of_two(round) || hash != stop->earlier_hash) {
        stop->earlier_hash = hash;
        return 0;
    }
    polling_see_endless_loop(&sweep->result->tracker, header);
    sweep->result->fault.pc = loop_pc(sweep, header);
    return refuse(&sweep->result->fault, "loop", bound_the_loop,
                  "the loop may never end: a round brings it no nearer to a bound");
}

static int require_within_limits(struct sweep *sweep, uint32_t step)
{
    struct fault *fault = &sweep->result->fault;
    uint32_t longest = sweep->nodes[step].loop;
    uint64_t work = sweep->work + sweep->result->tracker.work + terms_work(&sweep->machine->terms);

    if (++sweep->visits <= sweep->max_visits && work <= sweep->max_visits * VERIFY_WORK_PER_VISIT &&
        sweep->bytes <= VERIFY_MAX_BYTES)
        return 0;
    sweep->result->gave_up = true;
    if (longest == STEP_NONE || sweep->bytes > VERIFY_MAX_BYTES)
        return refuse(fault, "limit", "use fewer branches and shorter loops, or split the probe",
                      "the probe has too many paths to verify");
    for (uint32_t loop = longest; loop != STEP_NONE; loop = sweep->nodes[loop].outer_loop)
        if (sweep->stops[loop].rounds > sweep->stops[longest].rounds)
            longest = loop;
    polling_see_endless_loop(&sweep->result->tracker, longest);
    fault->pc = loop_pc(sweep, longest);
    return refuse(fault, "loop", bound_the_loop,
                  "the loop may still run after %u rounds, where the verifier reached its limit",
                  sweep->stops[longest].rounds);
}

/* The first step in [first, end) at which lanes wait, or STEP_NONE. */
static uint32_t first_waiting(const struct sweep *sweep, uint32_t first, uint32_t end)
{
    for (uint32_t step = first; step < end; step = (step | 63) + 1) {
        uint64_t bits = sweep->waiting[step / 64] >> step % 64;

        if (bits)
            return step + trailing_zeros(bits) < end ? step + trailing_zeros(bits) : STEP_NONE;
    }
    return STEP_NONE;
}

/* Moves to the step that a warp runs next, or to STEP_NONE. */
static int advance(struct sweep *sweep, uint32_t *step)
{
    uint32_t first = *step + 1;

    for (uint32_t loop = sweep->nodes[*step].loop; loop != STEP_NONE;
         loop = sweep->nodes[loop].outer_loop) {
        *step = first_waiting(sweep, first, sweep->nodes[loop].loop_last + 1);
        if (*step != STEP_NONE)
            return 0;
        if (sweep->stops[loop].flow.states) {
            *step = loop;
            return require_progress(sweep, loop);
        }
        sweep->stops[loop].rounds = 0;
    }
    *step = first_waiting(sweep, first, sweep->machine->graph->count);
    return 0;
}

static int run_all(struct sweep *sweep)
{
    struct flow *start = &sweep->stops[0].flow;
    int status = 0;

    *start = (struct flow){state_new(), 1, group_new(&sweep->result->tracker)};
    if (!start->states || !start->group)
        return -ENOMEM;
    for (uint32_t step = 0; !status && step != STEP_NONE;) {
        status = require_within_limits(sweep, step);
        if (!status)
            status = run_step(sweep, step);
        if (!status)
            status = advance(sweep, &step);
    }
    return status;
}

int sweep_program(struct machine *machine, unsigned width, uint32_t max_visits,
                  struct sweep_result *result)
{
    const struct graph *graph = machine->graph;
    struct stop *stops = calloc(graph->count, sizeof *stops);
    uint64_t *waiting = calloc(graph->count / 64 + 1, sizeof *waiting);
    struct sweep sweep = {machine,        graph->nodes,      result, width, max_visits,
                          .stops = stops, .waiting = waiting};
    int status = -ENOMEM;

    *result = (struct sweep_result){0};
    if (stops && waiting && !facts_init(&result->facts, graph) &&
        !tracker_init(&result->tracker, machine))
        status = run_all(&sweep);
    for (uint32_t step = 0; stops && step < graph->count; step++)
        flow_free(&sweep, &stops[step].flow);
    terms_free(&machine->terms);
    free(stops);
    free(waiting);
    return status;
}

void sweep_result_free(struct sweep_result *result)
{
    facts_free(&result->facts);
    tracker_free(&result->tracker);
}
