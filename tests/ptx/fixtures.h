/* What the PTX tests work on: modules written by hand and by nvcc, and probes. */
#pragma once

#include "splice/ptx_splice.h"
#include "support/test.h"

/* Each has a NUL after it that is not counted; release with free(data). */
struct bytes written_module(const char *name);
/* Skips the test if nvcc was not there to build it. */
struct bytes built_file(const char *name);

enum test_program {
    COUNTS,       /* adds 1 to a map */
    READS_KERNEL, /* stores the kernel's id */
    READS_ALL,    /* that, the first arguments, and by way of its stack, all that a site has */
    READS_SITE,   /* one program for all shapes that reads every input, so it may not assemble */
    TEST_PROGRAMS,
};

enum { ALL_CLASSES = (1 << SITE_CLASSES) - 1 };

/* One at sites asks for all classes. */
struct splice_probe test_probe(enum probe_kind kind, const char *patterns, enum test_program which);

/* compiled may be NULL. */
struct spliced_image splice_text(struct bytes text, const struct cubin *compiled,
                                 const struct splice_probe *probes, size_t count);

size_t count_parts(const void *text, const char *part);
void assert_contains(const void *text, const char *part);
void assert_succeeded(int status, const struct error *error);
