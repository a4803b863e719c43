/* Stands in for the checker around the real engine and the real publishing, so that a test decides
 * what is found. It runs under `warpbee race`. */
#pragma once

#include "checker/checker.h"
#include "checker/notes.h"
#include "checker/publish.h"

enum { STAGED_START = 0x10000, STAGED_SIZE = 4096, STAGED_OFFSET = 16, STAGED_ACCESS_BYTES = 4 };

/* The sites of the kernel that staged_kernel lists. */
enum { SITE_WITH_LINE = 1, SITE_IN_CUDA_HEADER, SITE_WITHOUT_LINE, SITE_INLINED, STAGED_SITES = 4 };

struct staged_access {
    struct note note;
    uint64_t site; /* 0 takes the note's place */
    bool writes;
    enum race_scope scope;
};

void staged_start(void);

/* The caller's stack. */
uint32_t staged_place(void);

/* Lists a probed kernel, and gives its id. */
uint32_t staged_kernel(const char *name);

/* Two accesses to a fresh allocation, with an order of that strength between them. */
void staged_pair(struct staged_access first, struct staged_access second, enum race_strength order,
                 enum race_memory_kind kind, struct note allocation);

/* An access outside every allocation. */
void staged_stray_access(void);
