/* What copies.bpf.c keeps of a tensor copy. */
#pragma once

#include "abi/probe.h"
#include "tensor/tile_group.h"

struct record {
    struct probe_context context;
    struct tile_group group;
    uint64_t key;
};
