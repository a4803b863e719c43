/* The rest of the checker, for its files on tensor maps. They call the stand-in's encoder. */
#pragma once

#include <cuda.h>

#include "tensor/map.h"

extern struct surroundings {
    uint64_t unchecked;
    char last_unchecked[512];
    /* What the driver does to a map's first two words after encoding it. */
    enum { LAYOUT_USUAL, LAYOUT_SWAPS_WORDS, LAYOUT_OMITS_ADDRESS } layout;
} surroundings;

/* Starts the driver, and makes a context current or none. */
void use_context(bool has_one);

/* Elements are unsigned integers. With `seen`, the call goes through the checker's hook. */
CUresult encode_map(const struct tensor_map *map, bool seen, CUtensorMap *out);
CUresult replace_address(CUtensorMap *map, uint64_t address);
