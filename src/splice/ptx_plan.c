/* Decides which text each kernel runs. A device function that several kernels call is copied for
 * each that has probes for it, so that the others run it unchanged and its probes know their
 * kernel. One that cannot be copied gets the probes that all its kernels have in common. */
#include "base/util.h"
#include "splice/ptx_rewrite.h"

enum { LEAST_BUDGET = 32, MOST_REGISTERS = 255, REGISTER_STEP = 8, ANY_BLOCK_BUDGET = 64 };

struct plan {
    struct ptx_rewrite *rewrite;
    ptx_function_list reached; /* by the kernel at hand, which is the first */
    struct ptx_node traits;    /* of the device functions among those, together */
};

static uint64_t site_probes(const struct ptx_rewrite *rewrite)
{
    return rewrite->before_probes | rewrite->after_probes;
}

static int reach(struct plan *plan, size_t kernel)
{
    struct ptx_rewrite *rewrite = plan->rewrite;

    if (!ptx_calls_reach(&rewrite->calls, rewrite->kernel_functions[kernel], &plan->reached))
        return error_no_memory(rewrite->error);
    plan->traits = (struct ptx_node){0};
    for (size_t i = 0; i < plan->reached.count; i++) {
        const struct ptx_node *node = &rewrite->calls.nodes[plan->reached.items[i]];

        plan->traits.has_exit |= i && node->has_exit;
        plan->traits.sets_registers |= node->sets_registers;
        plan->traits.has_warpgroup_mma |= node->has_warpgroup_mma;
    }
    return 0;
}

static int count_users(struct plan *plan)
{
    struct ptx_rewrite *rewrite = plan->rewrite;
    int status = 0;

    for (size_t i = 0; i < rewrite->module.functions.count; i++)
        rewrite->outcomes[i] = (struct ptx_outcome){.common_probes = UINT64_MAX};
    for (size_t i = 0; !status && i < rewrite->image->kernel_count; i++) {
        const struct spliced_kernel *kernel = &rewrite->image->kernels[i];
        uint64_t probes = kernel->probed ? kernel->matched : 0;

        status = reach(plan, i);
        vec_for_each (function, &plan->reached) {
            rewrite->outcomes[*function].user_count++;
            rewrite->outcomes[*function].some_probes |= probes;
            rewrite->outcomes[*function].common_probes &= probes;
        }
    }
    return status;
}

static bool is_shared(const struct ptx_rewrite *rewrite, uint32_t function)
{
    return rewrite->outcomes[function].user_count > 1 && !ptx_is_copied(rewrite, function);
}

/* Half of a kernel's exits would be worse than none. */
static const char *exit_problem(const struct plan *plan, const struct spliced_kernel *kernel)
{
    const struct ptx_rewrite *rewrite = plan->rewrite;
    uint64_t probes = kernel->matched & rewrite->exit_probes;
    struct probe_text needs = ptx_needs(rewrite, probes);

    for (size_t i = 1; probes && i < plan->reached.count; i++) {
        uint32_t function = plan->reached.items[i];
        const struct ptx_outcome *outcome = &rewrite->outcomes[function];
        bool shared = is_shared(rewrite, function);

        if (!rewrite->calls.nodes[function].has_exit)
            continue;
        if (shared && (outcome->some_probes ^ outcome->common_probes) & rewrite->exit_probes)
            return "its threads may end in a device function that it shares with a kernel that "
                   "has other exit probes, or none";
        if (needs.arguments || (shared && needs.inputs & 1u << IR_KERNEL_ID))
            return "its threads may end in a separate device function, where an exit probe cannot "
                   "read the kernel's id or arguments";
    }
    return NULL;
}

/* A kernel that is refused has no exit probes, which may rule out others. */
static int settle_kernels(struct plan *plan)
{
    struct spliced_image *image = plan->rewrite->image;
    int status = 0;

    for (bool changed = true; !status && changed;) {
        changed = false;
        status = count_users(plan);
        for (size_t i = 0; !status && i < image->kernel_count; i++) {
            struct spliced_kernel *kernel = &image->kernels[i];

            if (!kernel->probed)
                continue;
            status = reach(plan, i);
            kernel->reason = exit_problem(plan, kernel);
            kernel->probed = !kernel->reason;
            changed |= !kernel->probed;
        }
    }
    return status;
}

/* As for machine code, what keeps its occupancy. 0 leaves the kernel's own directives to decide. */
static unsigned register_limit(const struct plan *plan, const struct spliced_kernel *kernel)
{
    const struct ptx_function *function =
        &plan->rewrite->module.functions.items[*plan->reached.items];
    uint64_t own = MOST_REGISTERS;

    if (function->register_limit.length)
        ptx_integer(function->register_limit, &own);
    if (plan->traits.sets_registers)
        return kernel->registers;
    if (kernel->registers)
        return min_u64(max_u64(round_up(kernel->registers, REGISTER_STEP), LEAST_BUDGET),
                       min_u64(own, MOST_REGISTERS));
    if (function->register_limit.length || function->has_block_bound ||
        plan->traits.has_warpgroup_mma)
        return 0;
    return ANY_BLOCK_BUDGET;
}

/* A probe may enlarge a frame, and nobody knows how many of this one the stack must hold. */
static int check_recursion(struct ptx_rewrite *rewrite, struct ptx_patch_request *request)
{
    int recurses = request->probes & site_probes(rewrite) &&
                           !rewrite->module.functions.items[request->function].is_kernel
                       ? ptx_calls_recurse(&rewrite->calls, request->function)
                       : 0;

    if (recurses > 0)
        request->site_problem = "its function is recursive, and could outgrow the stack";
    return recurses < 0 ? recurses : 0;
}

static int patch(struct ptx_rewrite *rewrite, struct ptx_patch_request *request,
                 struct error *reason)
{
    struct ptx_outcome *outcome = &rewrite->outcomes[request->function];
    int status = check_recursion(rewrite, request);

    if (!status)
        status = ptx_patch(rewrite, request,
                           request->is_copy ? &outcome->copies : &outcome->replacement, reason);
    outcome->record = rewrite->records.count - 1;
    return status;
}

static int patch_shared(struct ptx_rewrite *rewrite, uint32_t function, struct error *reason)
{
    struct ptx_outcome *outcome = &rewrite->outcomes[function];
    struct ptx_patch_request request = {
        .function = function,
        .probes = (outcome->some_probes & site_probes(rewrite)) |
                  (outcome->common_probes & rewrite->exit_probes),
    };

    if (outcome->replacement.bytes.count)
        return 0;
    if ((outcome->some_probes ^ outcome->common_probes) & site_probes(rewrite))
        request.site_problem =
            "its function is shared with a kernel that has other probes, or none";
    return patch(rewrite, &request, reason);
}

static int patch_own(struct ptx_rewrite *rewrite, struct ptx_patch_request request,
                     struct error *reason)
{
    struct ptx_outcome *outcome = &rewrite->outcomes[request.function];

    request.is_copy = ptx_is_copied(rewrite, request.function);
    if (request.is_copy) {
        ptx_write_copy_header(rewrite, request.function, request.kernel, &outcome->prototypes);
        ptx_printf(&outcome->prototypes, ";\n");
    }
    return patch(rewrite, &request, reason);
}

static int patch_kernel(struct plan *plan, struct spliced_kernel *kernel, struct error *reason)
{
    struct ptx_rewrite *rewrite = plan->rewrite;
    bool has_sites = kernel->matched & site_probes(rewrite);
    bool goes_deep = has_sites || (plan->traits.has_exit && kernel->matched & rewrite->exit_probes);
    size_t count = goes_deep ? plan->reached.count : 1;
    uint32_t *records = arena_alloc(&rewrite->image->arena, count, sizeof *records);
    int status = records ? 0 : error_no_memory(reason);

    kernel->id_slot = rewrite->slots_bytes;
    rewrite->slots_bytes += sizeof(uint32_t);
    for (size_t i = 0; !status && i < count; i++) {
        struct ptx_patch_request request = {
            .function = plan->reached.items[i],
            .probes = kernel->matched & ~(i ? rewrite->entry_probes : 0),
            .kernel = kernel,
            .calls_copies = goes_deep,
            .register_limit = i ? 0 : register_limit(plan, kernel),
        };

        status = is_shared(rewrite, request.function)
                     ? patch_shared(rewrite, request.function, reason)
                     : patch_own(rewrite, request, reason);
        records[i] = rewrite->outcomes[request.function].record;
    }
    if (has_sites) {
        kernel->functions = records;
        kernel->function_count = count;
    }
    return status;
}

int ptx_patch_kernels(struct ptx_rewrite *rewrite, struct error *reason)
{
    struct plan plan = {.rewrite = rewrite};
    int status = settle_kernels(&plan);

    for (size_t i = 0; !status && i < rewrite->image->kernel_count; i++) {
        if (!rewrite->image->kernels[i].probed)
            continue;
        status = reach(&plan, i);
        if (!status)
            status = patch_kernel(&plan, &rewrite->image->kernels[i], reason);
    }
    vec_free(&plan.reached);
    return status;
}
