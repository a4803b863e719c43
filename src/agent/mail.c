#include "agent/mail.h"

#include "agent/upkeep.h"

static int write_part(struct context *context, const struct mail_request *asked,
                      const struct map_request *request, struct error *error)
{
    const struct map *map = &agent.trace.plan.maps->maps[asked->map];
    uint32_t key;

    memcpy(&key, request->keys, sizeof key);
    request->results[0] = key < map->max_entries ? 0 : -E2BIG;
    if (request->results[0])
        return 0;
    return replica_write_part(context->replica, map, key * map_entry_bytes(map) + asked->start,
                              (const uint8_t *)request->values + asked->start,
                              asked->end - asked->start, error);
}

static int serve_write(struct context *context, const struct mail_request *asked,
                       const struct map_request *request, struct error *error)
{
    const struct map *map = &agent.trace.plan.maps->maps[asked->map];
    int status = asked->end - asked->start < map_entry_bytes(map)
                     ? write_part(context, asked, request, error)
                     : replica_serve(context->replica, map, request, error);

    /* A write that ran out of time is still queued on the GPU. */
    if (!status || status == -ETIMEDOUT)
        trace_slot_record_write(&context->slot, asked, request);
    context->grace.wanted |= request->operation == REQUEST_DELETE;
    return status;
}

/* Keys and results are private, since they decide which device memory is touched. */
static int serve_keys(struct context *context, const struct letter *letter, struct error *error)
{
    const struct mail_request *asked = &letter->request;
    const struct map *map = &agent.trace.plan.maps->maps[asked->map];
    size_t count = asked->count;
    int32_t *results = calloc(count + 1, sizeof *results + map->key_size);

    if (!results)
        return error_no_memory(error);
    struct map_request request = {
        .operation = (enum map_operation)asked->operation,
        .count = count,
        .keys = memcpy(results + count, letter->keys, count * map->key_size),
        .values = letter->values,
        .results = results,
    };
    replica_set_gdrcopy(context->replica,
                        (struct gdrcopy_policy){asked->gdrcopy != 0, asked->gdrcopy_key_bytes});
    int status = asked->operation == MAIL_LOOKUP
                     ? replica_serve(context->replica, map, &request, error)
                     : serve_write(context, asked, &request, error);

    memcpy(letter->results, results, count * sizeof *results);
    free(results);
    if (status)
        upkeep_check_health(context);
    return status;
}

void mail_serve(struct context *context)
{
    struct letter letter;
    struct error error;

    for (unsigned i = 0; i < SHARED_MAILBOXES && !context->broken; i++) {
        if (!mail_take(&agent.trace, &context->slot.place, i, &letter))
            continue;
        int status = letter.request.operation == MAIL_PUBLISH
                         ? upkeep_publish(context, letter.request.map, &error)
                         : serve_keys(context, &letter, &error);
        enum read_path path = letter.request.operation == MAIL_LOOKUP
                                  ? replica_last_path(context->replica)
                                  : PATH_DRIVER_COPY;

        mail_answer(&letter, context->broken ? -ESRCH : status, path, &error);
    }
}

void mail_turn_away(struct context *context)
{
    struct letter letter;

    for (unsigned i = 0; i < SHARED_MAILBOXES; i++)
        if (mail_take(&agent.trace, &context->slot.place, i, &letter))
            mail_answer(&letter, -ESRCH, PATH_NONE, NULL);
}
