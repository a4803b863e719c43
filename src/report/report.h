/* What a run gathered, as text or JSON. Write errors show in ferror. */
#pragma once

#include <stdio.h>

#include "abi/origin.h"
#include "loader/loader.h"
#include "maps/table.h"
#include "report/table_text.h"
#include "trace/site_table.h"
#include "trace/trace.h"

/* Template names run to kilobytes. Text shows this much of one, and JSON all. */
enum { REPORT_NAME_BYTES = 160 };

struct report_kernel {
    const char *name, *demangled;
    uint32_t id;      /* 0 if it has none */
    uint64_t matched; /* the probes that ask for it */
    bool probed, through_ptx;
    const char *reason;                   /* why it is not probed though it is matched; else NULL */
    const struct site_coverage *coverage; /* NULL unless it has probes at sites */
};

/* A global, an array or a hash map. Equal names from different files are prefixed with the file's.
 */
struct report_item {
    const char *name;
    const char *own_name; /* as its probe calls it */
    uint32_t map_index;
    const struct value_type *key;   /* NULL for a global */
    const struct value_type *value; /* of an array per thread, the values of all threads */
    bool is_private;
    uint32_t offset; /* of a global in its map */
    const struct map_table *table;
    /* The table's entries to show, by key: all of a hash map's, and an array's that are not zero.
     */
    const uint32_t *shown;
    size_t shown_count;
};

/* A report keeps no more of each ring, so that it does not grow with the run. */
enum { REPORT_FIRST_EVENTS = 10 };

struct report_ring {
    const char *name;
    uint32_t map_index;
    const struct value_type *record; /* or NULL */
    const struct script *printer;    /* which makes text of its records; or NULL */
    bool is_text;
    uint64_t received, dropped;
    struct bytes first[REPORT_FIRST_EVENTS];
    uint32_t first_count;
};

struct report_loss {
    const char *name;
    const struct map *map;
    struct map_losses losses;
};

/* How well a GPU's bpf_ktime_get_ns has kept to CLOCK_MONOTONIC. */
struct report_clock {
    uint32_t gpu;
    uint64_t calibrations, error_ns, resolution_ns;
    int64_t drift_ppb;
};

enum { DEVICE_NONE = -1 };

/* A rank on one GPU: see report/ranks.h. */
struct report_rank {
    const char *host; /* this and uuid may be NULL */
    struct job_rank job;
    int32_t device;
    const char *uuid;
    bool complete;
    /* By map index; a table that it does not have apart has no map. NULL if it is the only rank. */
    struct map_table *tables;
};

/* Hashes that tell a trace from all others, and its probes from different ones. */
struct report_trace {
    uint64_t id, probes;
};

enum report_series { SERIES_NONE, SERIES_PERIODIC, SERIES_FINAL };

/* A zeroed report is empty. It borrows what it is given. */
struct report {
    bool complete;
    enum report_series series; /* its place among the reports of --interval */
    uint64_t elapsed_ns;       /* since the command started, if it is in a series */
    bool is_host_only;         /* no probe runs in kernels, so the text does not count them */
    bool shows_private;        /* the values of maps whose names begin with _ */
    bool shows_ranks;          /* all values of each, in text */
    bool is_merged;
    const struct map_set *map_set; /* this and views as given to report_name_maps */
    const struct map_view *views;
    VEC(struct report_item) globals, maps;
    VEC(struct report_rank) ranks;
    VEC(struct report_trace) traces;
    VEC(struct report_ring) rings;
    VEC(struct report_ring) own_rings; /* of warpbee's own probes: read, but not reported */
    VEC(struct report_loss) losses;
    VEC(struct report_clock) clocks;
    VEC(struct report_kernel) kernels;
    VEC(const char *) ranges; /* the names of NVTX ranges, by id - 1 */
    struct launch_counts launches;
    bool has_window; /* or was paused, so the text counts the launches */
    bool is_blind;   /* no GPU probe can have run, so an empty table is no all-clear */
    struct site_table sites;
    VEC(const char *) notes;
    struct text_style style;
    bool out_of_memory; /* so something is missing */
    struct arena arena;
};

/* Lists the globals, maps and rings. views is as in a probe_set. Constants are left out. */
void report_name_maps(struct report *report, const struct map_set *maps,
                      const struct map_view *views);

/* Gives what is listed its values and losses. tables is by map index. */
void report_add_tables(struct report *report, const struct map_view *views,
                       const struct map_table *tables);

/* Adds the kernel. If it has no demangled name yet, it is given one. */
void report_add_kernel(struct report *report, struct report_kernel kernel);

/* Sets is_blind. For a report of traces, once it has their kernels and launches. */
void report_judge_blindness(struct report *report);

/* A line for the user, unless it is there already. */
void report_add_note(struct report *report, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void report_free(struct report *report);

/* Of all kinds, in all maps. */
uint64_t report_count_losses(const struct report *report);

/* The kernel that a key of this type names, or NULL. has_id says whether such keys name any. */
const struct report_kernel *report_find_kernel(const struct report *report,
                                               const struct value_type *type, const uint8_t *key,
                                               bool *has_id);

/* Each is NULL for an id that names none. */
const struct report_kernel *report_kernel_of(const struct report *report, uint32_t id);
const char *report_range_name(const struct report *report, uint32_t id);

/* Adds a finished table for each global, and then for each map. They borrow from the report. False
 * when memory runs out; the set must be freed either way. */
bool report_make_tables(const struct report *report, struct table_set *set);

/* The same for one of them, but the caller finishes the set. */
bool report_add_table(const struct report *report, const struct report_item *item,
                      struct table_set *set);

void report_print_values(FILE *out, const struct report *report);
void report_print_losses(FILE *out, const struct report *report);
/* What was lost, how many kernels and sites were probed, which were not and why, and the notes. */
void report_print_summary(FILE *out, const struct report *report);
void report_print_json(FILE *out, const struct report *report);
/* Its members "globals", "maps" and "tables", each with a comma after it. */
void report_print_values_json(FILE *out, const struct report *report);
