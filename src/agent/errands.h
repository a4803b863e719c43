/* A thread that binds a kernel releases agent.lock for slow driver calls. Its errand tells the
 * others what it still uses meanwhile. All of this needs agent.lock. */
#pragma once

#include <stdbool.h>

struct errand {
    const void *context, *module; /* their handles; the module's may be NULL */
    bool loading;                 /* kernels of ours */
    struct errand *next;
};

void errand_begin(struct errand *errand);
void errand_end(struct errand *errand);

/* These release the lock while they wait. They give up after seconds, since the other thread may
 * need a lock that the caller holds, such as the dynamic linker's. */
void errands_await_users(const void *handle); /* of a context, a module or a library */
void errands_await_loads(const void *context);
