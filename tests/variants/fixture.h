/* One file of probes, compiled for all the tests of a program. */
#pragma once

#include "abi/launch.h"
#include "base/util.h"
#include "loader/source.h"
#include "ring/loaded.h"

static struct probe_set set;

/* The status for main to return, if not 0. */
static inline int fixture_load(const char *path)
{
    struct bytes diagnostics = {0};
    struct error error;

    if (!clang_is_usable())
        return 77;
    int status = probe_set_add_file(&set, path, SOURCE_DIR "/include", &diagnostics, &error);

    if (!status)
        status = loaded_compile(&set, &error);
    if (status)
        print_error("%s%s\n", diagnostics.size ? (char *)diagnostics.data : "", error.text);
    free(diagnostics.data);
    return status != 0;
}

static inline void *values_of(uint8_t *values, const char *map)
{
    return values + find_map(&set, map)->layout.offset;
}

/* All of them, one, or a thin or thick scattering. */
static inline uint32_t random_lanes(uint64_t *seed)
{
    uint64_t bits = random_next(seed);
    uint32_t one = UINT32_C(1) << random_below(seed, WARP_LANES);
    const uint32_t choices[] = {UINT32_MAX, 0, bits, bits & bits >> 32, bits | bits >> 32};

    return choices[random_below(seed, ARRAY_COUNT(choices))] | one;
}
