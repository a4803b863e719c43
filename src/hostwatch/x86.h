/* Which bytes an x86-64 instruction reads and writes.
 *
 * It knows the general, x87, MMX, SSE, AVX and AVX-512 instructions that name memory. It does not
 * know AVX512-FP16, AMX, APX, XOP, xsave, xlat, maskmovq and addresses relative to gs, and it
 * leaves out what an instruction pushes on the stack or pops from it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { X86_RAX, X86_RCX, X86_RSI = 6, X86_RDI, X86_REGISTERS = 16, X86_RIP = 32, X86_NONE };

enum x86_shape {
    X86_WHOLE,
    X86_NO_BYTES,       /* a cache line is flushed */
    X86_BIT,            /* a register counts bits from the address */
    X86_MASKED,         /* the elements that a mask register selects */
    X86_SIGN_MASKED,    /* those whose sign is set in a vector */
    X86_PACKED,         /* as many elements as a mask register selects */
    X86_SCATTERED,      /* a vector holds an index for each element */
    X86_MOVE_STRING,    /* from rsi to rdi */
    X86_COMPARE_STRING, /* both */
    X86_STRING,         /* the base alone */
};

struct x86_instruction {
    enum x86_shape shape;
    unsigned length;
    unsigned size, element; /* in bytes */
    unsigned base, index, scale;
    int64_t displacement;
    unsigned index_size; /* of the elements of a vector index */
    unsigned selector;   /* the register with the mask or the bit's number */
    bool has_mask_register;
    bool in_thread_block, short_address, repeats;
    bool writes, is_locked;
    bool is_plain;  /* what a volatile or atomic load or store may compile to */
    bool is_vector; /* SSE or later */
};

/* False if the instruction is unknown or names no memory. It reads no byte past the instruction. */
bool x86_decode(const uint8_t *code, struct x86_instruction *out);

struct x86_registers {
    uint64_t general[X86_REGISTERS]; /* by their numbers in the encoding */
    uint64_t instruction, thread_block;
    bool counts_down;
    const void *saved_state; /* see xsave.h */
};

enum { X86_MAX_ACCESSES = 32, X86_PAGE = 4096 };

struct x86_accesses {
    unsigned count;
    struct x86_access {
        uint64_t address;
        uint32_t size;
        bool writes, is_atomic;
    } list[X86_MAX_ACCESSES];
};

/* How many rounds of a string instruction count as one access: for a forward `rep movs` or
 * `rep stos`, those that stay within the present pages. Otherwise 1. */
uint64_t x86_bulk_rounds(const struct x86_instruction *instruction,
                         const struct x86_registers *registers);

/* False if a register that it needs was not saved. */
bool x86_find_accesses(const struct x86_instruction *instruction,
                       const struct x86_registers *registers, struct x86_accesses *out);
