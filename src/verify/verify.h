/* The verifier. */
#pragma once

#include "abi/map.h"
#include "abi/probe.h"
#include "base/arena.h"
#include "verify/verified.h"

struct verify_options {
    bool destructive;    /* allow HELPER_END_THREAD */
    bool hazards;        /* also judge it as a warp runs it; off only for testing back ends */
    bool strict;         /* warnings are errors */
    bool no_repair;      /* no add is combined or sent to a copy */
    uint64_t budget;     /* the most instructions that a thread may run; 0 for no limit */
    uint32_t max_visits; /* to give up before VERIFY_MAX_VISITS; 0 for that */
    /* By map, the bytes of a value that an update may leave unwritten. It or its items may be NULL.
     */
    const bool *const *paddings;
};

enum finding_severity { FINDING_ERROR, FINDING_WARNING, FINDING_REPAIRED };

struct finding {
    enum finding_severity severity;
    const char *tag; /* "memory", "loop", "helper", ... */
    const char *text;
    uint32_t pc;

    /* Each of these texts may be NULL. */
    const char *advice; /* what to write instead */
    const char *origin; /* where the variation, or the value waited for, came from */
    uint32_t origin_pc;
    const char *cost_text; /* what cost_us pays for */
    double cost_us;        /* estimated GPU time for a million threads, if there is a cost_text */
};

struct verdict {
    bool accepted;
    struct finding *findings;
    uint32_t finding_count;
    struct verified_program program; /* if accepted */
    uint64_t max_instructions;       /* that one thread runs; 0 unless the program is safe */
    struct map_uses *map_uses;       /* for verify_plan_maps */
};

/* Judges one probe. The verdict lives in the arena. A rejection is a verdict, not a failure. */
int verify_probe(struct arena *arena, const struct probe *probe, const struct map_set *maps,
                 const struct verify_options *options, struct verdict *out, struct error *error);

/* Given all the probes that share these maps, adds findings about those that are in host
 * memory. Call it once, before verify_plan_maps. */
int verify_sharing(struct arena *arena, struct verdict *verdicts, size_t count,
                   const struct map_set *maps, const struct verify_options *options,
                   struct error *error);

/* Given all the accepted probes that share these maps, decides which adds go to a copy per SM
 * and how each cell combines, and adds warpbee's own maps: there must be room for MAX_MAPS.
 * Call it once, before map_set_lay_out. */
int verify_plan_maps(struct arena *arena, struct verdict *verdicts, size_t count,
                     struct map_set *maps, struct error *error);
