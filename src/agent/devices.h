/* The GPUs, and whether splices can be trusted on them. Callers hold agent.lock. */
#pragma once

#include <stdbool.h>

#include "driver/driver.h"

enum { MAX_DEVICES = 64 };

/* Whether a rewritten library gives this GPU our code, bound or not. */
bool device_runs_splices(cu_device device);

/* Why nothing is probed on this GPU, or NULL. The text lasts. */
const char *device_obstacle(cu_device device);

/* The same, after running the canary in the current context if nobody has on this GPU.
 * agent.lock is released meanwhile. */
const char *device_test(cu_device device);

bool device_has_passed(cu_device device);

enum device_mix {
    DEVICES_NONE, /* no GPU can be probed */
    DEVICES_SOME, /* the others need their own code */
    DEVICES_ALL,
};

enum device_mix devices_mix(void);

/* Retains the primary context of a GPU that can be probed, if the application has opened one. */
bool devices_borrow_context(cu_device *device, cu_context *context);
