/* Tells the kernels of a graph which replay they are part of. They get their grid ids when it is
 * instantiated, so two graphs of ours are instantiated around it and take the ids on either side.
 * Before each replay a marker names the ids between. The application's graph is not touched. */
#pragma once

#include "agent/markers.h"

struct executable;

struct instantiation {
    struct turn turn;
    struct executable *executable; /* or NULL */
};

/* Around the call that instantiates a graph with these flags. */
struct instantiation replays_before_instantiating(uint64_t flags);
cu_result replays_after_instantiating(const struct instantiation *instantiation,
                                      const cu_graph_exec *made, cu_result result);

/* Before the call that destroys one. */
void replays_forget(cu_graph_exec handle);

/* Around a launch. The first gives NULL if there is nothing to do afterwards. */
struct executable *replays_before_launch(cu_graph_exec handle, cu_stream stream, unsigned variant);
cu_result replays_after_launch(struct executable *executable, cu_result result);

/* Both yield invoke. */
#define INSTANTIATED(made, flags, invoke)                                         \
    ({                                                                            \
        struct instantiation instantiation = replays_before_instantiating(flags); \
        replays_after_instantiating(&instantiation, made, invoke);                \
    })
#define REPLAYED(handle, stream, variant, invoke)                                       \
    ({                                                                                  \
        struct executable *executable = replays_before_launch(handle, stream, variant); \
        replays_after_launch(executable, invoke);                                       \
    })
