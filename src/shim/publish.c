#include "shim/publish.h"

#include "attach/attach.h"
#include "report/traced.h"
#include "shim/attach.h"
#include "shim/rings.h"
#include "shim/trace_store.h"

struct publication {
    struct served_set probes;
    struct attachment attachment;
    struct trace *trace;
    struct trace_access *access;
    struct trace_place places[MAX_MAPS];
    size_t running; /* commands */
    bool is_stale;
};

static struct publication *current;

static void retire(void)
{
    struct error error;

    rings_disconnect();
    for (struct served_map **map = current->probes.maps; *map; map++)
        if (trace_store_leave(*map, &error))
            shim_say("%s", error.text);
    if (current->access)
        trace_access_close(current->access);
    trace_free(current->trace);
    probe_set_free(&current->probes.set);
    free(current);
    current = NULL;
}

static int make_trace(const struct placed_probe *probes, size_t count, struct error *error)
{
    struct served_map **maps = current->probes.maps;
    struct probe_set *set = &current->probes.set;
    int status = probes_build(probes, count, &current->probes, error);

    for (uint32_t i = 0; !status && maps[i]; i++)
        status = trace_store_prepare(maps[i], &set->maps.maps[i], error);
    if (!status)
        status = attachment_make(set, NULL, shim.backend, &current->attachment, error);
    if (!status && !current->attachment.plan.probe_count &&
        !current->attachment.plan.host_probe_count)
        status = error_set(error, ENOENT, "none of its probes attaches to a kernel or a CUDA call");
    if (!status)
        status = trace_new(&current->attachment.plan, &current->trace, error);
    if (!status)
        status = trace_access_open(trace_locator(current->trace), &current->access, error);
    for (uint32_t i = 0; !status && maps[i]; i++) {
        current->places[i] = (struct trace_place){current->access, i};
        status = trace_store_enter(maps[i], &current->places[i], error);
    }
    return status ? status : rings_connect(&current->probes, current->access, error);
}

static int publish(struct error *error)
{
    struct placed_probe probes[MAX_PROBES];
    size_t count = attach_list(probes);

    if (!count)
        return error_set(error, ENOENT, "it has no probe attached");
    current = calloc(1, sizeof *current);
    if (!current)
        return error_no_memory(error);
    int status = make_trace(probes, count, error);

    if (status)
        retire();
    return status;
}

bool publish_withdraw(void)
{
    if (current && !current->running)
        retire();
    return !current;
}

int publish_begin(const char **locator, struct error *error)
{
    if (current && current->is_stale && !publish_withdraw())
        return error_set(error, EBUSY,
                         "its probes have changed, and a command with the old ones still runs");
    int status = current ? 0 : publish(error);

    if (status)
        return status;
    current->running++;
    *locator = trace_locator(current->trace);
    return 0;
}

void publish_end(void)
{
    current->running--;
}

bool publish_is_active(void)
{
    return current;
}

void publish_note_change(const struct served_program *program, bool is_attached)
{
    if (!current)
        return;
    current->is_stale = true;
    if (current->running)
        shim_say(is_attached ? "%s was attached too late for the running command; it will run in "
                               "those that start after that has ended"
                             : "%s was detached, but stays in the running command until that ends",
                 program->name);
}

bool publish_has_commands(void)
{
    return current && current->running;
}

int publish_gather(struct report *report, struct trace_result *result, struct error *error)
{
    const struct probe_set *set = &current->probes.set;
    int status = trace_collect(current->trace, &report->arena, result, error);

    if (status)
        return status;
    report_name_maps(report, &set->maps, set->views);
    report_add_trace(report, trace_client_of(current->trace), set->views, result);
    return report->out_of_memory ? error_no_memory(error) : 0;
}
