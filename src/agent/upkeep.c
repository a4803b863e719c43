#include "agent/upkeep.h"

#include "agent/captures.h"
#include "agent/clocks.h"
#include "agent/events.h"
#include "agent/mail.h"
#include "agent/snapshots.h"
#include "buffer/gdrcopy.h"
#include "driver/clock.h"

enum {
    REST_PER_COPY = 20, /* a large map's snapshots take a twentieth of the time at most */
    GRACE_POLL_MS = 10,
    GRACE_RETRY_MS = 30000, /* a release that finds the GPU full holds the thread for seconds */
};

static _Atomic bool gdrcopy_sought;

void upkeep_load_gdrcopy(void)
{
    gdrcopy_load();
    gdrcopy_sought = true;
}

void upkeep_give_up(struct context *context, cu_result result)
{
    if (context->broken)
        return;
    context->broken = true;
    if (result == CUDA_INVALID_CONTEXT)
        agent_report_loss(CONTEXT_VANISHED);
    else
        agent_report_loss("the GPU reported %s, so its last counts are lost",
                          driver_error_name(agent.driver, result));
}

void upkeep_check_health(struct context *context)
{
    cu_result result = agent.driver->stream_query(context->bind_stream);

    if (result && result != CUDA_NOT_READY)
        upkeep_give_up(context, result);
}

bool upkeep_enter(struct context *context, struct capture_mode *capture)
{
    unsigned long long id = 0;

    if (context->broken)
        return false;
    cu_result result = agent.driver->context_get_id(context->name.handle, &id);
    if (!result && id != context->name.id)
        result = CUDA_INVALID_CONTEXT;
    if (!result)
        result = agent_push_context(context->name.handle, capture);
    if (result)
        upkeep_give_up(context, result);
    return !result;
}

int upkeep_publish(struct context *context, uint32_t map, struct error *error)
{
    static uint8_t *primary; /* only the pages of maps that are copied take memory */
    const struct map_set *set = agent.trace.plan.maps;
    uint64_t start = clock_now_ns();

    if (!map_changes_on_device(&set->maps[map]))
        return 0;
    if (!primary)
        primary = calloc(set->primary_bytes, 1);
    int status = primary ? replica_read_map(context->replica, &set->maps[map], primary, error)
                         : error_no_memory(error);
    if (status)
        upkeep_check_health(context);
    else
        trace_slot_publish(&context->slot, map, primary);

    uint64_t end = clock_now_ns();
    uint64_t rest = status ? 0 : (end - start) * REST_PER_COPY;

    context->snapshot_due_ns[map] = end + max_u64(SNAPSHOT_PERIOD_MS * NS_PER_MS, rest);
    return status;
}

/* The map whose snapshot is due first, and when. */
static uint64_t next_snapshot(const struct context *context, uint32_t *map)
{
    const struct map_set *set = agent.trace.plan.maps;
    uint64_t due = UINT64_MAX;

    for (uint32_t i = 0; i < set->count; i++)
        if (map_changes_on_device(&set->maps[i]) && context->snapshot_due_ns[i] < due) {
            due = context->snapshot_due_ns[i];
            *map = i;
        }
    return due;
}

/* The event follows all work that the context has now. Recording it would end a stream capture. */
static void tend_grace(struct context *context, uint64_t now)
{
    const struct driver *driver = agent.driver;
    struct grace *grace = &context->grace;

    grace->due_ns = max_u64(now + GRACE_POLL_MS * NS_PER_MS, grace->retry_ns);
    if (now < grace->retry_ns)
        return;
    if (grace->wanted && !grace->running && captures_hold_off()) {
        grace->running = driver->context_record_event && replica_mark_deleted(context->replica) &&
                         !driver->context_record_event(context->name.handle, grace->passed);
        grace->wanted = false;
        captures_allow();
    }
    if (grace->running && !driver->event_query(grace->passed)) {
        grace->running = false;
        if (replica_release_marked(context->replica, NULL)) {
            grace->wanted = true;
            grace->retry_ns = now + GRACE_RETRY_MS * NS_PER_MS;
        }
    }
}

static uint64_t next_due(const struct context *context, enum upkeep_scope scope, uint64_t now)
{
    uint32_t map;
    uint64_t due = now + events_due_in_ms(context->events) * NS_PER_MS;

    due = min_u64(due, clocks_due_ns(context));
    if (scope != UPKEEP_ALL)
        return due;
    if (context->grace.wanted || context->grace.running)
        due = min_u64(due, context->grace.due_ns);
    return min_u64(due, next_snapshot(context, &map));
}

/* One snapshot a round, so that clients and rings wait for one map at most. */
static void tend(struct context *context, enum upkeep_scope scope, bool has_mail, uint64_t now)
{
    uint32_t map = 0;

    if (scope == UPKEEP_ALL && (context->grace.wanted || context->grace.running))
        tend_grace(context, now);
    if (has_mail)
        mail_serve(context);
    clocks_tend(context);
    events_pump(context->events);
    if (scope == UPKEEP_ALL && next_snapshot(context, &map) <= now)
        upkeep_publish(context, map, NULL);
}

struct upkeep_result upkeep_round(enum upkeep_scope scope)
{
    uint64_t now = clock_now_ns();
    struct upkeep_result result = {.due_ns = now + SNAPSHOT_PERIOD_MS * NS_PER_MS};
    struct capture_mode capture;

    vec_for_each (place, &contexts.all) {
        struct context *context = *place;
        bool has_mail = context->slot.client && mail_waits(context->slot.place.shared);

        if (has_mail && scope == UPKEEP_ALL && !gdrcopy_sought)
            return (struct upkeep_result){.wants_gdrcopy = true};
        result.served |= has_mail;
        if (context->broken || scope == UPKEEP_OFF_THE_DRIVER) {
            if (has_mail)
                mail_turn_away(context);
            continue;
        }
        if ((has_mail || next_due(context, scope, now) <= now) && upkeep_enter(context, &capture)) {
            tend(context, scope, has_mail, now);
            agent_pop_context(&capture);
        }
        result.due_ns =
            context->broken ? now : min_u64(result.due_ns, next_due(context, scope, now));
    }
    return result;
}
