/* Verified eBPF to the intermediate form. */
#pragma once

#include <stdio.h>

#include "abi/map.h"
#include "abi/probe.h"
#include "ir/variants.h"
#include "verify/verified.h"

struct ir_options {
    /* Compute at run time what could be folded, and test branches that the verifier decided.
     * Test vectors are all constants, so only this way do they reach a back end's arithmetic. */
    bool literal;
    FILE *dump; /* gets the program after each pass, if not NULL */
};

/* The maps must be laid out. Refuses helpers that cannot run on a GPU, and with -E2BIG,
 * programs that grow past IR_MAX_INSNS. */
int ir_compile(const struct verified_program *verified, const struct map_set *maps,
               const struct ir_options *options, struct ir_program *out, struct error *error);

/* For a probe at sites. The dump gets each variant once. */
int ir_compile_variants(const struct probe *probe, const struct verified_program *verified,
                        const struct map_set *maps, const struct ir_options *options,
                        struct ir_variants *out, struct error *error);
void ir_variants_free(struct ir_variants *variants);

/* One variant, or with no site, as ir_compile. */
struct lowered_site;
int ir_compile_at(struct lowered_site *site, const struct verified_program *verified,
                  const struct map_set *maps, const struct ir_options *options,
                  struct ir_program *out, struct error *error);
