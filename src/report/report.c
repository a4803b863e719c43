#include "report/report.h"

#include <stdarg.h>
#include <string.h>

#include "splice/names.h"

void report_add_kernel(struct report *report, struct report_kernel kernel)
{
    if (!kernel.demangled) {
        char *demangled = name_demangle(kernel.name);
        const char *kept = demangled ? arena_strdup(&report->arena, demangled) : NULL;

        free(demangled);
        kernel.demangled = kept ? kept : kernel.name;
    }
    if (!vec_push(&report->kernels, kernel))
        report->out_of_memory = true;
}

void report_judge_blindness(struct report *report)
{
    bool any_probed = false;

    vec_for_each (kernel, &report->kernels)
        any_probed |= kernel->probed;
    report->is_blind =
        !report->is_host_only && (!any_probed || (report->has_window && !report->launches.probed));
}

void report_add_note(struct report *report, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    int length = vasprintf(&text, format, args);

    va_end(args);
    const char *note = length < 0 ? NULL : arena_strdup(&report->arena, text);

    if (length >= 0)
        free(text);
    for (size_t i = 0; note && i < report->notes.count; i++)
        if (!strcmp(report->notes.items[i], note))
            return;
    if (!note || !vec_push(&report->notes, note))
        report->out_of_memory = true;
}

void report_free(struct report *report)
{
    vec_free(&report->globals);
    vec_free(&report->maps);
    vec_free(&report->ranks);
    vec_free(&report->traces);
    vec_free(&report->rings);
    vec_free(&report->own_rings);
    vec_free(&report->losses);
    vec_free(&report->clocks);
    vec_free(&report->kernels);
    vec_free(&report->ranges);
    site_table_free(&report->sites);
    vec_free(&report->notes);
    arena_free(&report->arena);
}

uint64_t report_count_losses(const struct report *report)
{
    uint64_t total = 0;

    for (size_t i = 0; i < report->losses.count; i++)
        for (int kind = 0; kind < LOSS_KINDS; kind++)
            total += report->losses.items[i].losses.counts[kind];
    return total;
}

/* The key itself, or the first member that is an id. */
static bool read_kernel_id(const struct value_type *type, const uint8_t *key, uint32_t *id)
{
    if (type->is_kernel_id && type->size == sizeof *id) {
        memcpy(id, key, sizeof *id);
        return true;
    }
    for (uint32_t i = 0; type->kind == VALUE_STRUCT && i < type->count; i++) {
        const struct value_member *member = &type->members[i];

        if (!member->bits && read_kernel_id(member->type, key + member->offset, id))
            return true;
    }
    return false;
}

const struct report_kernel *report_find_kernel(const struct report *report,
                                               const struct value_type *type, const uint8_t *key,
                                               bool *has_id)
{
    uint32_t id = 0;

    *has_id = read_kernel_id(type, key, &id);
    return report_kernel_of(report, id);
}

const char *report_range_name(const struct report *report, uint32_t id)
{
    return id && id <= report->ranges.count ? report->ranges.items[id - 1] : NULL;
}

/* Those of a trace come in the order of their ids. */
const struct report_kernel *report_kernel_of(const struct report *report, uint32_t id)
{
    if (id && id <= report->kernels.count && report->kernels.items[id - 1].id == id)
        return &report->kernels.items[id - 1];
    for (size_t i = 0; id && i < report->kernels.count; i++)
        if (report->kernels.items[i].id == id)
            return &report->kernels.items[i];
    return NULL;
}
