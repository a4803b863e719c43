/* libwarpbee: maps and events from the host. Link with -lwarpbee; docs/host-access.md is the
 * manual.
 *
 * A function that returns int gives a negative errno on failure, and wbee_last_error says why.
 * A structure that begins with `size` may grow: zero it, and set size to its sizeof.
 *
 * Any threads may share a trace, a map or a snapshot, but not while it is closed or freed. One
 * thread at a time may use a reader of events. No handle survives fork.
 *
 * Nothing but wbee_trim waits for a stream of the application's or disturbs a stream capture. */
#ifndef WARPBEE_WARPBEE_H
#define WARPBEE_WARPBEE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WBEE_API __attribute__((visibility("default")))

struct wbee_trace;
struct wbee_map;
struct wbee_snapshot;
struct wbee_events;

/* One line about this thread's last failure. */
WBEE_API const char *wbee_last_error(void);

/* Running traces. */

/* Returns how many traces the user runs, and stores up to capacity of their owners. */
WBEE_API int wbee_trace_list(pid_t *owners, size_t capacity);

/* pid is that of warpbee or of a process that it traces; 0 stands for the only running trace. */
WBEE_API int wbee_trace_open(pid_t pid, struct wbee_trace **out);

/* Ends its maps too. Close its readers of events first. */
WBEE_API void wbee_trace_close(struct wbee_trace *trace);

/* False once warpbee or the loader has ended the trace. Its maps keep their last values, and its
 * rings what is unread. */
WBEE_API bool wbee_trace_is_running(struct wbee_trace *trace);

/* The maps by index, from 0 until NULL, and by name: -EINVAL for one that several maps have. */
WBEE_API struct wbee_map *wbee_trace_map(struct wbee_trace *trace, size_t index);
WBEE_API int wbee_trace_find_map(struct wbee_trace *trace, const char *name, struct wbee_map **out);

/* How well bpf_ktime_get_ns on a GPU has followed CLOCK_MONOTONIC. */
struct wbee_clock {
    size_t size;
    uint64_t error_ns;      /* the largest bound so far */
    uint64_t resolution_ns; /* the timer's step; 0 if unknown */
    int64_t drift_ppb;      /* how much faster the GPU's timer runs */
};

/* -ENODATA if no probe has needed the time on the GPU with this ordinal. */
WBEE_API int wbee_trace_get_clock(struct wbee_trace *trace, unsigned gpu, struct wbee_clock *clock);

/* What a wbee_site_id names. The texts last as long as the trace. */
struct wbee_site {
    size_t size;
    const char *function, *demangled; /* the kernel or device function */
    const char *opcode;               /* NULL, like the rest, if the table of sites was full */
    const char *site_class, *space, *access; /* as in JSON, with "" for none */
    const char *file, *outer_file;           /* NULL if unknown, or not inlined */
    uint32_t line, outer_line;
    uint32_t offset;      /* in bytes; in PTX, the line */
    uint32_t access_size; /* for each lane; 0 if it has none, or that varies */
    bool through_ptx;
};

/* Ids count from 1 without gaps. -ENOENT for one that no site has yet. */
WBEE_API int wbee_trace_get_site(struct wbee_trace *trace, uint32_t id, struct wbee_site *site);

/* Maps of the caller's own. */

enum wbee_map_type {
    WBEE_MAP_THREAD_ARRAY = 1502,
    WBEE_MAP_ARRAY = 1503,
};

struct wbee_map_options {
    size_t size;
    const char *name; /* may be NULL */
    uint32_t type;    /* enum wbee_map_type */
    uint32_t value_size, max_entries;
    uint32_t thread_count; /* of an array per thread; 0 means 1,024 */
};

/* Makes a map of zeroes in the current CUDA context. Its keys are uint32_t. */
WBEE_API int wbee_map_create(const struct wbee_map_options *options, struct wbee_map **out);

/* No kernel may still use the map. Freeing its memory would wait for all the context's kernels, so
 * that is kept for a later map. Does nothing to a trace's map. */
WBEE_API void wbee_map_destroy(struct wbee_map *map);

/* Frees the memory of destroyed maps, and of buffers given to wbee_buffer_destroy_later. Like
 * cuMemFree, it waits for their contexts' kernels. */
WBEE_API void wbee_trim(void);

/* Any map. */

struct wbee_map_info {
    size_t size;
    const char *name; /* lives as long as the map */
    uint32_t type;    /* the number in the probe's definition */
    uint32_t key_size, value_size, max_entries;
    uint32_t thread_count;
    uint64_t entry_size;     /* what one key's value takes: for an array per thread, all threads' */
    uint64_t device_address; /* of the values of a map of the caller's own; else 0 */
};

WBEE_API int wbee_map_get_info(const struct wbee_map *map, struct wbee_map_info *info);

/* Flags of an update: Linux's BPF_ANY, BPF_NOEXIST and BPF_EXIST. */
enum { WBEE_ANY, WBEE_NOEXIST, WBEE_EXIST };

/* As Linux's calls of these names, on the GPU's memory as it is now. A value has entry_size bytes.
 * For next_key, key is NULL at first; -ENOENT follows the last. */
WBEE_API int wbee_map_lookup(struct wbee_map *map, const void *key, void *value);
WBEE_API int wbee_map_update(struct wbee_map *map, const void *key, const void *value,
                             uint64_t flags);
WBEE_API int wbee_map_delete(struct wbee_map *map, const void *key);
WBEE_API int wbee_map_next_key(struct wbee_map *map, const void *key, void *next_key);

/* Looks up count given keys. found[i] says whether key i is there; if not, its value is zeroed. */
WBEE_API int wbee_map_lookup_keys(struct wbee_map *map, const void *keys, void *values, bool *found,
                                  uint32_t count);

/* *count is how many to do, and then how many were done, also after an error. lookup_batch goes on
 * from *position, which starts at 0, and gives -ENOENT along with the last entries. */
WBEE_API int wbee_map_lookup_batch(struct wbee_map *map, uint32_t *position, void *keys,
                                   void *values, uint32_t *count);
WBEE_API int wbee_map_update_batch(struct wbee_map *map, const void *keys, const void *values,
                                   uint32_t *count, uint64_t flags);
WBEE_API int wbee_map_delete_batch(struct wbee_map *map, const void *keys, uint32_t *count);

struct wbee_losses {
    size_t size;
    uint64_t full;      /* entries or events that found no room */
    uint64_t no_thread; /* uses by threads past the map's thread_count */
};

WBEE_API int wbee_map_get_losses(struct wbee_map *map, struct wbee_losses *losses);

/* How reads are served. For a trace, the setting and the path are shared by all its maps. */

enum wbee_path {
    WBEE_PATH_NONE,
    WBEE_PATH_HOST_MEMORY,
    WBEE_PATH_SNAPSHOT,
    WBEE_PATH_DRIVER_COPY,
    WBEE_PATH_GDRCOPY,
};

enum { WBEE_GDRCOPY_DEFAULT_KEY_BYTES = 4096 };

/* Whether a lookup of one key may go through GDRCopy, and up to what size; 0 is any size. */
WBEE_API void wbee_map_set_gdrcopy(struct wbee_map *map, bool enabled, uint64_t max_key_bytes);

/* Why GDRCopy failed for a map of the caller's own, or "". Good until the next call on the map. */
WBEE_API const char *wbee_map_gdrcopy_error(struct wbee_map *map);

/* What served the last read, by any thread. */
WBEE_API enum wbee_path wbee_map_last_path(struct wbee_map *map);
WBEE_API const char *wbee_path_name(enum wbee_path path);

/* Snapshots: a whole map in private memory. Values are good until the snapshot is freed. */

enum wbee_freshness {
    WBEE_FRESH,
    WBEE_PUBLISHED, /* as the traced processes last copied it, so nobody is waited for */
};

WBEE_API int wbee_snapshot_take(struct wbee_map *map, enum wbee_freshness freshness,
                                struct wbee_snapshot **out);
WBEE_API void wbee_snapshot_free(struct wbee_snapshot *snapshot);

/* NULL if the key is not there. */
WBEE_API const void *wbee_snapshot_lookup(const struct wbee_snapshot *snapshot, const void *key);
WBEE_API size_t wbee_snapshot_count(const struct wbee_snapshot *snapshot);

/* Returns an entry's value and stores its key, unless key is NULL. NULL from the count on. */
WBEE_API const void *wbee_snapshot_entry(const struct wbee_snapshot *snapshot, size_t index,
                                         void *key);

/* Events. The ring named "bpf_printk" gives the probes' text, a line at a time. */

/* data is aligned to 8 and good during the call. False keeps the event and ends the poll. */
typedef bool wbee_event_callback(void *context, const void *data, size_t size);

/* A ring has one reader at a time: -EBUSY while another lives. */
WBEE_API int wbee_events_open(struct wbee_map *ring, struct wbee_events **out);
WBEE_API void wbee_events_close(struct wbee_events *events);

/* Returns how many events the callback took. With none queued, waits up to timeout_ms for some. */
WBEE_API int64_t wbee_events_poll(struct wbee_events *events, wbee_event_callback *callback,
                                  void *context, unsigned timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
