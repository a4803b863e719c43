/* Which lane each node of a plan takes. */
#include "checker/graph_lanes.h"

/* For each lane, 1 more than the index of a node in it, or 0. */
struct marks {
    uint32_t in_lane[MAX_LANES];
};

static void follow(struct marks *marks, const struct marks *earlier)
{
    for (unsigned lane = 0; lane < MAX_LANES; lane++)
        if (marks->in_lane[lane] < earlier->in_lane[lane])
            marks->in_lane[lane] = earlier->in_lane[lane];
}

/* A lane whose last node comes before this one anyway, else a new one, else the longest idle. */
static unsigned choose(struct graph_plan *plan, const struct marks *followed,
                       const struct marks *last)
{
    unsigned oldest = 0;

    for (unsigned lane = 0; lane < plan->lane_count; lane++) {
        if (followed->in_lane[lane] == last->in_lane[lane])
            return lane;
        if (last->in_lane[lane] < last->in_lane[oldest])
            oldest = lane;
    }
    return plan->lane_count < MAX_LANES ? plan->lane_count++ : oldest;
}

bool lanes_assign(struct graph_plan *plan)
{
    struct marks *followed = calloc(plan->nodes.count, sizeof *followed), last = {0};

    for (uint32_t index = 0; followed && index < plan->nodes.count; index++) {
        struct plan_node *node = &plan->nodes.items[index];
        struct marks needed = {0}, *own = &followed[index];

        for (uint32_t i = 0; i < node->link_count; i++)
            follow(&needed, &followed[plan->links.items[node->first_link + i].from]);
        /* The last node follows all others, so it comes back to the first lane. */
        node->lane = choose(plan, &needed, &last);
        if (last.in_lane[node->lane])
            *own = followed[last.in_lane[node->lane] - 1];
        for (uint32_t i = node->link_count; i--;) {
            struct plan_link *link = &plan->links.items[node->first_link + i];
            struct plan_node *from = &plan->nodes.items[link->from];

            link->needs_wait = own->in_lane[from->lane] <= link->from;
            from->is_awaited |= link->needs_wait;
            follow(own, &followed[link->from]);
        }
        own->in_lane[node->lane] = last.in_lane[node->lane] = index + 1;
    }
    bool assigned = followed;

    free(followed);
    return assigned;
}
