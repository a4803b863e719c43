/* Lanes and their waits give a graph's order, on seeded random graphs. */
#include "base/util.h"
#include "checker/graph_lanes.h"
#include "support/test.h"

enum { MAX_NODES = 64, SEEDS = 3000 };

#define BIT(node) (UINT64_C(1) << (node))

static void add_node(struct graph_plan *plan, uint64_t predecessors)
{
    struct plan_node node = {.first_link = plan->links.count};

    for (uint32_t from = 0; from < MAX_NODES; from++)
        if (predecessors & BIT(from))
            assert_true(vec_push(&plan->links, (struct plan_link){.from = from}));
    node.link_count = plan->links.count - node.first_link;
    assert_true(vec_push(&plan->nodes, node));
}

static struct graph_plan draw_plan(uint64_t seed)
{
    struct graph_plan plan = {0};
    uint64_t count = 2 + random_below(&seed, MAX_NODES - 1), most = random_below(&seed, 5);
    uint64_t sinks = BIT(0);

    add_node(&plan, 0);
    for (uint64_t node = 1; node < count - 1; node++) {
        uint64_t predecessors = 0;

        for (uint64_t i = 1 + random_below(&seed, most + 1); i--;)
            predecessors |= BIT(random_below(&seed, node));
        add_node(&plan, predecessors);
        sinks = (sinks & ~predecessors) | BIT(node);
    }
    add_node(&plan, sinks);
    return plan;
}

/* Returns whether the lanes give no order beyond the graph's. */
static bool assert_order_is_kept(const struct graph_plan *plan)
{
    uint64_t wanted[MAX_NODES] = {0}, given[MAX_NODES] = {0}, in_lane[MAX_LANES] = {0};
    bool exact = true;

    for (size_t index = 0; index < plan->nodes.count; index++) {
        const struct plan_node *node = &plan->nodes.items[index];

        assert_in_range(node->lane, 0, plan->lane_count - 1);
        wanted[index] = BIT(index);
        given[index] = BIT(index) | in_lane[node->lane];
        for (uint32_t i = 0; i < node->link_count; i++) {
            const struct plan_link *link = &plan->links.items[node->first_link + i];
            const struct plan_node *from = &plan->nodes.items[link->from];

            wanted[index] |= wanted[link->from];
            if (link->needs_wait) {
                assert_true(from->is_awaited && from->lane != node->lane);
                given[index] |= given[link->from];
            }
        }
        in_lane[node->lane] = given[index];
        assert_int_equal(wanted[index] & ~given[index], 0);
        exact &= wanted[index] == given[index];
    }
    return exact;
}

static void lanes_give_the_order_and_no_more_while_they_last(void **state)
{
    unsigned crowded = 0;

    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct graph_plan plan = draw_plan(seed);

        assert_true(lanes_assign(&plan));
        if (!assert_order_is_kept(&plan)) {
            assert_int_equal(plan.lane_count, MAX_LANES);
            crowded++;
        }
        assert_int_equal(plan.nodes.items[0].lane, 0);
        assert_int_equal(plan.nodes.items[plan.nodes.count - 1].lane, 0);
        vec_free(&plan.nodes);
        vec_free(&plan.links);
    }
    assert_in_range(crowded, 1, SEEDS / 2);
}

static void a_chain_stays_in_the_programs_stream(void **state)
{
    struct graph_plan plan = {0};

    (void)state;
    for (uint32_t node = 0; node < MAX_NODES; node++)
        add_node(&plan, BIT(node) >> 1);
    assert_true(lanes_assign(&plan));
    assert_int_equal(plan.lane_count, 1);
    vec_for_each (node, &plan.nodes)
        assert_false(node->is_awaited);
    vec_free(&plan.nodes);
    vec_free(&plan.links);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_give_the_order_and_no_more_while_they_last),
        cmocka_unit_test(a_chain_stays_in_the_programs_stream),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
