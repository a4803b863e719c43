/* Runs sm_90 machine code on the CPU: integer code and a little floating point, without timing
 * (hazards.h checks that). Link wb_machine.
 *
 * Registers, predicates, local and shared memory start as poison: arbitrary bits that differ by
 * lane, warp and seed. A shuffle from a lane that is not executing gives poison too.
 * Lanes that branch apart run apart, lowest address first, until a BSYNC or WARPSYNC joins them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "machine/text.h"

enum { EMULATOR_BANKS = 8, EMULATOR_WINDOWS = 8 };

struct emulator_bank {
    const void *data;
    size_t size;
};

/* Global addresses [address, address + size) are the bytes at data. */
struct emulator_window {
    uint64_t address;
    void *data;
    size_t size;
};

/* Zero is a usable default for everything but text and register_count. */
struct emulator_launch {
    struct machine_text text;
    unsigned register_count;    /* as in the cubin: the last two cannot be used */
    uint32_t grid[3], block[3]; /* 0 means 1 */

    /* The emulator builds bank 0: block size at 0x0, grid size at 0xc, stack top at 0x28, grid_id
     * at 0x30, sm_count at 0x10c and the parameters at 0x210. banks[0] is ignored. */
    struct emulator_bank parameters, banks[EMULATOR_BANKS];
    uint64_t grid_id;

    /* Global memory: the windows first, then resolve, which returns NULL for a bad range. */
    struct emulator_window windows[EMULATOR_WINDOWS];
    void *(*resolve)(void *context, uint64_t address, size_t size);
    void *context;

    uint32_t local_size;  /* bytes that a thread may use below the stack top */
    uint32_t shared_size; /* bytes of a block, including the 1,024 that the system reserves */
    uint32_t first_sm, sm_count; /* block n runs on SM first_sm + n % sm_count */
    uint64_t start_time; /* the global timer, in ns; it advances by 32 each time it is read */
    uint64_t seed;       /* of the poison */
    uint64_t step_limit; /* warp instructions in one block; 0 means 50 million */
};

struct emulator_counts {
    uint64_t steps;   /* warp instructions */
    uint64_t atomics; /* global atomic operations, one for each lane that made one */
    /* Over each lane's accesses outside the constant banks. Stored words are the first of a plain
     * store of 4 bytes or more. */
    uint64_t accesses, address_sum, stored_word_sum;
};

/* Runs every block, one after another; the warps of a block take turns at barriers. counts may be
 * NULL. Returns -EFAULT for a bad access, -EILSEQ for an instruction that is unknown or malformed,
 * -ETIMEDOUT at the step limit, -EDEADLK, -EINVAL or -ENOMEM. Global atomics are atomic on the
 * host too, so several threads may run launches at once. */
int emulator_run(const struct emulator_launch *launch, struct emulator_counts *counts,
                 struct error *error);

/* Runs one warp of one block of the launch. Blocks are numbered with x fastest. */
int emulator_run_warp(const struct emulator_launch *launch, uint64_t block, unsigned warp,
                      struct emulator_counts *counts, struct error *error);
