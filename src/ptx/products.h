/* Where a probe would change a kernel's rounding.
 *
 * ptxas may fuse a mul and an add that name no rounding mode, but only within a basic block, and a
 * probe's branches and predicated accesses end one. Which pairs it fuses is its own business, so no
 * probe goes between any product and the last add of it in that block. */
#pragma once

#include "ptx/module.h"

struct ptx_products {
    /* For each statement from the function's first: whether such a product waits before it. */
    bool *waits;
    uint32_t longest; /* run of statements before which one does */
};

/* False when memory runs out. Always release waits with free. */
bool ptx_find_products(const struct ptx_module *module, const struct ptx_function *function,
                       struct ptx_products *out);
