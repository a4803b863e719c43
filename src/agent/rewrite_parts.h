/* What the two ways of rewriting an image share. */
#pragma once

#include "agent/links.h"
#include "agent/rewrite.h"

#define NOT_WANTED "no probe asks for its kernels"

enum { MAX_JIT_OPTIONS = 64 };

/* The process's one splicer. Unlock it unless this fails. */
int rewrite_lock_splicer(struct splicer **out, struct error *error);
void rewrite_unlock_splicer(void);

/* Lists the kernels of code that may never get as far as the splicer. Compiling is slow, and the
 * driver might have put it off for good. False if no probe can match. */
bool rewrite_take_census(const void *code, size_t size, struct spliced_image *image);

/* Gives a cubin for rewrite->arch. */
int rewrite_link(const struct rewrite *rewrite, const struct link_input *inputs, size_t count,
                 const struct jit_options *jit, struct bytes *cubin, struct error *error);

/* The fat binaries that a program built with separate compilation was linked from. */
int rewrite_list_parts(const struct image *image, link_inputs *out, struct error *error);

bool rewrite_ptx_is_forced(void);

/* Whether the GPUs would all run code that comes from one PTX text of the image. */
bool rewrite_ptx_serves_all(const struct image *image, const struct gpu_kinds *gpus);

/* Both leave the probed cubin in the module's image. The second also gives its PTX. */
int rewrite_machine_code(struct rewrite *rewrite, struct loaded_module *module,
                         struct error *error);
int rewrite_ptx(struct rewrite *rewrite, struct loaded_module *module, struct bytes *text,
                struct error *error);
