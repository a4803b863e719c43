/* A table of names in nested scopes. A zeroed one is empty. */
#pragma once

#include "ptx/module.h"

struct ptx_name {
    struct ptx_span text;
    uint32_t value;
    uint32_t previous; /* in its bucket: 1 more than an index, or 0 */
};

struct ptx_names {
    VEC(struct ptx_name) entries;
    VEC(uint32_t) buckets;
};

/* A later name hides an earlier one. False when memory runs out. */
bool ptx_names_add(struct ptx_names *names, struct ptx_span text, uint32_t value);
/* Forgets all but the first count. */
void ptx_names_keep(struct ptx_names *names, size_t count);
/* The latest entry, or NULL. */
struct ptx_name *ptx_names_find(const struct ptx_names *names, struct ptx_span text);
void ptx_names_free(struct ptx_names *names);

/* What a name means in a table of the module's variables, with their indices as values.
 * %r7 is found as %r<8>. NULL if it is not declared. */
const struct ptx_variable *ptx_find_variable(const struct ptx_module *module,
                                             const struct ptx_names *names, struct ptx_span text);
