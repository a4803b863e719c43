/* Pointers as a probe sees them: a space in the high word and an offset in the low word.
 * They are the same in every back end and process, and no real address ever reaches a probe. */
#pragma once

#include <stdint.h>

#include "bpf/insn.h"

enum address_space {
    SPACE_STACK = 1,  /* call depth d owns offsets [512 * d, 512 * (d + 1)) */
    SPACE_MAPS,       /* an offset into the map memory: see struct map_layout */
    SPACE_CONTEXT,    /* an offset into struct probe_context */
    SPACE_MAP_HANDLE, /* a map's index */
    SPACE_RINGS,      /* an offset into the ring memory: a reserved record */
};

enum { STACK_BYTES = EBPF_MAX_FRAMES * EBPF_FRAME_BYTES };

static inline uint64_t address_make(enum address_space space, uint32_t offset)
{
    return (uint64_t)space << 32 | offset;
}

static inline uint64_t address_of_frame_pointer(unsigned depth)
{
    return address_make(SPACE_STACK, (depth + 1) * EBPF_FRAME_BYTES);
}
