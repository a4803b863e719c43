/* A process's view of a trace's shared memory. Nothing here waits for another process. */
#pragma once

#include "abi/shared.h"
#include "driver/driver.h"
#include "trace/layout.h"
#include "trace/locator.h"
#include "trace/trace.h"

struct trace_client {
    struct locator locator;
    struct shared_memory *shared;
    struct shared_layout layout;
    struct trace_plan plan; /* a private copy */
    uint8_t *host;          /* map memory's host range; NULL if it is empty */
    uint8_t *queues;        /* the event queues; NULL if there is no ring */
    struct error unshared;  /* why some Linux array is not in the host range, or "" */
    uint8_t *store;
    uint8_t *_Atomic *slot_memory; /* by slot; mapped at first use */
    struct arena arena;
    int fd;           /* or -1 */
    bool shares_pids; /* with warpbee: it is in the same PID namespace */
    bool counted;     /* among the processes */
};

/* Fails with -ENOENT if warpbee is gone. Keeps no file descriptor open. */
int trace_client_open(struct trace_client *client, const char *locator, struct error *error);
void trace_client_close(struct trace_client *client);

/* The same, but it keeps the file open, and so works on when warpbee is gone. */
int trace_client_open_lasting(struct trace_client *client, const char *locator,
                              struct error *error);

/* Another mapping of part of the file. Release it with munmap. */
int trace_client_map(const struct trace_client *client, uint64_t offset, uint64_t size,
                     uint8_t **out, struct error *error);

/* A slot's images and mailboxes. */
int trace_client_map_slot(const struct trace_client *client, uint32_t slot, uint8_t **out,
                          struct error *error);

void trace_client_note(const struct trace_client *client, const char *text);

/* A note that also makes the result incomplete. */
void trace_client_report_loss(const struct trace_client *client, const char *text);

/* Lists a kernel that is about to run, and returns its id: 0 if it is not probed or the list is
 * full. */
uint32_t trace_client_add_kernel(struct trace_client *client, const struct spliced_kernel *kernel);

/* The canary's verdict on a GPU: failure is "" for a pass. Finding one is false if there is none.
 */
void trace_client_add_verdict(struct trace_client *client, const uint8_t *uuid,
                              const char *failure);
bool trace_client_find_verdict(struct trace_client *client, const uint8_t *uuid,
                               struct error *failure);
