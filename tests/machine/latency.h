/* The cycles that must pass between the issue of two instructions that use the same cell. */
#pragma once

#include "machine/decode.h"

/* The longest latency after a write, and after a read. */
enum { LATENCY_LIMIT = 14, READ_LATENCY_LIMIT = 3 };

/* A barrier is raised this many cycles after the issue of the instruction that sets it. */
enum { BARRIER_DELAY = 2 };

/* The path by which an instruction reaches a cell: its unit, or one of these. */
enum port {
    PORT_PRODUCT_HIGH = UNIT_COUNT, /* the upper half of a wide multiplication's result */
    PORT_ADDEND_HIGH,               /* and of what it adds */
    PORT_EARLY,                     /* a predicate that is read before issue, as a guard is */
    PORT_COUNT,
};

struct use {
    enum port port;
    bool writes;
    bool lands_early; /* P2R: ptxas overwrites its result at once */
};

/* part counts the cells of the operand. */
struct use use_of(const struct instruction *instruction, enum slot slot, unsigned part);

/* first has a fixed latency. */
unsigned latency_between(struct use first, struct use second, unsigned cell);

/* Until the next instruction is issued. A stall of 0 drains the pipelines. */
unsigned control_cycles(struct control control);

/* Refuses control bits that are illegal, or that ptxas never gives such an instruction. */
int control_check(const struct instruction *instruction, struct error *error);
