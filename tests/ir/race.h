/* Warps that race on the IR interpreter, in an order that a seed decides. */
#pragma once

#include "ir/interpret.h"

struct race_runner {
    const struct ir_program *program;
    struct warp warp;
};

/* Any warp may come between two accesses of another, even between two lanes of one instruction,
 * and some are held up for long. A cached load may get any value that its place has held since
 * the race began. Stores are not reordered, so a missing fence does not show. */
struct race {
    struct race_runner *runners;
    size_t count;
    const struct map_set *maps;
    uint8_t *image; /* map_set_image_bytes */
    uint64_t seed;
    /* If not NULL, called before each access: a host that reads or changes the image meanwhile. */
    void (*between)(void *context);
    void *context;
};

int race_run(const struct race *race, struct error *error);
