/* The driver's functions for tensor maps: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

enum { TENSOR_IM2COL = CALL_OWN_VARIANT };

call_handler tensor_map_encode, tensor_map_replace_address;

#define TENSOR_ROWS(X)                                           \
    X(cuTensorMapEncodeTiled, tensor_map_encode, 0)              \
    X(cuTensorMapEncodeIm2col, tensor_map_encode, TENSOR_IM2COL) \
    X(cuTensorMapReplaceAddress, tensor_map_replace_address, 0)
