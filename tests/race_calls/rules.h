/* X(scenario, its flawed run's finding, what its sound run leaves unchecked or NULL). A finding
 * is between lines that produce or consume, or that are marked RACE. */
#pragma once

enum finding { RACE, UNGUARANTEED };

#define RULES(X)                                          \
    X(stream_order, RACE, NULL)                           \
    X(legacy_follows_blocking, RACE, NULL)                \
    X(blocking_follows_legacy, RACE, NULL)                \
    X(legacy_wait_joins_blocking, RACE, NULL)             \
    X(per_thread_entries, RACE, NULL)                     \
    X(per_thread_follows_legacy, RACE, NULL)              \
    X(per_thread_of_each_thread, RACE, NULL)              \
    X(stream_synchronise, RACE, NULL)                     \
    X(legacy_synchronise, RACE, NULL)                     \
    X(stream_query, RACE, NULL)                           \
    X(synchronise_misses_later_work, RACE, NULL)          \
    X(reused_stream, RACE, NULL)                          \
    X(unseen_stream, RACE, NULL)                          \
    X(event_wait, RACE, NULL)                             \
    X(event_overwritten, RACE, NULL)                      \
    X(event_query, RACE, NULL)                            \
    X(event_synchronise, RACE, NULL)                      \
    X(elapsed_time, RACE, NULL)                           \
    X(reused_event, RACE, NULL)                           \
    X(shared_events, RACE, "shared with another process") \
    X(captured_work, RACE, NULL)                          \
    X(refused_calls, RACE, NULL)                          \
    X(context_synchronise, RACE, NULL)                    \
    X(legacy_of_each_context, RACE, NULL)                 \
    X(per_thread_of_each_context, RACE, NULL)             \
    X(context_record, RACE, NULL)                         \
    X(context_wait, RACE, NULL)                           \
    X(context_end, RACE, NULL)                            \
    X(context_fault, RACE, NULL)                          \
    X(green_synchronise, RACE, NULL)                      \
    X(green_record, RACE, NULL)                           \
    X(green_wait, RACE, NULL)                             \
    X(peer_copy_separates, RACE, NULL)                    \
    X(unified_peer_copy_separates, RACE, NULL)            \
    X(host_function, RACE, NULL)                          \
    X(callback, RACE, NULL)                               \
    X(host_function_wakes, RACE, NULL)                    \
    X(value_count, RACE, NULL)                            \
    X(value_batch, RACE, NULL)                            \
    X(value_awaited_first, RACE, "behind a wait")         \
    X(value_comes_again, RACE, "behind a wait")           \
    X(value_from_elsewhere, RACE, "no stream signalled")  \
    X(value_for_the_host, RACE, "polls")                  \
    X(semaphore, RACE, NULL)                              \
    X(download_completes, RACE, NULL)                     \
    X(pinned_upload_completes, RACE, NULL)                \
    X(pageable_upload_is_staged, RACE, NULL)              \
    X(pageable_upload_waits, RACE, NULL)                  \
    X(async_pageable_may_complete, UNGUARANTEED, NULL)    \
    X(pinned_memset_completes, RACE, NULL)                \
    X(blocking_copy_misses_later_work, RACE, NULL)        \
    X(source_read_in_call, RACE, NULL)                    \
    X(source_read_out_of_order, RACE, NULL)               \
    X(array_upload, RACE, "CUDA arrays")                  \
    X(array_download, RACE, "CUDA arrays")
