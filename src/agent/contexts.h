/* Each GPU context's map memory. */
#pragma once

#include "base/vec.h"
#include "maps/replica.h"
#include "trace/slot.h"

/* A context with its own modules and memory. A green context stands for its primary one. */
struct context_name {
    cu_context handle;
    unsigned long long id; /* handles are reused; this is not */
    cu_device device;
};

struct context {
    struct context_name name;
    struct error obstacle; /* why it has no map memory, or "" */
    cu_address maps;       /* of offset 0; struct map_header is at header_offset */
    cu_stream bind_stream;
    enum { CLOCK_UNOPENED, CLOCK_OPENING, CLOCK_SETTLED } clock_state;

    /* Under the snapshot lock. */
    struct trace_slot slot;
    struct replica *replica;
    uint8_t *host; /* its own mapping of the host range */
    struct context_events *events;
    struct gpu_clock *clock; /* or NULL */
    cu_event idle;
    uint64_t snapshot_due_ns[MAX_MAPS];
    struct grace {
        cu_event passed;
        uint64_t due_ns, retry_ns;
        bool wanted, running;
    } grace; /* before the nodes that the host deleted from hash maps are used again */
    bool settled, broken;
};

/* Changed under both agent.lock and the snapshot lock, so read under either. */
extern struct context_list {
    VEC(struct context *) all;
} contexts;

/* Names the current context. False if there is none that works. */
bool context_name_current(struct context_name *out);

/* The rest need agent.lock. */
struct context *context_find(cu_context handle);

/* Forgets an earlier context with this handle, if its end got past our hooks. */
void context_check(const struct context_name *name);

/* The record of the current context, made at first need. NULL when memory runs out. */
struct context *context_get(const struct context_name *name);

/* Forgets a context that has ended, with the modules that were in it. Also needs the snapshot
 * lock. */
void context_forget(cu_context handle);
