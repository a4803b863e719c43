/* Launch ids, streams and NVTX ranges on a GPU. */
#pragma once

#include "abi/map.h"
#include "base/error.h"
#include "ir/ir.h"

/* Whether it has an IR_LAUNCH_ID, an IR_STREAM or an IR_RANGE. */
bool ir_reads_identity(const struct ir_program *program);

/* Replaces those by lookups in the struct identity_table at this offset of IR_RINGS. */
int ir_look_up_identity(struct ir_program *program, uint32_t table, struct error *error);

/* Makes the program do nothing unless that table has IDENTITY_PROBED for its launch. */
int ir_add_gate(struct ir_program *program, uint32_t table, struct error *error);

/* A program without effects, which ends in a jump to its end. The jump is taken if no probe acts in
 * the launch: there are no maps, or the gates of these maps, which may be NULL, are shut. If it
 * splits, warps in odd slots take the jump too. Always free it. */
int ir_make_chooser(const struct map_set *gated, bool splits, struct ir_program *out,
                    struct error *error);
