/* The PTX back end: the intermediate form to a block of text that any site can take a copy of.
 *
 * The block is "{ ... }" and declares what it writes. It runs in every lane that reaches it, and
 * reads these names, which the splicer declares around it. Its own names start with "wb_" or
 * "%wb_" too, so that they hide none of the kernel's. */
#pragma once

#include "base/error.h"
#include "ir/ir.h"
#include "ptx/header.h"

#define PTX_MAPS "%wb_maps"  /* .b64: the global address of map memory */
#define PTX_ENABLED "%wb_on" /* .pred: the maps' address is not 0, and the probe runs here */
#define PTX_LOCAL "wb_local" /* .local .align 16 .b8 [local_bytes], if that is not 0 */

/* A .b32 register for each IR_SPECIAL that is an input, named by its detail and its offset.
 * An IR_ARG_OFFSET is the argument's address in the .param space, which IR_PARAMETERS starts at. */
#define PTX_INPUT_FORMAT "%%wb_in%u_%u"

static inline bool ptx_is_input(const struct ir_insn *insn)
{
    return ir_is_site_input(insn) || (insn->op == IR_SPECIAL && (insn->detail == IR_KERNEL_ID ||
                                                                 insn->detail == IR_ARG_OFFSET ||
                                                                 insn->detail == IR_ARG_SIZE));
}

struct ptx_block {
    char *text; /* ends with a newline and a NUL; release with free */
    size_t length;
    /* The least that a module must declare to hold it: 63 for .version 6.3, 70 for sm_70. */
    unsigned version, arch;
};

/* module is what the block will be part of: the block asks for more only if it must. */
int ptx_generate(const struct ir_program *program, const struct ptx_header *module,
                 struct ptx_block *out, struct error *error);
