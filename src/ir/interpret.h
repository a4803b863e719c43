/* Runs the intermediate form on the CPU, 32 lanes in step. */
#pragma once

#include <stddef.h>

#include "abi/launch.h"
#include "abi/map.h"
#include "base/error.h"
#include "ir/ir.h"

/* Runs one warp on the maps' image (map_set_image_bytes), and removes ended threads from
 * warp->lanes. Fails on an access that a GPU would fault on. */
int ir_interpret(const struct ir_program *program, struct warp *warp, const struct map_set *maps,
                 uint8_t *image, struct error *error);

/* The same in steps, so that other warps can come between any two accesses to the image. */
struct ir_machine;

struct ir_access {
    const struct ir_insn *insn;
    uint64_t at; /* in the image */
};

/* The lanes make each access in turn, from first_lane up and round. NULL when memory runs out. */
struct ir_machine *ir_machine_new(const struct ir_program *program, struct warp *warp,
                                  const struct map_set *maps, uint8_t *image, unsigned first_lane);
/* Makes the access that the last step stopped at. Returns 1 before the next, or 0 at the end. */
int ir_machine_step(struct ir_machine *machine, struct ir_access *next, struct error *error);
void ir_machine_free(struct ir_machine *machine);
