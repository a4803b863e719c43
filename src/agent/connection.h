/* The driver that the application loaded, and the functions that our hooks stand in front of. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "driver/driver.h"

enum {
    MAX_AGENT_HOOKS = 192,
    MAX_LAYER_HOOKS = 448,
    MAX_HOOKS = MAX_AGENT_HOOKS + MAX_LAYER_HOOKS
};

/* A hook has two entries, since a program reaches a different function without us. */
struct hook {
    const char *name;
    void *exported; /* found by the dynamic linker; leads to the next definition of the name */
    void *direct;   /* handed out for the driver's own function, and leads to it */
};

extern const struct hook hooks[];
extern const size_t hook_count;

struct connection {
    struct driver driver;
    bool usable;
    struct error problem;                         /* if not */
    void *in_driver[MAX_HOOKS], *next[MAX_HOOKS]; /* by index in all_hooks_at */
};

extern const struct connection *_Atomic connection_made;

/* NULL if the application has not loaded the driver. May clear dlerror. */
const struct connection *connection_get(void);

/* Where an exported hook leads before there is a connection; NULL if there is no driver. */
void *connection_find_next(size_t hook);

/* The hook for one of the driver's functions; any other address as it is. */
void *connection_intercept(void *function);
