/* Puts probes into the kernels of an sm_90 cubin: image in, image out. */
#pragma once

#include "abi/map.h"
#include "abi/probe.h"
#include "base/arena.h"
#include "base/file.h"
#include "ir/variants.h"

/* A __constant__ variable added to each rewritten cubin, zero until it is filled for a context:
 * the 8-byte address of the map memory, then a 4-byte id for each probed kernel and a 4-byte site
 * base for each function with sites.
 * Probes do nothing while the address is 0. */
#define SPLICE_SLOTS_SYMBOL "__warpbee_slots"

struct splice_probe {
    enum probe_kind kind;
    const char *patterns; /* kernel-name globs, one a line */
    struct ir_program program;
    /* A probe at sites has these instead of a program. */
    struct ir_variants variants;
    uint8_t site_classes;    /* a bit for each enum site_class that it asks for */
    bool is_implicit;        /* warpbee's own, with the patterns of the probes that it serves */
    const char *name, *file; /* for messages */
};

/* A site that has probes. Its id is its function's base plus its index in the function's list. */
struct spliced_site {
    const char *opcode; /* without modifiers; static, or in the image's arena */
    uint32_t offset;    /* in bytes, in the function's original code; in PTX, the line */
    struct site_shape shape;
};

struct source_line {
    const char *file; /* NULL if it is not known */
    uint32_t line;
};

struct site_source {
    struct source_line innermost;
    struct source_line outermost; /* if it was inlined, the call in the function itself */
};

/* The reason for a call of printf, malloc or the like. */
#define SITE_DRIVER_CALL "the function is the driver's"

/* Sites that a probe asks for and that cannot be probed. */
struct uncovered_sites {
    const char *opcode, *reason; /* static, or in the image's arena */
    uint32_t count;
};

/* A section of code: a kernel with its subroutines, or a device function that kernels share. */
struct spliced_function {
    const char *name; /* mangled */
    uint32_t section; /* in the original cubin */
    uint64_t code_hash;
    uint32_t base_slot; /* if it has sites, the offset in SPLICE_SLOTS_SYMBOL of the first's id */
    struct spliced_site *sites;
    const struct site_source *sources; /* one for each site; NULL leaves them to the line table */
    uint32_t site_count;
    uint32_t filtered_count; /* sites of the probes' classes that their filters leave untouched */
    uint32_t spilling_count; /* of the probed sites, those that save registers on the stack */
    struct uncovered_sites *uncovered; /* one for each opcode and reason */
    uint32_t uncovered_count;
    bool kernel_unknown; /* several kernels call it, so its probes get 0 for id and arguments */
};

struct spliced_kernel {
    const char *name;   /* mangled */
    uint64_t code_hash; /* of the original code: tells kernels of one name apart */
    uint64_t matched;   /* the probes that ask for this kernel */
    bool probed, through_ptx;
    const char *reason; /* why not, though some probe asks for it; else NULL */
    uint32_t id_slot;   /* if probed, its id's offset in SPLICE_SLOTS_SYMBOL */
    /* As the kernel was compiled, and what probing added: attribute queries report the sums. */
    uint32_t registers, added_registers;
    uint32_t local_bytes, added_local_bytes;
    /* If a probe at sites asks for it: its own function, then those that it may call. These are
     * indices in the image's functions. */
    const uint32_t *functions;
    uint32_t function_count;
    uint32_t twin_offset; /* in bytes, of its unprobed copy (sass/twin.h); 0 if it has none */
};

struct spliced_image {
    struct bytes cubin; /* empty if no kernel was probed */
    struct spliced_kernel *kernels;
    size_t kernel_count;
    struct spliced_function *functions;
    size_t function_count;
    struct image_lines *lines;     /* of a cubin that has functions and line info; see lines.h */
    uint32_t constant_bytes;       /* of the module's own __constant__ variables */
    uint32_t added_constant_bytes; /* the slots, and the padding before them */
    uint32_t slots_bytes;          /* the size of SPLICE_SLOTS_SYMBOL */
    bool launches_from_device;     /* so kernels may run that the host never launched */
    struct arena arena;            /* holds the kernels and functions */
};

enum { SPLICE_MAX_PROBES = 64, SPLICE_MAX_ADDED_BYTES = 256 << 20 /* of code, in one cubin */ };

/* Holds the probes' machine code for each register budget met so far. Not thread-safe. */
struct splicer;

/* The probes must outlive it. only holds globs, one a line, of which a kernel must also match
 * one; NULL allows all. */
int splicer_new(const struct splice_probe *probes, size_t count, const char *only,
                struct splicer **out, struct error *error);
void splicer_free(struct splicer *splicer);

/* For a single probe before sites that knows the runs of loads of sass/read_runs.h. */
void splicer_join_reads(struct splicer *splicer);

/* For a trace that may leave launches out. gated is its maps if its probes have gates, else NULL.
 * Kernels with stubs at sites then get twins, unless WARPBEE_SITES forbids it. Call it once. */
int splicer_allow_twins(struct splicer *splicer, const struct map_set *gated, struct error *error);

/* Fails if the cubin cannot be read. A kernel that cannot be probed is left as it is, as are all
 * of a cubin that is relocatable, already probed or for another architecture. */
int splicer_rewrite(struct splicer *splicer, const void *cubin, size_t size,
                    struct spliced_image *out, struct error *error);
void spliced_image_free(struct spliced_image *image);
