/* Tests that hold wherever buffers lie and however requests are submitted. */
#pragma once

#include "file_ring/ring_rig.h"

struct setting {
    int placement;
    enum wbee_file_engine engine;
    int (*submit)(struct wbee_file_ring *ring);
};

/* Set before they run. */
extern struct setting setting;

#define SCENARIO(name) void name(__attribute__((unused)) void **state)

static inline struct wbee_file_ring *small_ring(void)
{
    return RING(.threads = 3, .chunk_bytes = 16 * KIB, .engine = setting.engine);
}

static inline void run(struct wbee_file_ring *ring, struct wbee_file_completion *sorted,
                       size_t count)
{
    assert_int_equal(setting.submit(ring), count);
    collect(ring, sorted, count);
}

void random_ranges_match_a_model(void **state);
void each_bad_request_has_its_own_error(void **state);
void a_short_file_delivers_what_it_has(void **state);
void a_file_limit_stops_one_write(void **state);
void another_process_sees_the_bytes(void **state);
void a_dead_exporter_fails_only_its_requests(void **state);
void handles_may_end_in_flight(void **state);
void threads_share_a_ring(void **state);

#define SCENARIOS(CASE)                                                                      \
    CASE(random_ranges_match_a_model), CASE(each_bad_request_has_its_own_error),             \
        CASE(a_short_file_delivers_what_it_has), CASE(a_file_limit_stops_one_write),         \
        CASE(another_process_sees_the_bytes), CASE(a_dead_exporter_fails_only_its_requests), \
        CASE(handles_may_end_in_flight), CASE(threads_share_a_ring)
