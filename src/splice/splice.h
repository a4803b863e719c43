/* Puts probes into the kernels of an sm_90 cubin: image in, image out. */
#pragma once

#include "abi/probe.h"
#include "base/arena.h"
#include "base/file.h"
#include "ir/variants.h"

/* A __constant__ variable added to each rewritten cubin, zero until it is filled for a context:
 * the 8-byte address of the map memory, then a 4-byte id for each probed kernel.
 * Probes do nothing while the address is 0. */
#define SPLICE_SLOTS_SYMBOL "__warpbee_slots"

struct splice_probe {
    enum probe_kind kind;
    const char *patterns; /* kernel-name globs, one a line */
    struct ir_program program;
    /* A probe at sites has these instead of a program. */
    struct ir_variants variants;
    uint8_t site_classes; /* a bit for each enum site_class that it asks for */
};

struct spliced_kernel {
    const char *name;   /* mangled */
    uint64_t code_hash; /* of the original code: tells kernels of one name apart */
    uint64_t matched;   /* the probes that ask for this kernel */
    bool probed;
    const char *reason; /* why not, though some probe asks for it; else NULL */
    uint32_t id_slot;   /* if probed, its id's offset in SPLICE_SLOTS_SYMBOL */
    /* As the kernel was compiled, and what probing added: attribute queries report the sums. */
    uint32_t registers, added_registers;
    uint32_t local_bytes, added_local_bytes;
};

struct spliced_image {
    struct bytes cubin; /* empty if no kernel was probed */
    struct spliced_kernel *kernels;
    size_t kernel_count;
    uint32_t constant_bytes;       /* of the module's own __constant__ variables */
    uint32_t added_constant_bytes; /* the slots, and the padding before them */
    uint32_t slots_bytes;          /* the size of SPLICE_SLOTS_SYMBOL */
    bool launches_from_device;     /* so kernels may run that the host never launched */
    struct arena arena;            /* holds the kernels */
};

enum { SPLICE_MAX_PROBES = 64, SPLICE_MAX_ADDED_BYTES = 256 << 20 /* of code, in one cubin */ };

/* Holds the probes' machine code for each register budget met so far. Not thread-safe. */
struct splicer;

/* The probes must outlive it. only holds globs, one a line, of which a kernel must also match
 * one; NULL allows all. */
int splicer_new(const struct splice_probe *probes, size_t count, const char *only,
                struct splicer **out, struct error *error);
void splicer_free(struct splicer *splicer);

/* Fails if the cubin cannot be read. A kernel that cannot be probed is left as it is, as are all
 * of a cubin that is relocatable, already probed or for another architecture. */
int splicer_rewrite(struct splicer *splicer, const void *cubin, size_t size,
                    struct spliced_image *out, struct error *error);
void spliced_image_free(struct spliced_image *image);
