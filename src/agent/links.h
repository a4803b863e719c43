/* What the application gives to the driver's linker, whose cubins carry no PTX. It is remembered
 * only where the PTX back end may be used, and only for the last few links. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "driver/driver.h"

typedef VEC(struct link_input) link_inputs;

struct link_recipe {
    link_inputs inputs;
    struct jit_options jit;
    struct arena arena; /* holds the inputs' data and the options */
};

/* After the application's calls. They pass the result on. */
cu_result links_note_create(cu_result result, const cu_link *link, struct jit_options jit);
cu_result links_note_data(cu_result result, cu_link link, struct link_input input,
                          struct jit_options jit);
cu_result links_note_file(cu_result result, cu_link link, unsigned kind, const char *path,
                          struct jit_options jit);
cu_result links_note_complete(cu_result result, cu_link link, void *const *cubin);

/* Copies how the cubin was made, if that is known. Always call link_recipe_free. */
bool links_find(const void *cubin, size_t size, struct link_recipe *out);
void link_recipe_free(struct link_recipe *recipe);
