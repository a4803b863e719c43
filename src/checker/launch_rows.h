/* The driver's functions for launches: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

call_handler handle_launch, handle_launch_on_devices;

/* Where a call has its arguments. */
enum launch_form {
    LAUNCH_PLAIN,
    LAUNCH_COOPERATIVE,
    LAUNCH_CONFIGURED,
    LAUNCH_OLD, /* earlier calls set the parameters and the block */
    LAUNCH_OLD_IN_STREAM,
};

#define LAUNCH_VARIANT(form, variant) ((form)*CALL_OWN_VARIANT | (variant))

#define LAUNCH_IN_STREAM_ROWS(X, sz, variant)                                          \
    X(cuLaunchKernel##sz, handle_launch, LAUNCH_VARIANT(LAUNCH_PLAIN, variant))        \
    X(cuLaunchKernelEx##sz, handle_launch, LAUNCH_VARIANT(LAUNCH_CONFIGURED, variant)) \
    X(cuLaunchCooperativeKernel##sz, handle_launch, LAUNCH_VARIANT(LAUNCH_COOPERATIVE, variant))

#define LAUNCH_ROWS(X)                                                           \
    LAUNCH_IN_STREAM_ROWS(X, , 0)                                                \
    LAUNCH_IN_STREAM_ROWS(X, _ptsz, CALL_PER_THREAD)                             \
    X(cuLaunch, handle_launch, LAUNCH_VARIANT(LAUNCH_OLD, 0))                    \
    X(cuLaunchGrid, handle_launch, LAUNCH_VARIANT(LAUNCH_OLD, 0))                \
    X(cuLaunchGridAsync, handle_launch, LAUNCH_VARIANT(LAUNCH_OLD_IN_STREAM, 0)) \
    X(cuLaunchCooperativeKernelMultiDevice, handle_launch_on_devices, 0)
