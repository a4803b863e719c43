/* What the engine's tags and sites stand for. A step's origin and a region carry a note's number.
 * Equal notes are kept once. These need the lock. */
#pragma once

#include <sys/types.h>

#include "abi/race_action.h"
#include "race/streams.h"

struct note {
    enum action action;
    const char *call;     /* the driver's symbol; it lasts, and may be NULL */
    const char *variable; /* a __device__ or __managed__ variable's name; it is copied */
    uint32_t place;       /* of the call; for a graph's node, of the one that made it */
    uint32_t kernel_id;   /* in the trace's list */
    uint32_t graph_node;  /* from 1; 0 outside graphs */
    pid_t thread;
    bool is_after_a_wait; /* of the host's accesses: some thread had synchronised with the work */
    bool in_stream;
    enum race_stream_kind stream_kind;
    uint64_t stream; /* the handle: 1 is the legacy stream, and 2 the thread's own */
};

enum { MAX_NOTES = 1 << 18 };

/* Past the limit it gives 0, a note that says nothing. */
uint32_t note_keep(const struct note *note);
const struct note *note_get(uint64_t number);

/* A site in the engine is a place's number, or an instruction of a kernel. */
#define KERNEL_SITE_BIT (UINT64_C(1) << 63)

static inline uint64_t kernel_site(uint32_t kernel_id, uint32_t site_id)
{
    return KERNEL_SITE_BIT | (uint64_t)kernel_id << 32 | site_id;
}
