/* Runs the BEGIN, END and interval probes of a set's scripts. What they print goes to stderr. */
#pragma once

#include "cli/script_maps.h"
#include "report/id_names.h"

/* Zero it, and set the probes, the style, and what maps and names need. */
struct script_runner {
    const struct probe_set *probes;
    struct text_style style;
    struct script_maps maps;
    struct id_names names;
    const struct trace_result *result; /* once the trace is over; else NULL */
    uint64_t elapsed_ns;               /* at the last round */
    uint64_t dismissed;                /* the maps that END left cleared */
    uint64_t emptied;                  /* those that lost values to clear or zero */
    bool has_exited;
};

bool scripts_have_moment(const struct probe_set *probes, enum script_moment moment);

/* Returns the first failure. The other probes still run. */
int scripts_run(struct script_runner *runner, enum script_moment moment, uint64_t elapsed_ns,
                struct error *error);

/* The same for BEGIN, into the primary bytes of map memory that nothing has used yet. */
int scripts_begin_in_memory(struct script_runner *runner, uint8_t *primary, struct error *error);

/* Takes the maps that END cleared out of a report. */
void scripts_dismiss_maps(const struct script_runner *runner, struct report *report);
void script_runner_free(struct script_runner *runner);
