/* Reads a graph from the driver into a plan. */
#include <search.h>

#include "checker/graph_keepers.h"
#include "checker/graph_plan.h"
#include "race/graph.h"

typedef VEC(uint32_t) index_list;

/* A node of one graph, without those of its children. */
struct member {
    cu_node handle;
    index_list predecessors; /* members */
    size_t entered;          /* how many of them */
    bool is_reached, has_successor;
    uint32_t in_plan;
};

struct level {
    VEC(struct member) members;
    VEC(struct member *) by_handle;
    uint32_t entry;
    unsigned depth;
};

struct describer {
    struct graph_plan *plan;
    uint64_t flags;
    uint32_t place, numbered;
};

static cu_result add_graph(struct describer *describer, cu_graph graph, cu_node handle,
                           const index_list *after, unsigned depth);

static int compare_members(const void *a, const void *b)
{
    return graph_compare_handles(*(void *const *)a, *(void *const *)b);
}

static cu_result link_member(struct level *level, struct member *member, cu_node from)
{
    const void *key = &from;
    struct member **found = bsearch(&key, level->by_handle.items, level->by_handle.count,
                                    sizeof *found, compare_members);

    if (!found)
        return CUDA_INVALID_VALUE;
    (*found)->has_successor = true;
    return vec_push(&member->predecessors, *found - level->members.items) ? CUDA_OK
                                                                          : CUDA_OUT_OF_MEMORY;
}

static cu_result read_predecessors(struct level *level, struct member *member,
                                   struct graph_plan *plan)
{
    size_t count = 0;
    cu_result result = graph_driver.get_dependencies(member->handle, NULL, NULL, &count);

    if (result || !count)
        return result;
    cu_node *from = calloc(count, sizeof *from);
    struct node_edge *edges = calloc(count, sizeof *edges);

    result = from && edges
                 ? graph_driver.get_dependencies(member->handle, from, (void *)edges, &count)
                 : CUDA_OUT_OF_MEMORY;
    for (size_t i = 0; !result && i < count; i++) {
        plan->has_launch_order |= edges[i].from_port == NODE_PORT_LAUNCH_ORDER;
        result = link_member(level, member, from[i]);
    }
    free(from);
    free(edges);
    return result;
}

static cu_result read_level(struct level *level, cu_graph graph, struct graph_plan *plan)
{
    node_list nodes = {0};
    cu_result result = graph_list_nodes(graph, &nodes);

    if (result || !nodes.count)
        return result;
    if (vec_extend(&level->members, nodes.count) && vec_extend(&level->by_handle, nodes.count)) {
        for (size_t i = 0; i < nodes.count; i++) {
            level->members.items[i].handle = nodes.items[i];
            level->by_handle.items[i] = &level->members.items[i];
        }
        qsort(level->by_handle.items, nodes.count, sizeof(void *), compare_members);
    } else {
        result = CUDA_OUT_OF_MEMORY;
    }
    for (size_t i = 0; !result && i < nodes.count; i++)
        result = read_predecessors(level, &level->members.items[i], plan);
    vec_free(&nodes);
    return result;
}

/* NULL without room. The node's work is empty. */
static struct plan_node *append(struct graph_plan *plan, cu_node handle, const index_list *after)
{
    struct plan_node node = {handle, .first_link = plan->links.count, .link_count = after->count,
                             .work.type = NODE_EMPTY};

    vec_for_each (from, after)
        if (!vec_push(&plan->links, (struct plan_link){.from = *from}))
            return NULL;
    if (plan->nodes.count == RACE_MAX_GRAPH_NODES || !vec_push(&plan->nodes, node))
        return NULL;
    return &plan->nodes.items[plan->nodes.count - 1];
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited. */
static cu_result add_member(struct describer *describer, const struct level *level,
                            struct member *member)
{
    index_list *after = &member->predecessors;
    cu_graph child;
    unsigned type;
    cu_result result = graph_driver.get_type(member->handle, &type);

    vec_for_each (from, after)
        *from = level->members.items[*from].in_plan;
    if (result || (!after->count && !vec_push(after, level->entry)))
        return result ? result : CUDA_OUT_OF_MEMORY;
    if (type == NODE_CHILD) {
        result = graph_driver.get_child(member->handle, &child);
        if (!result)
            result = add_graph(describer, child, member->handle, after, level->depth + 1);
    } else {
        struct plan_node *node = append(describer->plan, member->handle, after);

        if (!node)
            return CUDA_OUT_OF_MEMORY;
        node->number = ++describer->numbered;
        node->work = node_work_read(member->handle, type, describer->flags, describer->place);
    }
    member->in_plan = describer->plan->nodes.count - 1;
    return result;
}

/* In the order of their creation, except that each comes after its predecessors. */
static cu_result add_members(struct describer *describer, struct level *level)
{
    VEC(struct member *) path = {0};
    struct member *next = level->members.items;
    cu_result result = CUDA_OK;

    for (size_t left = level->members.count; !result && (left || path.count);) {
        struct member *last = path.count ? path.items[path.count - 1] : NULL, *reached;

        if (!last) {
            reached = next++;
            left--;
        } else if (last->entered < last->predecessors.count) {
            reached = &level->members.items[last->predecessors.items[last->entered++]];
        } else {
            result = add_member(describer, level, path.items[--path.count]);
            continue;
        }
        if (!reached->is_reached && !vec_push(&path, reached))
            result = CUDA_OUT_OF_MEMORY;
        reached->is_reached = true;
    }
    vec_free(&path);
    return result;
}

static cu_result add_exit(struct graph_plan *plan, const struct level *level, cu_node handle)
{
    index_list last = {0};
    bool fits = level->members.count || vec_push(&last, level->entry);

    vec_for_each (member, &level->members)
        fits = fits && (member->has_successor || vec_push(&last, member->in_plan));
    struct plan_node *node = fits ? append(plan, handle, &last) : NULL;

    vec_free(&last);
    if (!node)
        return CUDA_OUT_OF_MEMORY;
    node->work.type = NODE_CHILD;
    node->work.keeper = NULL;
    return CUDA_OK;
}

static cu_result add_graph(struct describer *describer, cu_graph graph, cu_node handle,
                           const index_list *after, unsigned depth)
{
    struct graph_plan *plan = describer->plan;
    struct level level = {.entry = plan->nodes.count, .depth = depth};

    if (depth == MAX_GRAPH_DEPTH)
        return CUDA_NOT_SUPPORTED;
    cu_result result =
        append(plan, NULL, after) ? read_level(&level, graph, plan) : CUDA_OUT_OF_MEMORY;

    if (!result)
        result = add_members(describer, &level);
    if (!result)
        result = add_exit(plan, &level, handle);
    vec_for_each (member, &level.members)
        vec_free(&member->predecessors);
    vec_free(&level.members);
    vec_free(&level.by_handle);
    return result;
}
/* NOLINTEND(misc-no-recursion) */

cu_result plan_describe(struct graph_plan *plan, cu_graph graph, uint64_t flags, uint32_t place)
{
    struct describer describer = {plan, flags, place, .numbered = 0};
    cu_result result = add_graph(&describer, graph, NULL, &(index_list){0}, 0);
    bool replayable = true;

    if (result)
        return result;
    vec_for_each (node, &plan->nodes) {
        replayable &= !node->work.obstacle;
        if (node->handle && !tsearch(node, &plan->by_handle, graph_compare_handles))
            return CUDA_OUT_OF_MEMORY;
    }
    struct node_work *whole = &plan->nodes.items[plan->nodes.count - 1].work;

    if (replayable && keeper_make(graph, &whole->keeper))
        whole->obstacle = "its user objects cannot be kept alive";
    return CUDA_OK;
}
