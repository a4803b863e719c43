/* What the interpreter's lanes see of their launch. */
#pragma once

#include "abi/launch.h"
#include "ir/ir.h"

uint32_t ir_special_value(const struct warp *warp, enum ir_special which, uint32_t index,
                          unsigned lane);

/* Padding between arguments is undefined, but a word must hold some byte of one. */
bool ir_load_parameter(const struct launch *launch, uint32_t address, uint64_t *word);

/* False unless the address is that of the lane's tensor map, and the bytes lie in it. */
bool ir_load_tensor_map(const struct site_visit *visit, unsigned lane, const uint32_t map[2],
                        uint32_t offset, unsigned size, uint64_t *bytes);
