/* The driver's functions for streams, events, contexts and host functions: X(symbol, handler,
 * variant). */
#pragma once

#include "checker/call.h"
#include "checker/stream_api.h"

call_handler handle_stream_create, handle_stream_destroy, handle_stream_synchronize;
call_handler handle_event_create, handle_event_export, handle_event_destroy, handle_event_record;
call_handler handle_event_wait, handle_event_synchronize, handle_elapsed_time;
call_handler handle_context_synchronize, handle_context_record, handle_context_wait;
call_handler handle_green_destroy, handle_host_function, handle_values, handle_semaphores;

enum {
    EVENT_IMPORTED = CALL_OWN_VARIANT,
    EVENT_WITH_FLAGS = CALL_OWN_VARIANT,
    CONTEXT_IS_GIVEN = CALL_OWN_VARIANT,
    CONTEXT_IS_GREEN = CALL_OWN_VARIANT,
    FUNCTION_IS_CALLBACK = CALL_OWN_VARIANT,
    SEMAPHORE_SIGNALS = CALL_OWN_VARIANT,
};

/* For handle_values, a CUDA_VALUE_*. A batch has none. */
#define VALUE_VARIANT(type, variant) ((type)*CALL_OWN_VARIANT | (variant))

/* clang-format off */
#define VALUE_ROWS(X, suffix, variant)                                                          \
    X(cuStreamWaitValue32##suffix, handle_values, VALUE_VARIANT(CUDA_VALUE_WAIT_32, variant))   \
    X(cuStreamWaitValue64##suffix, handle_values, VALUE_VARIANT(CUDA_VALUE_WAIT_64, variant))   \
    X(cuStreamWriteValue32##suffix, handle_values, VALUE_VARIANT(CUDA_VALUE_WRITE_32, variant)) \
    X(cuStreamWriteValue64##suffix, handle_values, VALUE_VARIANT(CUDA_VALUE_WRITE_64, variant)) \
    X(cuStreamBatchMemOp##suffix, handle_values, variant)

#define IN_STREAM_ROWS(X, sz, variant)                                                          \
    X(cuStreamSynchronize##sz, handle_stream_synchronize, variant)                              \
    X(cuStreamQuery##sz, handle_stream_synchronize, variant)                                    \
    X(cuStreamWaitEvent##sz, handle_event_wait, variant)                                        \
    X(cuEventRecord##sz, handle_event_record, variant)                                          \
    X(cuEventRecordWithFlags##sz, handle_event_record, (variant) | EVENT_WITH_FLAGS)            \
    X(cuLaunchHostFunc##sz, handle_host_function, variant)                                      \
    X(cuStreamAddCallback##sz, handle_host_function, (variant) | FUNCTION_IS_CALLBACK)          \
    X(cuSignalExternalSemaphoresAsync##sz, handle_semaphores, (variant) | SEMAPHORE_SIGNALS)    \
    X(cuWaitExternalSemaphoresAsync##sz, handle_semaphores, variant)                            \
    VALUE_ROWS(X, sz, variant)                                                                  \
    VALUE_ROWS(X, _v2##sz, variant)

#define STREAM_ROWS(X)                                                                          \
    IN_STREAM_ROWS(X, , 0)                                                                      \
    IN_STREAM_ROWS(X, _ptsz, CALL_PER_THREAD)                                                   \
    X(cuStreamCreate, handle_stream_create, 0)                                                  \
    X(cuStreamCreateWithPriority, handle_stream_create, 0)                                      \
    X(cuGreenCtxStreamCreate, handle_stream_create, 0)                                          \
    X(cuStreamDestroy, handle_stream_destroy, 0)                                                \
    X(cuStreamDestroy_v2, handle_stream_destroy, 0)                                             \
    X(cuEventCreate, handle_event_create, 0)                                                    \
    X(cuIpcOpenEventHandle, handle_event_create, EVENT_IMPORTED)                                \
    X(cuIpcGetEventHandle, handle_event_export, 0)                                              \
    X(cuEventDestroy, handle_event_destroy, 0)                                                  \
    X(cuEventDestroy_v2, handle_event_destroy, 0)                                               \
    X(cuEventSynchronize, handle_event_synchronize, 0)                                          \
    X(cuEventQuery, handle_event_synchronize, 0)                                                \
    X(cuEventElapsedTime, handle_elapsed_time, 0)                                               \
    X(cuEventElapsedTime_v2, handle_elapsed_time, 0)                                            \
    X(cuCtxSynchronize, handle_context_synchronize, 0)                                          \
    X(cuCtxSynchronize_v2, handle_context_synchronize, CONTEXT_IS_GIVEN)                        \
    X(cuCtxRecordEvent, handle_context_record, 0)                                               \
    X(cuCtxWaitEvent, handle_context_wait, 0)                                                   \
    X(cuGreenCtxRecordEvent, handle_context_record, CONTEXT_IS_GREEN)                           \
    X(cuGreenCtxWaitEvent, handle_context_wait, CONTEXT_IS_GREEN)                               \
    X(cuGreenCtxDestroy, handle_green_destroy, 0)
/* clang-format on */
