/* Stubs: probes appended to a function's code, and the branches that lead there.
 * No original instruction moves, since jump tables hold raw offsets. */
#pragma once

#include "abi/launch.h"
#include "sass/compile.h"
#include "sass/insn.h"

struct sass_site {
    const struct sass_probe *const *probes; /* run in this order */
    size_t probe_count;
    uint32_t maps_slot;            /* offset in SASS_SLOT_BANK of the 8-byte address of the maps */
    uint32_t kernel_id_slot;       /* the same, of the kernel's 4-byte id */
    const struct kernel_arg *args; /* with offsets in constant bank 0 */
    uint32_t arg_count;
    bool settles_stack_pointer; /* even without probes, the entry waits until R1 is loaded */
};

/* Leads every EXIT of the function to one new stub. Call it before sass_attach_entry.
 * Fails with -ENOTSUP and a reason on code that it does not know to be safe. */
int sass_attach_exit(sass_text *text, const struct sass_site *site, struct error *error);

/* Runs the probes before the kernel's first instruction. Fails like sass_attach_exit. */
int sass_attach_entry(sass_text *text, const struct sass_site *site, struct error *error);

bool sass_loads_stack_pointer(struct sass_word word);

/* Returns the copy, with the site's slots and arguments filled in, or NULL without memory. */
struct sass_word *sass_append_probe(sass_text *text, const struct sass_probe *probe,
                                    const struct sass_site *site);

/* A branch over distance instructions, an EXIT or a NOP. */
struct sass_word sass_control_word(enum sass_op op, int64_t distance, uint8_t wait_mask);

/* Ends the text as the driver expects: a branch to itself, then padding for the prefetcher. */
int sass_finish(sass_text *text, struct error *error);
