#include "splice/exit_groups.h"

enum { ANY_FUNCTION = 0 };

struct node {
    uint32_t parent; /* in a union-find forest */
    uint32_t next_waiting;
    size_t first_call; /* the first, in order of callee, that may lead here */
    bool reaches_exit;
};

enum { NO_NODE = UINT16_MAX };

static bool is_device_function(const struct function *function)
{
    return function->is_code && !function->kernel_count;
}

static bool add_pointer_calls(const struct module *module, call_list *calls)
{
    bool any = false;

    for (uint32_t i = 1; i < module->cubin->section_count; i++) {
        if (!module->functions[i].calls_through_pointer)
            continue;
        any = true;
        if (!vec_push(calls, (struct call){i, ANY_FUNCTION}))
            return false;
    }
    for (uint32_t i = 1; any && i < module->cubin->section_count; i++) {
        if (is_device_function(&module->functions[i]) && module->functions[i].address_taken &&
            !vec_push(calls, (struct call){ANY_FUNCTION, i}))
            return false;
    }
    return true;
}

static int compare_callees(const void *left, const void *right)
{
    return (int)((const struct call *)left)->callee - (int)((const struct call *)right)->callee;
}

static uint32_t find_root(struct node *nodes, uint32_t index)
{
    while (nodes[index].parent != index)
        index = nodes[index].parent = nodes[nodes[index].parent].parent;
    return index;
}

/* The higher root wins, so that ANY_FUNCTION never names a group. */
static void join(struct node *nodes, uint32_t first, uint32_t second)
{
    uint32_t left = find_root(nodes, first), right = find_root(nodes, second);

    nodes[left].parent = nodes[right].parent = left > right ? left : right;
}

/* Walks from a function with an EXIT to everything that calls it. */
static void join_callers(struct node *nodes, const call_list *calls, uint32_t start)
{
    nodes[start].reaches_exit = true;
    nodes[start].next_waiting = NO_NODE;
    for (uint32_t waiting = start; waiting != NO_NODE;) {
        uint32_t callee = waiting;

        waiting = nodes[callee].next_waiting;
        for (size_t i = nodes[callee].first_call;
             i < calls->count && calls->items[i].callee == callee; i++) {
            uint32_t caller = calls->items[i].caller;

            join(nodes, caller, callee);
            if (!nodes[caller].reaches_exit) {
                nodes[caller].reaches_exit = true;
                nodes[caller].next_waiting = waiting;
                waiting = caller;
            }
        }
    }
}

int exit_groups_find(struct module *module, call_list *calls, struct error *error)
{
    uint32_t count = module->cubin->section_count;
    struct node *nodes = add_pointer_calls(module, calls) ? calloc(count, sizeof *nodes) : NULL;

    if (!nodes)
        return error_no_memory(error);
    if (calls->count)
        qsort(calls->items, calls->count, sizeof *calls->items, compare_callees);
    for (size_t i = calls->count; i-- > 0;)
        nodes[calls->items[i].callee].first_call = i;
    for (uint32_t i = 0; i < count; i++)
        nodes[i].parent = i;
    for (uint32_t i = 1; i < count; i++) {
        const struct function *function = &module->functions[i];

        if (is_device_function(function) && function->has_exit && !nodes[i].reaches_exit)
            join_callers(nodes, calls, i);
    }
    for (uint32_t i = 1; i < count; i++)
        module->functions[i].exit_group = nodes[i].reaches_exit ? find_root(nodes, i) : 0;
    free(nodes);
    return 0;
}
