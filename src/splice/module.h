/* What the code and attributes of a linked sm_90 cubin say about each of its functions. */
#pragma once

#include "abi/helper.h"
#include "abi/launch.h"
#include "base/vec.h"
#include "splice/cubin.h"

enum { CONSTANT_BANK_BYTES = 64 << 10 };

#define STACK_UNKNOWN UINT32_MAX /* recursion that the compiler could not bound */

typedef VEC(uint32_t) offset_list;

/* A number in an attribute, and where to change it. */
struct recorded {
    uint32_t value;
    uint32_t section, offset; /* 0 if there is no such attribute */
};

/* A section of code: a kernel with its subroutines, or with -G or -rdc a device function. */
struct function {
    bool is_code; /* else the section holds something else, and the rest is zero */
    uint32_t kernel_count;
    uint32_t symbol;         /* that names it, or 0 */
    VEC(uint32_t) relocated; /* the indices of the instructions that the loader changes */
    uint32_t attributes;     /* the section that holds its own, or 0 */
    uint64_t code_hash;
    struct recorded registers, frame_bytes, stack_bytes;
    uint32_t register_limit; /* that it was compiled under */
    uint32_t exit_registers; /* the fewest that setmaxnreg may leave a warp with */
    uint32_t driver_calls;   /* instructions that call vprintf, malloc and the like */
    bool has_exit, calls_through_pointer;
    bool address_taken;                       /* so a call through a pointer may lead here */
    const char *problem;                      /* why nothing can be patched, or NULL */
    const char *entry_problem, *exit_problem; /* why that site cannot be patched, or NULL */
    /* Not 0 for a device function that has or leads to an EXIT, and for the kernels that reach
     * one. Those that are linked by such calls have the same number, which is a section's. */
    uint32_t exit_group;
};

/* Both are sections; the callee is not a kernel. Section 0 holds no code, so it stands for the
 * target of a call through a pointer, and calls every function whose address is taken. */
struct call {
    uint32_t caller, callee;
};

typedef VEC(struct call) call_list;

struct module {
    const struct cubin *cubin;
    struct function *functions; /* one for each section */
    call_list calls;            /* in order of caller */
    bool launches_from_device;
};

/* The cubin must be editable and outlive the module. Always call module_free. */
int module_read(const struct cubin *cubin, struct module *out, struct error *error);
void module_free(struct module *module);

/* Lists the byte offsets that the function's indirect branches lead to. False without memory. */
bool module_jump_targets(const struct module *module, uint32_t section, offset_list *out);

/* Fills args with offsets in constant bank 0, and returns how many there are. */
uint32_t module_kernel_args(const struct module *module, uint32_t section,
                            struct kernel_arg args[MAX_KERNEL_ARGS]);
