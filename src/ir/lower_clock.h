/* Which probes need the GPU's clock calibrated. */
#pragma once

#include "abi/map.h"
#include "ir/ir.h"

/* Whether the program uses the result of bpf_ktime_get_ns. */
bool ir_reads_clock(const struct ir_program *program, const struct map_set *maps);
