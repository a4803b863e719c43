/* What access*.c share. */
#pragma once

#include <pthread.h>

#include "abi/hash.h"
#include "trace/access.h"
#include "trace/slot.h"

/* A walk through one map's keys, or its batches. */
struct walk {
    struct arena arena;
    struct map_table table; /* keys that are deleted through the handle leave its entries */
    bool begun;
    int64_t last; /* the entry that next_key gave last */
    uint8_t last_key[HASH_MAX_KEY_BYTES];
};

struct trace_access {
    struct trace_client client;
    pthread_mutex_t lock; /* for the rest */
    struct gdrcopy_policy gdrcopy;
    enum read_path path; /* of this call */
    _Atomic enum read_path last_path;
    bool holds_store;
    struct used_slots slots;
    struct walk key_walks[MAX_MAPS], batch_walks[MAX_MAPS];
};

/* Around each call. Beginning checks that the map has keys, and takes the lock unless it fails. */
int access_begin(struct trace_access *access, uint32_t map, struct error *error);
int access_begin_any(struct trace_access *access, uint32_t map,
                     struct error *error); /* or a ring */
int access_end(struct trace_access *access, int status);

static inline const struct map *access_map(const struct trace_access *access, uint32_t map)
{
    return &access->client.plan.maps->maps[map];
}

/* Keeps the dearest path of the call. */
void access_note_path(struct trace_access *access, uint32_t path);

struct mail_request access_request(const struct trace_access *access, enum mail_operation operation,
                                   uint32_t map, uint32_t count);

struct key_read {
    uint32_t map, count;
    const uint8_t *keys;
    uint8_t *values;
    bool *found;
};

int access_read_keys(struct trace_access *access, const struct key_read *all, struct error *error);

/* The keys' values in the store and the contexts: for a map in host memory, its copies alone. The
 * keys must fit in a mailbox, here and below. */
int access_read_device_part(struct trace_access *access, const struct key_read *read,
                            struct error *error);

struct key_write {
    struct mail_request request;
    const uint8_t *keys, *values; /* no values for a delete */
    uint32_t done;                /* may fall short without an error */
};

int access_write_device(struct trace_access *access, struct key_write *write, uint64_t flags,
                        struct error *error);

/* Has every live context publish the map. */
int access_refresh(struct trace_access *access, uint32_t map, struct error *error);

void access_forget_key(struct trace_access *access, uint32_t map, const void *key);

/* Linux's error for a key, with its text. */
int access_refuse(const struct map *map, int status, struct error *error);
