#include "checker/stream_scopes.h"

#include "agent/agent.h"
#include "agent/contexts.h"
#include "checker/stream_api.h"
#include "checker/stream_signals.h"

static LIST_HEAD(, stream_scope) scopes;

static struct stream_scope *find(cu_context handle)
{
    struct stream_scope *scope;

    LIST_FOREACH (scope, &scopes, link)
        if (scope->handle == handle)
            return scope;
    return NULL;
}

struct stream_scope *scopes_get(const struct destination *destination)
{
    cu_context handle = destination->scope ? destination->scope : destination->context;
    struct stream_scope *scope = find(handle);

    if (scope || !(scope = calloc(1, sizeof *scope)))
        return scope;
    scope->handle = handle;
    scope->primary = destination->context;
    scope->device = destination->device;
    LIST_INSERT_HEAD(&scopes, scope, link);
    return scope;
}

static bool ask_driver(struct destination *out)
{
    struct capture_mode capture;
    struct context_name name;

    if (agent_push_context(out->scope, &capture))
        return false;
    bool named = context_name_current(&name);

    agent_pop_context(&capture);
    if (!named)
        return false;
    out->context = name.handle;
    out->device = name.device;
    agent_log("race: context %p is on GPU %d%s", out->scope, out->device,
              out->scope == out->context ? "" : ", and is green");
    return true;
}

bool scopes_locate(cu_context handle, struct destination *out)
{
    if (!handle && (agent.driver->context_get_current(&handle) || !handle))
        return false;
    out->scope = handle;
    checker_lock();
    const struct stream_scope *scope = find(handle);

    if (scope) {
        out->context = scope->primary;
        out->device = scope->device;
    }
    checker_unlock();
    if (scope)
        return true;
    if (!ask_driver(out))
        return false;
    checker_lock();
    scopes_get(out);
    checker_unlock();
    return true;
}

bool scopes_convert_green(void *green, cu_context *out)
{
    return green && stream_driver.context_of_green && !stream_driver.context_of_green(out, green);
}

void scopes_snapshot(cu_context handle, struct race_clock *awaited)
{
    const struct stream_scope *scope;

    LIST_FOREACH (scope, &scopes, link) {
        if (handle && !scope_is_within(scope, handle))
            continue;
        race_order_join(checker.order, awaited, &scope->work.all, RACE_GUARANTEED);
        scopes_apply_gates(scope, awaited);
    }
}

void scopes_finish(cu_context handle)
{
    struct race_clock done = {0};

    scopes_snapshot(handle, &done);
    if (thread_self())
        signals_synchronised(&done, RACE_GUARANTEED);
    race_clock_free(&done);
}

static bool is_kernel_fault(cu_result result)
{
#define FAULT(theirs, value) result == (value) ||
    return KERNEL_FAULTS(FAULT) false;
}

cu_result scopes_note_fault(cu_result result)
{
    cu_context current = NULL;

    if (!is_kernel_fault(result) || agent.driver->context_get_current(&current) || !current)
        return result;
    checker_lock();
    const struct stream_scope *scope = find(current);

    scopes_finish(scope ? scope->primary : current);
    checker_unlock();
    return result;
}

void scopes_wait(cu_context handle, const struct race_clock *earlier)
{
    struct stream_scope *scope = find(handle);

    if (scope)
        race_order_join(checker.order, &scope->gate, earlier, RACE_GUARANTEED);
    else
        checker.order->lost_edge = true;
}

void scopes_apply_gates(const struct stream_scope *scope, struct race_clock *clock)
{
    const struct stream_scope *primary =
        scope->primary == scope->handle ? NULL : find(scope->primary);

    race_order_join(checker.order, clock, &scope->gate, RACE_GUARANTEED);
    if (primary)
        race_order_join(checker.order, clock, &primary->gate, RACE_GUARANTEED);
}

void scopes_forget(cu_context handle)
{
    for (struct stream_scope *scope = LIST_FIRST(&scopes), *next; scope; scope = next) {
        next = LIST_NEXT(scope, link);
        if (!scope_is_within(scope, handle))
            continue;
        LIST_REMOVE(scope, link);
        race_context_free(&scope->work);
        race_clock_free(&scope->gate);
        free(scope);
    }
}

void scopes_amend(const struct race_step *point, const struct race_clock *earlier)
{
    struct stream_scope *scope;

    LIST_FOREACH (scope, &scopes, link) {
        clock_amend(&scope->work.legacy, point, earlier, checker.order);
        clock_amend(&scope->work.blocking, point, earlier, checker.order);
        clock_amend(&scope->work.all, point, earlier, checker.order);
        clock_amend(&scope->gate, point, earlier, checker.order);
    }
}
