/* Branches that part a warp, the guards that are exempt, and the effects behind the others. */
#include "base/util.h"
#include "verify/warp.h"

/* How far a guard's side may be from its return. */
enum { MAX_RETURN_STEPS = 16 };

/* How far an unrolled loop moves its bound in a round. */
enum { MAX_BOUND_STEP = 64 };

struct branch {
    const struct turn *turn;
    const struct node *node;
    struct pattern operands[2];
    unsigned subject; /* the operand that varies */
};

static bool tests_equality(const struct branch *branch)
{
    return branch->node->insn.condition == EBPF_EQ || branch->node->insn.condition == EBPF_NE;
}

static bool only_returns(const struct graph *graph, uint32_t step)
{
    for (unsigned i = 0; i < MAX_RETURN_STEPS; i++, step = graph->nodes[step].next) {
        const struct ebpf_insn *insn = &graph->nodes[step].insn;

        if (insn->kind == EBPF_EXIT ||
            (insn->kind == EBPF_CALL_HELPER && insn->imm == HELPER_END_THREAD))
            return true;
        if (insn->kind != EBPF_ALU && insn->kind != EBPF_GOTO && insn->kind != EBPF_LOAD_IMM &&
            !(insn->kind == EBPF_LOAD && insn->src == EBPF_FRAME_POINTER))
            break;
    }
    return false;
}

static bool checks_for_failure(const struct branch *branch)
{
    const struct operands *side =
        &branch->turn->visit->sides[branch->node->insn.condition == EBPF_EQ ? 0 : 1];

    if (branch->operands[branch->subject].status)
        return branch->operands[!branch->subject].constant;
    return tests_equality(branch) &&
           ((side->left.kind == VALUE_MAP_VALUE && value_is_null(&side->right)) ||
            (side->right.kind == VALUE_MAP_VALUE && value_is_null(&side->left)));
}

static bool is_range_guard(const struct branch *branch)
{
    const struct graph *graph = branch->turn->tracker->machine->graph;
    const struct pattern *bound = &branch->operands[!branch->subject];
    bool ordered = tests_equality(branch) ? branch->operands[branch->subject].tests_range &&
                                                bound->constant && bound->symbol <= 1
                                          : branch->node->insn.condition != EBPF_SET;

    return ordered &&
           (only_returns(graph, branch->node->next) || only_returns(graph, branch->node->target));
}

static bool returns_for_higher(const struct branch *branch)
{
    enum ebpf_condition condition = branch->node->insn.condition;
    bool taken_if_higher = condition == EBPF_GT || condition == EBPF_GE || condition == EBPF_SGT ||
                           condition == EBPF_SGE;

    return (taken_if_higher != branch->subject) ==
           only_returns(branch->turn->tracker->machine->graph, branch->node->target);
}

static bool leaves_loop(const struct branch *branch)
{
    return graph_leaves_loop(branch->turn->tracker->machine->graph, branch->node,
                             branch->node->loop);
}

/* Whether the branch is what ends its loop, and no mere check inside it. */
static bool controls_loop(const struct branch *branch)
{
    const struct node *node = branch->node;
    const struct tracker *tracker = branch->turn->tracker;

    return leaves_loop(branch) &&
           (tests_equality(branch) || tracker->loop_exits[node->loop] == 1 ||
            branch->turn->visit->step + 1 >= tracker->machine->graph->nodes[node->loop].loop_last);
}

/* A series of tests that each look like a guard is a loop, maybe unrolled, or a switch. */
static bool earlier_in_series(const struct branch *branch, const struct guard *guard)
{
    const struct group *group = branch->turn->group;

    for (const struct guard *old = group->guards; old < group->guards + group->guard_count; old++) {
        bool moved_bound = old->subject == guard->subject && old->bound != guard->bound;

        if (old->kind == GUARD_READ || old->kind == GUARD_FAILURE)
            continue;
        if (old->step == guard->step) {
            if (old->kind == GUARD_DIVERGENT || moved_bound ||
                (old->subject != guard->subject && controls_loop(branch)))
                return true;
        } else if (moved_bound && guard_is_open(old) &&
                   old->bound - guard->bound + MAX_BOUND_STEP <= 2 * MAX_BOUND_STEP &&
                   !(old->kind == GUARD_RANGE && guard->kind == GUARD_RANGE &&
                     old->caps != guard->caps) &&
                   ((old->kind == GUARD_LEADER && guard->kind == GUARD_LEADER) ||
                    machine_same_source(branch->turn->tracker->machine, old->step, guard->step))) {
            return true;
        }
    }
    return false;
}

/* Picking accesses by their address or value is what a probe at a site is for. */
static bool filters_site(const struct branch *branch)
{
    return branch->operands[branch->subject].origin.cause == CAUSE_SITE && !leaves_loop(branch);
}

static struct guard classify(const struct branch *branch)
{
    const struct pattern *subject = &branch->operands[branch->subject];
    struct guard guard = {branch->turn->visit->step,
                          GUARD_DIVERGENT,
                          .subject = subject->symbol,
                          .bound = branch->operands[!branch->subject].symbol,
                          .origin = subject->origin,
                          .caps = returns_for_higher(branch),
                          .leader_side = branch->node->insn.condition == EBPF_EQ};

    if (checks_for_failure(branch) || filters_site(branch))
        guard.kind = GUARD_FAILURE;
    else if (tests_equality(branch) &&
             pattern_equal_once(&branch->operands[0], &branch->operands[1]))
        guard.kind = GUARD_LEADER;
    else if (is_range_guard(branch) && (tests_equality(branch) || !controls_loop(branch)))
        guard.kind = GUARD_RANGE;
    return guard;
}

/* How many lanes the subject's range on one side leaves room for. */
static unsigned lanes_on_side(const struct branch *branch, bool taken)
{
    const struct operands *side = &branch->turn->visit->sides[taken];
    const struct value *value = branch->subject ? &side->right : &side->left;
    const struct pattern *subject = &branch->operands[branch->subject];
    const struct bounds *bounds =
        branch->node->insn.wide ? &value->number.wide : &value->number.low;

    if (value->kind == VALUE_NUMBER &&
        ((subject->set_once && bounds->umin) || (subject->zero_once && !bounds->umax)))
        return 1;
    if (value->kind != VALUE_NUMBER || subject->stride <= 0)
        return WARP_LANES;
    return min_u64((bounds->umax - bounds->umin) / subject->stride, WARP_LANES - 1) + 1;
}

static struct hazard *divergence_at(const struct turn *turn, const struct guard *guard)
{
    const struct graph *graph = turn->tracker->machine->graph;
    const struct node *node = &graph->nodes[guard->step];

    return hazards_at(&turn->tracker->hazards, guard->step,
                      graph_leaves_loop(graph, node, node->loop) ? HAZARD_LOOP_BOUND
                                                                 : HAZARD_BRANCH,
                      guard->origin);
}

static void part_lanes(const struct branch *branch, struct group *const sides[2])
{
    struct guard guard = classify(branch);
    unsigned lanes[2] = {lanes_on_side(branch, false), lanes_on_side(branch, true)};

    if (guard.kind == GUARD_LEADER) {
        lanes[guard.leader_side] = 1;
    } else if (guard.kind == GUARD_DIVERGENT && !leaves_loop(branch) &&
               (lanes[0] == 1 || lanes[1] == 1)) {
        guard.kind = GUARD_LEADER;
        guard.leader_side = lanes[1] == 1;
    }
    if (guard.kind != GUARD_FAILURE && earlier_in_series(branch, &guard))
        guard.kind = GUARD_DIVERGENT;
    if (guard.kind == GUARD_DIVERGENT)
        divergence_at(branch->turn, &guard)->unless_leader = STEP_NONE;
    if (guard.kind == GUARD_LEADER && guard.origin.cause == CAUSE_LANE_ID &&
        probe_runs_at_sites(branch->turn->tracker->machine->probe->kind))
        turn_report(branch->turn, HAZARD_ABSENT_LANE, guard.origin);
    for (unsigned taken = 0; taken < 2; taken++) {
        sides[taken]->lanes = min_u64(sides[taken]->lanes, lanes[taken]);
        guard.sides = 1 << taken;
        group_add_guard(branch->turn->tracker, sides[taken], &guard);
    }
}

struct group *warp_split(const struct turn *turn)
{
    const struct node *node = turn->visit->node;
    struct branch branch = {
        turn, node,
        .operands = {group_register(turn->tracker, turn->group, turn->visit, node->insn.dst),
                     group_operand(turn->tracker, turn->group, turn->visit)}};
    const struct pattern *left = &branch.operands[0], *right = &branch.operands[1];
    bool parts = turn->group->lanes > 1 && node->next != node->target &&
                 !pattern_compares_alike(node->insn.condition, left, right);
    struct guard tested[2 * MAX_SOURCES];
    size_t tested_count = polling_see_branch(turn, branch.operands, tested);
    struct group *sides[2] = {turn->group, group_copy(turn->tracker, turn->group,
                                                      !left->uniform || !right->uniform, parts)};

    if (!sides[1])
        return NULL;
    branch.subject = left->shape == SHAPE_SAME;
    if (parts)
        turn->tracker->latest_split = turn->visit->step;
    if (parts)
        part_lanes(&branch, sides);
    for (size_t i = 0; i < 2 * tested_count; i++) {
        tested[i / 2].sides = 1 << i % 2;
        group_add_guard(turn->tracker, sides[i % 2], &tested[i / 2]);
    }
    return sides[1];
}

static bool does_work(const struct visit *visit)
{
    return visit->helper || visit->accesses[0].facts.maps;
}

/* Reports a step that some lanes miss. A leader guard is exempt unless its leader does nothing. */
static void see_partial_step(const struct turn *turn, const struct guard *guard)
{
    const struct helper *helper = turn->visit->helper;
    uint32_t unless_leader = guard->kind == GUARD_LEADER ? guard->step : STEP_NONE;
    struct hazard *hazard = divergence_at(turn, guard);

    if (!hazard->amount++ && guard->kind == GUARD_LEADER)
        hazard->unless_leader = unless_leader;
    if (!helper || !helper->has_effect || helper->args[0] == ARG_RECORD || turn->group->lanes == 1)
        return;
    hazard = turn_report(turn, HAZARD_SOME_LANES, guard->origin);
    hazard->subject = helper->name;
    if (hazard->runs == 1 || unless_leader == STEP_NONE)
        hazard->unless_leader = unless_leader;
}

void divergence_see_step(const struct turn *turn)
{
    const struct group *group = turn->group;
    const struct guard *blamed = NULL;

    for (const struct guard *guard = group->guards; guard < group->guards + group->guard_count;
         guard++) {
        if (!guard_is_open(guard))
            continue;
        if (guard->kind == GUARD_DIVERGENT)
            blamed = guard;
        if (guard->kind != GUARD_LEADER || !does_work(turn->visit))
            continue;
        if (guard->sides == 1 << guard->leader_side)
            turn->tracker->hazards.leader_works[guard->step] = true;
        else if (!blamed && group->lanes > 1)
            blamed = guard;
    }
    if (blamed)
        see_partial_step(turn, blamed);
}
