/* An agent's side of a trace. Nothing here waits for another process. */
#pragma once

#include "abi/shared.h"
#include "driver/driver.h"
#include "trace/locator.h"
#include "trace/trace.h"

struct trace_client {
    struct locator locator;
    struct shared_memory *shared;
    struct shared_layout layout;
    struct trace_plan plan; /* a private copy */
    uint8_t *host;          /* map memory's host range; NULL if it is empty */
    uint8_t *queues;        /* the event queues; NULL if there is no ring */
    struct arena arena;
    uint32_t pid; /* for claims */
    bool counted; /* among the processes */
};

/* Fails with -ENOENT if warpbee is gone. Keeps no file descriptor open. */
int trace_client_open(struct trace_client *client, const char *locator, struct error *error);
void trace_client_close(struct trace_client *client);

void trace_client_note(struct trace_client *client, const char *text);

/* Lists a kernel that is about to run, and returns its id: 0 if it is not probed or the list is
 * full. */
uint32_t trace_client_add_kernel(struct trace_client *client, const struct spliced_kernel *kernel);

/* The canary's verdict on a GPU: failure is "" for a pass. Finding one is false if there is none.
 */
void trace_client_add_verdict(struct trace_client *client, const uint8_t *uuid,
                              const char *failure);
bool trace_client_find_verdict(struct trace_client *client, const uint8_t *uuid,
                               struct error *failure);

/* Where one context publishes its maps. Calls on one slot must not overlap. */
struct trace_slot {
    struct trace_client *client;
    struct shared_slot *shared;
    uint8_t *buffers;
    uint8_t *inherited; /* what earlier contexts left in the slot, or NULL */
};

/* The slot starts live. Claims by one client must not overlap. */
int trace_slot_claim(struct trace_client *client, struct trace_slot *out, struct error *error);

/* values holds the maps' primary_bytes. */
void trace_slot_publish(struct trace_slot *slot, const uint8_t *values);

/* Says whether the last snapshot holds all that the context counted. */
void trace_slot_settle(struct trace_slot *slot, bool settled);

/* Leaves the slot, with its snapshot, to a later context. */
void trace_slot_release(struct trace_slot *slot);
