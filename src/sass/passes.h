/* The passes of the back end, in order. Each reports a lack of memory in the code. */
#pragma once

#include "ir/ir.h"
#include "sass/compile.h"
#include "sass/insn.h"
#include "sass/site_form.h"

/* Chooses instructions, on virtual registers. form is NULL for an entry or an exit. */
void sass_select(const struct ir_program *program, const struct sass_site_form *form,
                 struct sass_code *code);

/* About the lowest limit that sass_allocate would meet without spilling; at most the given one. */
unsigned sass_registers_needed(struct sass_code *code, unsigned limit);

/* Assigns registers below limit, spilling to local memory. Returns one more than the highest,
 * or 0 if memory ran out or local_bytes passed SASS_MAX_LOCAL_BYTES. */
unsigned sass_allocate(struct sass_code *code, unsigned limit);

/* Reorders straight runs of instructions so that their latencies overlap. */
void sass_reorder(struct sass_code *code);

/* Fills in stalls and barriers. Barriers may still be pending at the end of the code. */
void sass_assign_control(struct sass_code *code);

/* Runs the passes from register allocation on. Fails like sass_compile, and then frees out. */
int sass_complete(struct sass_code *code, const struct sass_options *options,
                  struct sass_probe *out, struct error *error);
