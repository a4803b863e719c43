/* What the files of the PTX back end share. */
#pragma once

#include "ptx/generate.h"
#include "ptx/generate_values.h"
#include "ptx/text.h"

#define LANES "%wb_lanes" /* those that entered the block together, and have not ended */
#define ALL PTX_ENABLED
#define ENABLED "%wb_enabled" /* the IR's enabled lanes */
#define TEST "%wb_test"
/* Scratch. An operation leaves its result in LOW, and a second word in HIGH. */
#define LOW "%wb_t0"
#define HIGH "%wb_t1"
#define SPARE "%wb_t2"
#define REST "%wb_t3"
#define WIDE "%wb_d0"
#define OTHER_WIDE "%wb_d1"
#define ADDRESS "%wb_d2"

/* The first targets with scopes on atomics, and with the memory model and match. */
enum { PASCAL = 60, VOLTA = 70 };

struct generator {
    const struct ir_program *program;
    unsigned arch;
    struct ptx_values survey;
    struct ptx_text text;
    const struct ir_insn *insn;
};

/* Writes one statement for the current instruction. In the pattern, $a to $f are its sources,
 * $# is its place in the program, and $s and $u take a string and an unsigned argument. */
void generate_line(struct generator *generator, const char *pattern, ...);

/* A load, a store, an atomic or a fence. */
void generate_access(struct generator *generator);
