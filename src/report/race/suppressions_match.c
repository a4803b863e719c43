#include <limits.h>

#include "report/race/suppressions.h"
#include "splice/names.h"

/* Either access may be "the one". A set of these says which still fit an entry. */
enum { EITHER_WAY = 3 };

static bool text_matches(const char *glob, const char *text)
{
    return text && glob_matches(glob, strlen(glob), text);
}

static bool code_name_matches(const char *glob, const struct code_name *name)
{
    return text_matches(glob, name->brief) || text_matches(glob, name->templated) ||
           text_matches(glob, name->full) || text_matches(glob, name->mangled);
}

/* The whole path, or what follows any of its slashes. */
static bool path_matches(const char *glob, const char *path)
{
    while (path && !text_matches(glob, path)) {
        path = strchr(path, '/');
        path = path ? path + 1 : NULL;
    }
    return path;
}

static bool source_matches(const char *glob, const struct code_frame *frame)
{
    char with_line[PATH_MAX + 16];

    if (!frame->file)
        return false;
    snprintf(with_line, sizeof with_line, "%s:%u", frame->file, frame->line);
    return path_matches(glob, strchr(glob, ':') ? with_line : frame->file);
}

static bool frame_meets(const struct condition *condition, const struct code_frame *frame)
{
    if (condition->field == FIELD_FUNCTION)
        return code_name_matches(condition->glob, &frame->function);
    if (condition->field == FIELD_SOURCE)
        return source_matches(condition->glob, frame);
    return path_matches(condition->glob, frame->library);
}

static bool place_meets(const struct condition *condition, const struct code_place *place)
{
    for (size_t i = 0; i < place->count; i++) {
        struct code_frame *frame = place->frames[i];

        if (frame->last_condition != condition)
            frame->met_condition = frame_meets(condition, frame);
        frame->last_condition = condition;
        if (frame->met_condition)
            return true;
    }
    return false;
}

static bool access_meets(const struct condition *condition, const struct found_access *access)
{
    if (condition->field == FIELD_ACTION)
        return !strcmp(condition->glob, action_name(access->action));
    if (condition->field == FIELD_KERNEL)
        return code_name_matches(condition->glob, &access->kernel);
    return place_meets(condition, &access->place) || place_meets(condition, &access->enqueued);
}

static bool finding_meets(const struct condition *condition, const struct found_pair *finding,
                          int one)
{
    if (condition->field == FIELD_SEVERITY)
        return !strcmp(condition->glob, severity_name(finding->is_race));
    if (condition->field == FIELD_VARIABLE)
        return code_name_matches(condition->glob, &finding->allocation.variable);
    if (condition->subject == ABOUT_ALLOCATION)
        return place_meets(condition, &finding->allocation.place);
    return access_meets(condition,
                        &finding->accesses[condition->subject == ABOUT_ONE ? one : !one]);
}

static void apply_entry(struct suppression *entry, struct finding_list *findings, uint8_t *ways)
{
    size_t count = findings->all.count;

    memset(ways, EITHER_WAY, count);
    for (size_t condition = 0; condition < entry->condition_count; condition++)
        for (size_t i = 0; i < count; i++)
            for (int one = 0; one < 2; one++)
                if (ways[i] >> one & 1 &&
                    !finding_meets(&entry->conditions[condition], &findings->all.items[i], one))
                    ways[i] &= ~(1u << one);
    for (size_t i = 0; i < count; i++) {
        findings->all.items[i].is_suppressed |= ways[i] != 0;
        entry->matches += ways[i] != 0;
    }
}

bool suppressions_apply(struct suppressions *suppressions, struct finding_list *findings)
{
    uint8_t *ways = malloc(findings->all.count + 1);

    if (!ways)
        return false;
    vec_for_each (entry, &suppressions->entries)
        apply_entry(entry, findings, ways);
    free(ways);
    return true;
}
