/* An engine with a few threads, streams and events on two GPUs, for tests to make calls on. */
#pragma once

#include "support/test.h"

#include "race/engine.h"
#include "race/graph.h"

enum { MAIN, WORKER, HELPER, THREADS };
enum { LEGACY, BLOCKING, BLOCKING_TOO, FREE, FREE_TOO, PEER_LEGACY, PEER_BLOCKING, STREAMS };
enum { DEVICES = 2, EVENTS = 3, LOCKS = 2, ROOMY = 1 << 26 };

struct world {
    struct race_engine *engine;
    struct race_order *order;
    struct race_timeline threads[THREADS];
    struct race_context contexts[DEVICES];
    struct race_stream streams[STREAMS];
    struct race_event events[EVENTS];
    struct race_clock locks[LOCKS];
};

#define READS(place) ((struct race_access){.site = (place)})
#define WRITES(place) ((struct race_access){.site = (place), .writes = true})

void world_open(struct world *world, size_t history_budget);
void world_close(struct world *world);

int device_of(int stream);
enum race_stream_kind kind_of(int stream);

void allocate(struct world *world, uint64_t start, uint64_t size);
void deallocate(struct world *world, uint64_t start);

struct race_step *on_host(struct world *world, int thread);
struct race_step *call(struct world *world, int thread, int stream,
                       struct race_completion completion);
struct race_step *launch(struct world *world, int stream);
void record(struct world *world, int thread, int stream, int event);
void wait_for(struct world *world, int thread, int stream, int event);
void follow(struct world *world, int thread, const struct race_clock *clock);
void synchronise(struct world *world, int thread, int stream);
void unlock(struct world *world, int thread, int lock);

/* Reports one range and leaves the step open. */
void report(struct world *world, struct race_step *step, struct race_access access, uint64_t start,
            uint64_t size);
/* The same, and closes the step. */
void touch(struct world *world, struct race_step *step, struct race_access access, uint64_t start,
           uint64_t size);

const struct race_finding *finding_of(const struct world *world, uint64_t site, uint64_t other);
/* RACE_GUARANTEED where the sites have no finding. */
enum race_strength verdict(const struct world *world, uint64_t site, uint64_t other);

/* `origins` and `steps` have an item for each node. A step is what race_step_open returned. */
void launch_nodes(struct race_order *order, struct race_graph *graph, struct race_stream *stream,
                  const struct race_timeline *thread, const struct race_origin *origins,
                  struct race_step **steps);
