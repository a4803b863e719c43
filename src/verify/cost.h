/* What a warp's work adds to a kernel that fills an H100, in nanoseconds of the whole GPU's time.
 * docs/verifier.md says where each figure comes from. */
#pragma once

#define COST_ATOMIC_NS 0.74        /* one atomic on an address that all threads use */
#define COST_HOST_ACCESS_NS 1100.0 /* the same, or a load, in host memory */
#define COST_SECTOR_NS 0.011       /* one 32-byte sector, read or written */
#define COST_INSTRUCTION_NS 0.002  /* one eBPF instruction, for one lane or for 32 */

enum {
    COST_HELPER_INSTRUCTIONS = 16, /* an inlined helper with an effect */
    COST_THREADS = 1000000,        /* findings give the cost for this many */
};
