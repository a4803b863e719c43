/* Requests to the agent that has a context. Each slot has a few mailboxes; a client takes one for
 * one request. */
#pragma once

#include "maps/request.h"
#include "memory/path.h"
#include "trace/store.h"

/* For timeouts that must outlast a snapshot. */
enum { SLOWEST_BYTES_PER_MS = 50000 };

enum mail_operation {
    MAIL_LOOKUP = REQUEST_LOOKUP,
    MAIL_UPDATE = REQUEST_UPDATE,
    MAIL_DELETE = REQUEST_DELETE,
    MAIL_PUBLISH, /* a new snapshot of the map */
    MAIL_OPERATIONS,
};

struct mail_request {
    uint32_t operation, map, count;
    uint32_t start, end; /* the bytes that an update writes; part of a value only for one key */
    uint32_t gdrcopy;
    uint64_t gdrcopy_key_bytes;
    uint64_t context_number;
};

/* A mailbox begins with this. The results, keys and values follow. */
struct mail_head {
    struct mail_request request;
    int32_t status; /* -ESRCH: the context is past asking, and its snapshot is its last word */
    uint32_t path;
    struct error error;
};

struct letter {
    struct mail_request request; /* a private copy */
    struct mail_head *head;
    int32_t *results;
    uint8_t *keys, *values;
    _Atomic uint64_t *state;
    uint32_t sender;
    bool taken; /* the agent has begun on it, so it takes effect even if the answer is late */
};

/* What a mailbox needs for this map, and how many keys then fit in a request. */
uint64_t mailbox_bytes(const struct map *map);
uint32_t mailbox_capacity(const struct map *map);

/* Sends a request with its keys and an update's values, and waits for the answer, which is in the
 * letter until mail_close. -ESRCH as in mail_head; -ETIMEDOUT if the process does not answer. */
int mail_ask(const struct trace_client *client, const struct used_slot *slot,
             const struct mail_request *request, const void *keys, const void *values,
             struct letter *out, struct error *error);
void mail_close(struct letter *letter);

/* The agent's side. A letter that is taken has a well-formed request, and must be answered. */
bool mail_waits(const struct shared_slot *slot);
bool mail_take(const struct trace_client *client, const struct used_slot *slot, unsigned mailbox,
               struct letter *out);
void mail_answer(struct letter *letter, int status, enum read_path path, const struct error *error);

/* Frees the mailboxes that the slot's last owner was serving. */
void mail_reset(struct shared_slot *slot);

/* Safe in a signal handler. */
struct shared_doorbell *doorbell_of(const struct trace_client *client, uint32_t pid);
void doorbell_ring(struct shared_doorbell *doorbell);

/* Returns when its count of rings is no longer this, or at the time. */
void doorbell_sleep(struct shared_doorbell *doorbell, uint32_t rings, uint64_t until_ns);
