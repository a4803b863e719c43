/* What the code of a probe at a site depends on, and the names that it gives to the rest. */
#pragma once

#include <stdint.h>

#include "abi/site.h"

enum sass_lanes {
    LANES_OF_GUARD,
    LANES_OF_TWO_PREDICATES,
    LANES_OF_UNIFORM_PREDICATE, /* the second of the two is uniform */
};

enum sass_size_source { SIZE_IS_FIXED, SIZE_IN_UNIFORM, SIZE_IN_ADDRESS };

/* A large probe has one body in a function, which its sites call. They pass its inputs in a
 * mailbox just below the stack pointer, whose last 8 bytes are left to the caller. */
enum sass_part { PART_WHOLE, PART_CALLER, PART_BODY };
enum { SITE_MAILBOX_BYTES = 64 };

/* Sites of one form share their code. Compared as bytes, so it has no padding. */
struct sass_site_form {
    uint32_t size_mask;
    uint8_t part; /* enum sass_part */
    uint8_t size_shift;
    uint8_t size_source; /* enum sass_size_source */
    uint8_t lanes;       /* enum sass_lanes */
    uint8_t is_branch;   /* all lanes run the probe; the predicates say which take the branch */
    uint8_t lane_count;  /* if not 0, only so many of the first lanes make the access */
    uint8_t is_once_for_warp;
    uint8_t is_wide, is_generic, adds_uniform;
    uint8_t scratch_predicates; /* 1 or 2; the second only helps the scheduler */
    uint8_t unused;
};

/* The site's own registers and predicates, as the code names them. It only reads them. */
enum { SITE_BASE_REGISTERS = 248, SITE_VALUE_REGISTERS = 250 };
enum { SITE_CONDITION = 4 /* its own */, SITE_GUARD, SITE_SECOND_GUARD };

/* All that differs between the sites of a form. */
enum sass_cell {
    CELL_REGISTERS = 0,
    CELL_PREDICATES = 256, /* with the bit that negates */
    CELL_BARRIER = CELL_PREDICATES + 7,
    CELL_BARRIER_MASK,
    CELL_BASE_SLOT,
    CELL_INDEX,
    CELL_OFFSET_LOW,
    CELL_OFFSET_HIGH,
    CELL_UNIFORM_LOW,
    CELL_UNIFORM_HIGH,
    CELL_SIZE_UNIFORM,
    CELL_TENSOR,
    SASS_CELLS = CELL_TENSOR + TENSOR_WORDS,
};
