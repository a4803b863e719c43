#include "report/race/finding.h"

static const struct {
    const char *name, *noun;
} actions[ACTIONS] = {
    [ACTION_UNKNOWN] = {"unknown", "call"},
    [ACTION_HOST] = {"host", "host"},
    [ACTION_HOST_FUNCTION] = {"host_function", "host function"},
    [ACTION_KERNEL] = {"kernel", "kernel"},
    [ACTION_COPY] = {"copy", "copy"},
    [ACTION_MEMSET] = {"memset", "memset"},
    [ACTION_ALLOCATE] = {"allocate", "allocation"},
    [ACTION_FREE] = {"free", "free"},
};

const char *action_name(enum action action)
{
    return actions[action].name;
}

const char *action_noun(enum action action)
{
    return actions[action].noun;
}

const char *severity_name(bool is_race)
{
    return is_race ? "race" : "unguaranteed";
}

const char *memory_kind_name(enum race_memory_kind kind)
{
    static const char *const names[] = {
        [RACE_DEVICE] = "device",         [RACE_DEVICE_VARIABLE] = "device_variable",
        [RACE_MANAGED] = "managed",       [RACE_PINNED] = "pinned",
        [RACE_REGISTERED] = "registered", [RACE_PAGEABLE] = "pageable",
    };

    return names[kind];
}

const char *scope_name(enum race_scope scope)
{
    static const char *const names[] = {
        [RACE_BLOCK_SCOPE] = "block",
        [RACE_DEVICE_SCOPE] = "device",
        [RACE_SYSTEM_SCOPE] = "system",
    };

    return names[scope];
}

bool access_goes_by_launch(const struct found_access *access)
{
    return access->in_kernel && code_place_headline(&access->enqueued)->is_script &&
           !code_place_has_own_line(&access->place);
}

static bool has_script(const struct found_access *access)
{
    return access->place.has_script || access->enqueued.has_script;
}

bool access_is_anonymous(const struct found_pair *finding, int index)
{
    const struct found_access *access = &finding->accesses[index];

    return has_script(&finding->accesses[!index]) && !has_script(access) &&
           !code_place_has_own_line(&access->place) && !code_place_has_own_line(&access->enqueued);
}
