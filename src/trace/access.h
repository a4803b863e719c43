/* The maps of a running trace, for any process of its user. docs/tracing.md says what a value is
 * when several contexts have the map.
 *
 * A map is named by its index. A key has key_size bytes and a value map_entry_bytes. Errors are
 * Linux's for the same request, or:
 *   -ETIMEDOUT  a traced process does not answer; what it last published is in the snapshots
 *   -EBUSY      another process is in the middle of a write, and has been for seconds
 * error may be NULL. Threads may share a handle, and take turns. */
#pragma once

#include <sys/types.h>

#include "maps/table.h"
#include "memory/path.h"
#include "trace/client.h"

/* Linux's flags for an update. */
enum { ACCESS_ANY, ACCESS_NOEXIST, ACCESS_EXIST };

struct running_trace {
    pid_t pid; /* of warpbee, or of the loader */
    char locator[LOCATOR_BYTES];
};

/* The caller's user's traces, by pid. The list lives in the arena. */
int trace_list_running(struct arena *arena, struct running_trace **out, size_t *count,
                       struct error *error);

struct trace_access;

/* locator is from trace_locator or trace_list_running. The handle outlives the trace's owner. */
int trace_access_open(const char *locator, struct trace_access **out, struct error *error);

/* pid is the trace's owner or a traced process; 0 stands for the only running trace. */
int trace_access_open_pid(pid_t pid, struct trace_access **out, struct error *error);
void trace_access_close(struct trace_access *access);

/* The plan with its maps and description, the host range and the event queues. */
const struct trace_client *trace_access_client(const struct trace_access *access);

/* For the reads that agents make for this handle. The default is from this process's environment.
 */
void trace_access_set_gdrcopy(struct trace_access *access, struct gdrcopy_policy policy);

/* What served the last call that succeeded. PATH_HOST_MEMORY also if no context has the map. */
enum read_path trace_access_last_path(const struct trace_access *access);

/* These read the GPU's memory as it is now. */
int trace_access_lookup(struct trace_access *access, uint32_t map, const void *key, void *value,
                        struct error *error);
int trace_access_update(struct trace_access *access, uint32_t map, const void *key,
                        const void *value, uint64_t flags, struct error *error);
int trace_access_delete(struct trace_access *access, uint32_t map, const void *key,
                        struct error *error);

/* Writes size bytes at an offset in an array's value, and leaves the rest to the probes. */
int trace_access_update_part(struct trace_access *access, uint32_t map, uint32_t key, size_t offset,
                             const void *bytes, size_t size, struct error *error);

/* key is NULL for the first; -ENOENT after the last. A walk sees the keys that a hash map had when
 * it began, less those deleted through this handle. */
int trace_access_next_key(struct trace_access *access, uint32_t map, const void *key, void *next,
                          struct error *error);

/* Looks up count given keys. found[i] says whether key i is there; if not, its value is zeroed. */
int trace_access_lookup_keys(struct trace_access *access, uint32_t map, const void *keys,
                             void *values, bool *found, uint32_t count, struct error *error);

/* Linux's batches: *count is how many to do, and then how many were done, also after an error. */
int trace_access_update_batch(struct trace_access *access, uint32_t map, const void *keys,
                              const void *values, uint32_t *count, uint64_t flags,
                              struct error *error);
int trace_access_delete_batch(struct trace_access *access, uint32_t map, const void *keys,
                              uint32_t *count, struct error *error);

/* Fills keys and values with the entries from *position on, which starts at 0 and is advanced.
 * -ENOENT, with *count set, when it has reached the end. */
int trace_access_lookup_batch(struct trace_access *access, uint32_t map, uint32_t *position,
                              void *keys, void *values, uint32_t *count, struct error *error);

/* The whole map and its losses, in the arena; the table must not outlive the handle. If fresh, the
 * agents copy it first. Otherwise it is as they last published it, and no process is waited for. */
int trace_access_snapshot(struct trace_access *access, uint32_t map, bool fresh,
                          struct arena *arena, struct map_table *out, struct error *error);

/* As trace_collect, but without the tables, and not complete. */
int trace_access_describe(struct trace_access *access, struct arena *arena,
                          struct trace_result *out, struct error *error);
