/* How much of a kernel the probes at sites reach. */
#pragma once

#include "splice/splice.h"

/* Sums over the kernel and the functions that it may call. */
struct site_coverage {
    uint64_t placed; /* the probes that run at one of its sites */
    uint64_t probed, filtered, spilling;
    uint64_t without_kernel;           /* of the probed: in functions that several kernels call */
    struct uncovered_sites *uncovered; /* one for each opcode and reason */
    size_t uncovered_count;
};

/* Adds to the entry with the same opcode and reason, or appends one, for which there must be room.
 */
void site_coverage_add_uncovered(struct site_coverage *coverage, struct uncovered_sites sites);
uint64_t site_coverage_count_uncovered(const struct site_coverage *coverage);

/* probes are the splicer's. The result borrows from the image. False when memory runs out. */
bool spliced_kernel_coverage(const struct spliced_image *image, const struct spliced_kernel *kernel,
                             const struct splice_probe *probes, struct arena *arena,
                             struct site_coverage *out);
