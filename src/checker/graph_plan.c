#include "checker/graph_plan.h"

#include <search.h>

#include "agent/agent.h"

#define UNPAIRED UINT32_MAX

struct plan_node *plan_find(const struct graph_plan *plan, cu_node handle)
{
    struct plan_node **found = tfind(&handle, &plan->by_handle, graph_compare_handles);

    return found ? *found : NULL;
}

/* Every node leads to the last, so each has its partner by the time it is reached. */
static bool pair(const struct graph_plan *plan, const struct graph_plan *newer, uint32_t *partners,
                 bool *taken)
{
    for (size_t index = newer->nodes.count - 1; index; index--) {
        const struct plan_node *ours = &plan->nodes.items[partners[index]];
        const struct plan_node *theirs = &newer->nodes.items[index];

        if (ours->work.type != theirs->work.type || ours->link_count != theirs->link_count)
            return false;
        for (uint32_t i = 0; i < ours->link_count; i++) {
            uint32_t from = plan->links.items[ours->first_link + i].from;
            uint32_t *partner = &partners[newer->links.items[theirs->first_link + i].from];

            if (*partner == UNPAIRED ? taken[from] : *partner != from)
                return false;
            *partner = from;
            taken[from] = true;
        }
    }
    return true;
}

bool plan_exchange(struct graph_plan *plan, uint32_t last, struct graph_plan *newer)
{
    size_t count = newer->nodes.count;
    uint32_t *partners = malloc(count * sizeof *partners);
    bool *taken = calloc(plan->nodes.count, sizeof *taken), paired = false;

    if (partners && taken) {
        memset(partners, 0xff, count * sizeof *partners);
        partners[count - 1] = last;
        paired = pair(plan, newer, partners, taken);
    }
    for (size_t i = 1; paired && i < count; i++)
        node_work_exchange(&plan->nodes.items[partners[i]].work, &newer->nodes.items[i].work);
    free(partners);
    free(taken);
    return paired;
}

void plan_release(struct graph_plan *plan, cu_event ended)
{
    vec_for_each (node, &plan->nodes) {
        node_work_release(&node->work, ended);
        if (node->done)
            agent.driver->event_destroy(node->done);
        node->done = NULL;
    }
}

static void leave(void *node)
{
    (void)node;
}

void plan_free(struct graph_plan *plan)
{
    tdestroy(plan->by_handle, leave);
    vec_for_each (node, &plan->nodes)
        node_work_free(&node->work);
    vec_free(&plan->nodes);
    vec_free(&plan->links);
    *plan = (struct graph_plan){0};
}
