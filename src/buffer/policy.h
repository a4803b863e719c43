/* WARPBEE_GDR_ENABLED and WARPBEE_GDR_FALLBACK, which are read at each use. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum fallback {
    FALLBACK_AUTO, /* where the device path is not available */
    FALLBACK_HOST, /* also where that GPU is missing, full or failing */
    FALLBACK_FAIL,
};

struct policy {
    bool is_enabled;
    enum fallback fallback;
};

/* -EINVAL for a value that it does not know. */
int policy_read(struct policy *policy, struct error *error);

/* How many GPUs may be used. -ENODEV and the cause if none, or -EINVAL. */
int policy_count_devices(struct error *error);
