/* The rows of hooks.c for the calls that only host probes care about. Every argument of theirs is
 * an integer or a pointer, and is passed on as a whole register. */
#pragma once

#include "agent/watch.h"

/* clang-format off */
#define TAKES_0 (void)
#define TAKES_1 (uint64_t a)
#define TAKES_2 (uint64_t a, uint64_t b)
#define TAKES_3 (uint64_t a, uint64_t b, uint64_t c)
#define TAKES_4 (uint64_t a, uint64_t b, uint64_t c, uint64_t d)
#define TAKES_5 (uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e)
#define TAKES_6 (uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f)
#define TAKES_8 (uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, \
                 uint64_t g, uint64_t h)
#define TAKES_9 (uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, \
                 uint64_t g, uint64_t h, uint64_t i)
#define PASSES_0
#define PASSES_1 a
#define PASSES_2 a, b
#define PASSES_3 a, b, c
#define PASSES_4 a, b, c, d
#define PASSES_5 a, b, c, d, e
#define PASSES_6 a, b, c, d, e, f
#define PASSES_8 a, b, c, d, e, f, g, h
#define PASSES_9 a, b, c, d, e, f, g, h, i

#define WATCH_ROW(X, name, suffix, variant, count) \
    X(name##suffix, TAKES_##count, WATCHED(name, variant, real(PASSES_##count), PASSES_##count))

/* ds and sz are what the calls without and with a stream add to their names. */
#define WATCHED_STREAM_HOOKS(X, ds, sz, variant)                                  \
    WATCH_ROW(X, cuMemcpy, ds, variant, 3)                                        \
    WATCH_ROW(X, cuMemcpyAsync, sz, variant, 4)                                   \
    WATCH_ROW(X, cuMemcpyHtoD, _v2##ds, variant, 3)                               \
    WATCH_ROW(X, cuMemcpyHtoDAsync, _v2##sz, variant, 4)                          \
    WATCH_ROW(X, cuMemcpyDtoH, _v2##ds, variant, 3)                               \
    WATCH_ROW(X, cuMemcpyDtoHAsync, _v2##sz, variant, 4)                          \
    WATCH_ROW(X, cuMemcpyDtoD, _v2##ds, variant, 3)                               \
    WATCH_ROW(X, cuMemcpyDtoDAsync, _v2##sz, variant, 4)                          \
    WATCH_ROW(X, cuMemcpyPeer, ds, variant, 5)                                    \
    WATCH_ROW(X, cuMemcpyPeerAsync, sz, variant, 6)                               \
    WATCH_ROW(X, cuMemcpy2D, _v2##ds, variant, 1)                                 \
    WATCH_ROW(X, cuMemcpy2DUnaligned, _v2##ds, variant, 1)                        \
    WATCH_ROW(X, cuMemcpy2DAsync, _v2##sz, variant, 2)                            \
    WATCH_ROW(X, cuMemcpy3D, _v2##ds, variant, 1)                                 \
    WATCH_ROW(X, cuMemcpy3DAsync, _v2##sz, variant, 2)                            \
    WATCH_ROW(X, cuMemcpy3DPeer, ds, variant, 1)                                  \
    WATCH_ROW(X, cuMemcpy3DPeerAsync, sz, variant, 2)                             \
    WATCH_ROW(X, cuMemcpyBatchAsync, sz, (variant) | VARIANT_FIRST_BATCH, 9)      \
    WATCH_ROW(X, cuMemcpyBatchAsync, _v2##sz, variant, 8)                         \
    WATCH_ROW(X, cuMemAllocAsync, sz, variant, 3)                                 \
    WATCH_ROW(X, cuMemAllocFromPoolAsync, sz, variant, 4)                         \
    WATCH_ROW(X, cuMemFreeAsync, sz, variant, 2)                                  \
    WATCH_ROW(X, cuStreamSynchronize, sz, variant, 1)

#define WATCHED_HOOKS(X)                                                          \
    WATCHED_STREAM_HOOKS(X, , , 0)                                                \
    WATCHED_STREAM_HOOKS(X, _ptds, _ptsz, VARIANT_PER_THREAD)                     \
    WATCH_ROW(X, cuMemAlloc, _v2, 0, 2)                                           \
    WATCH_ROW(X, cuMemAllocPitch, _v2, 0, 5)                                      \
    WATCH_ROW(X, cuMemAllocManaged, , 0, 3)                                       \
    WATCH_ROW(X, cuMemAllocHost, _v2, 0, 2)                                       \
    WATCH_ROW(X, cuMemHostAlloc, , 0, 3)                                          \
    WATCH_ROW(X, cuMemMap, , 0, 5)                                                \
    WATCH_ROW(X, cuMemFree, _v2, 0, 1)                                            \
    WATCH_ROW(X, cuMemFreeHost, , 0, 1)                                           \
    WATCH_ROW(X, cuMemUnmap, , 0, 2)                                              \
    WATCH_ROW(X, cuCtxSynchronize, , 0, 0)                                        \
    WATCH_ROW(X, cuCtxSynchronize, _v2, 0, 1)                                     \
    WATCH_ROW(X, cuEventSynchronize, , 0, 1)
/* clang-format on */
