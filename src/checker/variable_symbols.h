/* The variables of a linked sm_90 cubin, and moving its __managed__ ones to an address of our own.
 *
 * Kernels reach a variable only through relocations. A moved one's are applied here and deleted,
 * and its symbol stays as a plain __device__ variable that nothing uses. */
#pragma once

#include "base/arena.h"
#include "base/file.h"
#include "base/vec.h"

struct variable {
    const char *name;
    uint64_t size;
    uint32_t symbol;
    bool is_managed;
    bool is_reached; /* by the module's code or data */
    /* It is managed, has no address in its initial value, and every relocation is understood. */
    bool is_movable;
    uint64_t offset; /* of a movable one, among the moved */
};

struct variable_list {
    VEC(struct variable) all; /* by symbol */
    uint64_t movable_bytes;
    struct arena names;
};

/* Always call variable_list_free. */
int variable_list_read(struct variable_list *list, struct bytes image, struct error *error);
void variable_list_free(struct variable_list *list);

/* Changes the cubin that was read, and writes the initial values. The store is movable_bytes of
 * zeros, and begins a page. */
void variable_list_move(const struct variable_list *list, struct bytes image, uint8_t *store);
