/* A reader's copy of the sites that agents have published. A zeroed one is empty. Not thread-safe.
 */
#pragma once

#include "abi/shared_sites.h"
#include "base/vec.h"
#include "splice/coverage.h"

struct site_function {
    const char *name; /* mangled */
    char *demangled;  /* see site_function_demangle */
    uint32_t first_id, site_count;
    bool through_ptx;
};

/* Only the texts outlast the next site_table_read. */
struct traced_site {
    uint32_t id;
    struct site_function *function;
    bool is_described; /* else the rest is zero: there was no room for it */
    struct spliced_site site;
    struct site_source source;
};

struct kernel_coverage {
    uint32_t kernel_id;
    struct site_coverage coverage;
};

struct site_table {
    uint32_t site_count; /* the ids are 1 to this */
    uint64_t described_count;
    VEC(struct site_function) functions;
    VEC(const struct shared_site_run *) runs; /* by id */
    VEC(struct kernel_coverage) kernels;
    bool damaged;
    struct arena arena;
};

/* Adds what has been published since the last call. Fails only when memory runs out. */
int site_table_read(struct site_table *table, const struct shared_memory *shared);
void site_table_free(struct site_table *table);

/* False if no site has the id. */
bool site_table_find(const struct site_table *table, uint32_t id, struct traced_site *out);

/* The same, but reads on if the site is not described yet. */
bool site_table_fetch(struct site_table *table, const struct shared_memory *shared, uint32_t id,
                      struct traced_site *out);

/* Lasts as long as the table. */
const char *site_function_demangle(struct site_function *function);
