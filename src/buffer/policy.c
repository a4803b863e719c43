#include "buffer/policy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "buffer/gpu.h"

/* The index of the variable's value among the words; the first if it is unset or empty. */
static int choose(const char *variable, const char *const *words, const char *choices,
                  struct error *error)
{
    const char *value = getenv(variable);
    char shown[33] = "";

    if (!value || !*value)
        return 0;
    for (int i = 0; words[i]; i++)
        if (!strcmp(value, words[i]))
            return i;
    for (size_t i = 0; value[i] && i < sizeof shown - 1; i++)
        shown[i] = isascii(value[i]) && isprint(value[i]) ? value[i] : '?';
    return error_set(error, EINVAL, "%s is '%s'; it takes %s", variable, shown, choices);
}

int policy_read(struct policy *policy, struct error *error)
{
    static const char *const switches[] = {"1", "0", NULL};
    static const char *const fallbacks[] = {
        [FALLBACK_AUTO] = "auto", [FALLBACK_HOST] = "host", [FALLBACK_FAIL] = "fail", NULL};
    int is_off = choose("WARPBEE_GDR_ENABLED", switches, "0 or 1", error);

    if (is_off < 0)
        return is_off;
    int fallback = choose("WARPBEE_GDR_FALLBACK", fallbacks, "auto, host or fail", error);
    if (fallback < 0)
        return fallback;
    *policy = (struct policy){!is_off, fallback};
    return 0;
}

int policy_count_devices(struct error *error)
{
    struct policy policy;
    int status = policy_read(&policy, error);

    if (status)
        return status;
    return policy.is_enabled ? gpu_count(error)
                             : error_set(error, ENODEV, "no GPU: WARPBEE_GDR_ENABLED is 0");
}
