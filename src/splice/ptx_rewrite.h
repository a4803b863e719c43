/* What the files of the PTX splicer share. Sets of probes are masks of their indices. */
#pragma once

#include "ptx/calls.h"
#include "ptx/generate.h"
#include "ptx/site.h"
#include "splice/ptx_splice.h"
#include "splice/splicer.h"

/* A program's text, and what it reads. */
struct probe_text {
    struct ptx_block block;
    uint32_t inputs;    /* a bit for each enum ir_special */
    uint64_t arguments; /* a bit for each argument of the kernel */
    uint32_t local_bytes;
    bool reads_clock;
};

/* A probe's program, or its variants in their order. */
struct probe_texts {
    struct probe_text *items;
    uint32_t count;
    struct probe_text most; /* what any of them needs; it has no text */
};

/* What the kernels that reach a function ask of it, and what becomes of it. */
struct ptx_outcome {
    uint32_t user_count;
    uint64_t some_probes, common_probes; /* of its users */
    uint32_t record;                     /* the index in records of its latest text */
    struct ptx_text replacement;         /* of its statements, unless empty */
    struct ptx_text prototypes, copies;  /* go before and after them */
};

struct ptx_rewrite {
    struct splicer *splicer;
    struct spliced_image *image;
    struct error *error;
    struct ptx_module module;
    struct ptx_calls calls;
    struct ptx_walk walk;
    struct arena scratch;
    struct probe_texts texts[SPLICE_MAX_PROBES];
    uint64_t entry_probes, exit_probes, before_probes, after_probes;
    uint32_t *kernel_functions;   /* for each of the image's kernels */
    struct ptx_outcome *outcomes; /* for each function */
    const char **paths;           /* for each of the module's files, once a site names it */
    VEC(struct spliced_function) records;
    uint32_t slots_bytes;
    size_t added_bytes;
    unsigned version; /* that the texts need */
};

/* One function's part in one kernel, or in several. */
struct ptx_patch_request {
    uint32_t function;
    uint64_t probes;
    const struct spliced_kernel *kernel; /* NULL if several run this text */
    bool is_copy, calls_copies;
    unsigned register_limit;  /* to declare, or 0 */
    const char *site_problem; /* if not NULL, the sites are counted and left alone */
};

/* Makes the texts of those probes that have none yet. Fails with a reason. */
int ptx_make_texts(struct ptx_rewrite *rewrite, uint64_t probes, struct error *reason);
void ptx_free_texts(struct ptx_rewrite *rewrite);
/* What any of the probes needs. */
struct probe_text ptx_needs(const struct ptx_rewrite *rewrite, uint64_t probes);

/* Whether a kernel with probes for its device functions gets a copy of this one. */
static inline bool ptx_is_copied(const struct ptx_rewrite *rewrite, uint32_t function)
{
    const struct ptx_node *node = &rewrite->calls.nodes[function];

    return !node->is_unique && (rewrite->outcomes[function].user_count > 1 || node->is_exported);
}

/* Appends the function's header under the name of its copy for the kernel. */
void ptx_write_copy_header(const struct ptx_rewrite *rewrite, uint32_t function,
                           const struct spliced_kernel *kernel, struct ptx_text *out);

/* Appends the function with its probes, and if any is at sites, adds a record of them.
 * Fails with -EFBIG and a reason if the text grows too long. */
int ptx_patch(struct ptx_rewrite *rewrite, const struct ptx_patch_request *request,
              struct ptx_text *out, struct error *reason);

/* Collects the sites of one function. A zeroed one is empty. */
struct ptx_record {
    VEC(struct spliced_site) sites;
    VEC(struct site_source) sources;
    VEC(struct uncovered_sites) uncovered;
    uint32_t filtered_count;
    bool failed; /* for lack of memory */
};

/* For the walk's instruction. Returns the site's index. */
uint32_t ptx_record_site(struct ptx_rewrite *rewrite, struct ptx_record *record,
                         const struct ptx_site *site);
void ptx_record_uncovered(struct ptx_record *record, const char *opcode, const char *reason);
/* Moves it to the rewrite's records, and takes a slot if it has sites. False without memory. */
bool ptx_record_finish(struct ptx_rewrite *rewrite, struct ptx_record *record,
                       const struct ptx_function *function, bool kernel_unknown);
void ptx_record_free(struct ptx_record *record);

uint64_t ptx_code_hash(const struct ptx_module *module, const struct ptx_function *function);

/* Writes the outcomes for the kernels that are probed, and may refuse some. Fails as ptx_patch. */
int ptx_patch_kernels(struct ptx_rewrite *rewrite, struct error *reason);

/* Puts the module together, with the outcomes and the slots. */
int ptx_write_module(struct ptx_rewrite *rewrite);
