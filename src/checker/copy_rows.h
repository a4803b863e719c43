/* The driver's functions for copies and memsets: X(symbol, handler, variant). Those of CUDA 3.1,
 * with 32-bit addresses, are left out. */
#pragma once

#include "checker/call.h"

call_handler handle_transfer, handle_copy_batch, handle_layers_batch, handle_decompression;

/* How a call gives its two sides. */
enum transfer_form {
    FORM_LINEAR,
    FORM_PEER,
    FORM_TO_ARRAY,
    FORM_FROM_ARRAY,
    FORM_ARRAYS,
    FORM_ROWS,
    FORM_LAYERS,
    FORM_PEER_LAYERS,
    FORM_SET_8,
    FORM_SET_16,
    FORM_SET_32,
    FORM_SET_ROWS_8,
    FORM_SET_ROWS_16,
    FORM_SET_ROWS_32,
};

enum {
    TRANSFER_IS_ASYNC = CALL_OWN_VARIANT,
    TRANSFER_FORM_UNIT = 2 * CALL_OWN_VARIANT,
    BATCH_HAS_FAILURE_INDEX = CALL_OWN_VARIANT,
};

/* clang-format off */
#define SYNC_ROW(X, symbol, form, variant) \
    X(symbol, handle_transfer, (form) * TRANSFER_FORM_UNIT | (variant))
#define ASYNC_ROW(X, symbol, form, variant) \
    SYNC_ROW(X, symbol, form, (variant) | TRANSFER_IS_ASYNC)

/* ds and sz are what the calls without and with a stream add to their names. */
#define TRANSFER_ROWS(X, ds, sz, variant)                                                \
    SYNC_ROW(X, cuMemcpy##ds, FORM_LINEAR, variant)                                      \
    SYNC_ROW(X, cuMemcpyHtoD_v2##ds, FORM_LINEAR, variant)                               \
    SYNC_ROW(X, cuMemcpyDtoH_v2##ds, FORM_LINEAR, variant)                               \
    SYNC_ROW(X, cuMemcpyDtoD_v2##ds, FORM_LINEAR, variant)                               \
    SYNC_ROW(X, cuMemcpyPeer##ds, FORM_PEER, variant)                                    \
    SYNC_ROW(X, cuMemcpyDtoA_v2##ds, FORM_TO_ARRAY, variant)                             \
    SYNC_ROW(X, cuMemcpyHtoA_v2##ds, FORM_TO_ARRAY, variant)                             \
    SYNC_ROW(X, cuMemcpyAtoD_v2##ds, FORM_FROM_ARRAY, variant)                           \
    SYNC_ROW(X, cuMemcpyAtoH_v2##ds, FORM_FROM_ARRAY, variant)                           \
    SYNC_ROW(X, cuMemcpyAtoA_v2##ds, FORM_ARRAYS, variant)                               \
    SYNC_ROW(X, cuMemcpy2D_v2##ds, FORM_ROWS, variant)                                   \
    SYNC_ROW(X, cuMemcpy2DUnaligned_v2##ds, FORM_ROWS, variant)                          \
    SYNC_ROW(X, cuMemcpy3D_v2##ds, FORM_LAYERS, variant)                                 \
    SYNC_ROW(X, cuMemcpy3DPeer##ds, FORM_PEER_LAYERS, variant)                           \
    SYNC_ROW(X, cuMemsetD8_v2##ds, FORM_SET_8, variant)                                  \
    SYNC_ROW(X, cuMemsetD16_v2##ds, FORM_SET_16, variant)                                \
    SYNC_ROW(X, cuMemsetD32_v2##ds, FORM_SET_32, variant)                                \
    SYNC_ROW(X, cuMemsetD2D8_v2##ds, FORM_SET_ROWS_8, variant)                           \
    SYNC_ROW(X, cuMemsetD2D16_v2##ds, FORM_SET_ROWS_16, variant)                         \
    SYNC_ROW(X, cuMemsetD2D32_v2##ds, FORM_SET_ROWS_32, variant)                         \
    ASYNC_ROW(X, cuMemcpyAsync##sz, FORM_LINEAR, variant)                                \
    ASYNC_ROW(X, cuMemcpyHtoDAsync_v2##sz, FORM_LINEAR, variant)                         \
    ASYNC_ROW(X, cuMemcpyDtoHAsync_v2##sz, FORM_LINEAR, variant)                         \
    ASYNC_ROW(X, cuMemcpyDtoDAsync_v2##sz, FORM_LINEAR, variant)                         \
    ASYNC_ROW(X, cuMemcpyPeerAsync##sz, FORM_PEER, variant)                              \
    ASYNC_ROW(X, cuMemcpyHtoAAsync_v2##sz, FORM_TO_ARRAY, variant)                       \
    ASYNC_ROW(X, cuMemcpyAtoHAsync_v2##sz, FORM_FROM_ARRAY, variant)                     \
    ASYNC_ROW(X, cuMemcpy2DAsync_v2##sz, FORM_ROWS, variant)                             \
    ASYNC_ROW(X, cuMemcpy3DAsync_v2##sz, FORM_LAYERS, variant)                           \
    ASYNC_ROW(X, cuMemcpy3DPeerAsync##sz, FORM_PEER_LAYERS, variant)                     \
    ASYNC_ROW(X, cuMemsetD8Async##sz, FORM_SET_8, variant)                               \
    ASYNC_ROW(X, cuMemsetD16Async##sz, FORM_SET_16, variant)                             \
    ASYNC_ROW(X, cuMemsetD32Async##sz, FORM_SET_32, variant)                             \
    ASYNC_ROW(X, cuMemsetD2D8Async##sz, FORM_SET_ROWS_8, variant)                        \
    ASYNC_ROW(X, cuMemsetD2D16Async##sz, FORM_SET_ROWS_16, variant)                      \
    ASYNC_ROW(X, cuMemsetD2D32Async##sz, FORM_SET_ROWS_32, variant)                      \
    X(cuMemcpyBatchAsync##sz, handle_copy_batch, (variant) | BATCH_HAS_FAILURE_INDEX)    \
    X(cuMemcpyBatchAsync_v2##sz, handle_copy_batch, variant)                             \
    X(cuMemcpy3DBatchAsync##sz, handle_layers_batch, (variant) | BATCH_HAS_FAILURE_INDEX)\
    X(cuMemcpy3DBatchAsync_v2##sz, handle_layers_batch, variant)                         \
    X(cuMemBatchDecompressAsync##sz, handle_decompression, variant)

#define COPY_ROWS(X)        \
    TRANSFER_ROWS(X, , , 0) \
    TRANSFER_ROWS(X, _ptds, _ptsz, CALL_PER_THREAD)
/* clang-format on */
