/* Sites in all the functions of a cubin. A device function lives on the registers and the stack of
 * whichever kernel calls it, so its stubs must suit them all. */
#include <string.h>

#include "base/util.h"
#include "splice/rewrite.h"
#include "splice/site_patch.h"

enum { REGISTERS_IN_A_LANE = 512 /* of a quarter of a multiprocessor, which its warps share */ };

/* A function, and what the kernels that may run it have in common. */
struct shared_function {
    const struct spliced_kernel *kernel; /* the last of them */
    uint32_t kernel_section, kernel_count;
    struct site_request request;
    uint32_t number;   /* in the image's functions, if any probe is wanted */
    size_t first_call; /* in the module's calls */
    bool moves_stack_at_will;
};

struct site_pass {
    struct rewrite *rewrite;
    struct shared_function *functions; /* for each section */
    uint32_t *reached;                 /* the sections that one kernel may run */
    uint32_t *visited;                 /* for each section: the last walk that came by */
    uint32_t walk;
    uint64_t site_probes;
    struct site_patcher patcher;
};

/* The most registers with which as many warps fit as before. setmaxnreg shares out the count that
 * the kernel was compiled with, and a warp may be left with few. */
static unsigned site_budget(const struct function *function)
{
    uint32_t own = function->registers.value;
    unsigned warps = REGISTERS_IN_A_LANE / round_up(max_u64(own, FREE_REGISTERS), REGISTER_GRANULE);
    unsigned most = REGISTERS_IN_A_LANE / warps / REGISTER_GRANULE * REGISTER_GRANULE;

    if (function->exit_registers < SASS_MAX_REGISTER_BUDGET)
        return max_u64(min_u64(own, function->exit_registers), SASS_UNUSABLE_REGISTERS);
    return min_u64(min_u64(most, SASS_MAX_REGISTER_BUDGET),
                   max_u64(max_u64(own, function->register_limit), SASS_UNUSABLE_REGISTERS));
}

/* Lists the kernel's section, then its callees', and returns how many those are. */
static uint32_t list_reached(struct site_pass *pass, uint32_t kernel_section)
{
    const call_list *calls = &pass->rewrite->module.calls;
    uint32_t count = 1, kept = 0;

    pass->reached[0] = kernel_section;
    pass->visited[kernel_section] = ++pass->walk;
    for (uint32_t next = 0; next < count; next++) {
        uint32_t caller = pass->reached[next];

        if (caller)
            pass->reached[kept++] = caller;
        for (size_t i = pass->functions[caller].first_call;
             i < calls->count && calls->items[i].caller == caller; i++) {
            uint32_t callee = calls->items[i].callee;

            if (pass->visited[callee] != pass->walk)
                pass->reached[count++] = callee;
            pass->visited[callee] = pass->walk;
        }
    }
    return kept;
}

static uint64_t probes_of(const struct site_pass *pass, const struct spliced_kernel *kernel)
{
    return kernel->probed ? kernel->matched & pass->site_probes : 0;
}

static const char *why_no_stack(const struct rewrite *rewrite, uint32_t section)
{
    const struct function *function = &rewrite->module.functions[section];
    struct sass_word first;

    memcpy(&first, rewrite->cubin.data + cubin_section(&rewrite->cubin, section).sh_offset,
           sizeof first);
    if (function->stack_bytes.section && !function->entry_problem &&
        sass_loads_stack_pointer(first))
        return NULL;
    return "it needs a stack, and its kernel does not set one up in the usual way";
}

static void share_functions(struct site_pass *pass, const struct spliced_kernel *kernel,
                            uint32_t section)
{
    const struct function *own = &pass->rewrite->module.functions[section];
    uint64_t probes = probes_of(pass, kernel);
    uint32_t count = list_reached(pass, section), named = 0;

    for (uint32_t i = 0; i < count; i++)
        named = max_u64(named, pass->rewrite->module.functions[pass->reached[i]].registers.value);
    for (uint32_t i = 0; i < count; i++) {
        struct shared_function *function = &pass->functions[pass->reached[i]];
        struct site_stubs *stubs = &function->request.stubs;
        bool first = !function->kernel_count++;

        function->kernel = kernel;
        function->kernel_section = section;
        function->request.wanted |= probes;
        function->request.probes = first ? probes : function->request.probes & probes;
        if (!probes)
            continue;
        stubs->register_budget =
            min_u64(site_budget(own), first ? UINT32_MAX : stubs->register_budget);
        stubs->own_registers = max_u64(stubs->own_registers, named);
        if (!stubs->no_stack)
            stubs->no_stack = why_no_stack(pass->rewrite, section);
    }
}

/* A device function has no patch yet, unless it has exit probes. */
static int prepare_patch(struct rewrite *rewrite, struct site_request *request)
{
    struct patch *patch = &rewrite->patches[request->section];
    struct patch_request empty = {.section = request->section};
    int status = patch->text.items || !request->probes
                     ? 0
                     : patch_make(rewrite->splicer, &rewrite->module, &empty, patch, NULL);

    if (status)
        request->refusal = "its function's code or register count is damaged";
    if (rewrite->slots_offset + rewrite->slots_bytes + 2 * ID_SLOT_BYTES > CONSTANT_BANK_BYTES)
        request->refusal = "its module's 64 KiB of constant memory are full";
    request->most_words =
        patch->text.count +
        (SPLICE_MAX_ADDED_BYTES - min_u64(rewrite->added_bytes, SPLICE_MAX_ADDED_BYTES)) /
            sizeof(struct sass_word);
    return status == -ENOMEM ? status : 0;
}

/* A function that several kernels call reads its kernel's id from a slot that stays 0. */
static int patch_sites(struct site_pass *pass, uint32_t section, struct spliced_function *out)
{
    struct rewrite *rewrite = pass->rewrite;
    struct shared_function *function = &pass->functions[section];
    struct site_request *request = &function->request;
    struct patch *patch = &rewrite->patches[section];
    struct kernel_arg args[MAX_KERNEL_ARGS];
    uint32_t free_slot = rewrite->slots_offset + rewrite->slots_bytes;
    struct sass_site slots = {.maps_slot = rewrite->slots_offset,
                              .kernel_id_slot = free_slot + ID_SLOT_BYTES,
                              .args = args};

    out->kernel_unknown = function->kernel_count > 1;
    if (!out->kernel_unknown) {
        slots.kernel_id_slot = rewrite->slots_offset + function->kernel->id_slot;
        slots.arg_count = module_kernel_args(&rewrite->module, function->kernel_section, args);
    }
    request->section = section;
    request->stubs.slots = &slots;
    request->stubs.base_slot = free_slot;

    int status = prepare_patch(rewrite, request);
    size_t words = patch->text.count;

    if (!status)
        status = site_patcher_patch(&pass->patcher, request, patch, out);
    request->stubs.slots = NULL;
    if (status || !out->site_count) {
        patch->text.count = words;
        return status;
    }
    function->moves_stack_at_will = pass->patcher.analysis.stack_pointer_writes > 1;
    out->base_slot = rewrite->slots_bytes;
    rewrite->slots_bytes += (1 + out->kernel_unknown) * ID_SLOT_BYTES;
    rewrite->added_bytes += (patch->text.count - words) * sizeof(struct sass_word);
    patch->registers = max_u64(patch->registers, request->stubs.registers);
    return sass_finish(&patch->text, NULL);
}

static int patch_function(struct site_pass *pass, uint32_t section)
{
    struct spliced_image *image = pass->rewrite->image;
    const struct function *function = &pass->rewrite->module.functions[section];
    struct spliced_function *out = &image->functions[image->function_count];

    pass->functions[section].number = image->function_count++;
    out->name =
        arena_strdup(&image->arena, cubin_symbol_name(&pass->rewrite->cubin, function->symbol));
    out->section = section;
    out->code_hash = function->code_hash;
    return out->name ? patch_sites(pass, section, out) : -ENOMEM;
}

/* Stubs use what lies below the deepest frame. With calls or alloca, the recorded size may not say
 * how deep that is; the kernel then counts on the driver's default. */
static int grow_stack(struct rewrite *rewrite, uint32_t section, uint32_t needed, bool is_bounded)
{
    struct patch *patch = &rewrite->patches[section];
    uint32_t own = rewrite->module.functions[section].stack_bytes.value;
    uint32_t so_far = patch->stack_bytes == STACK_UNKNOWN ? 0 : patch->stack_bytes;

    if (own == STACK_UNKNOWN || (!is_bounded && own < DEFAULT_STACK_BYTES))
        own = DEFAULT_STACK_BYTES;
    patch->stack_bytes = max_u64(so_far, own + needed);
    if (!sass_loads_stack_pointer(patch->text.items[0]))
        return 0; /* entry probes have settled it */

    int status =
        sass_attach_entry(&patch->text, &(struct sass_site){.settles_stack_pointer = true}, NULL);

    return status ? status : sass_finish(&patch->text, NULL);
}

/* Gives the kernel its list of functions, and the registers and stack that their stubs need. */
static int provide_for_functions(struct site_pass *pass, struct spliced_kernel *kernel,
                                 uint32_t section)
{
    struct rewrite *rewrite = pass->rewrite;
    struct patch *patch = &rewrite->patches[section];
    uint32_t count = list_reached(pass, section), stack_bytes = 0;
    uint32_t *numbers = arena_alloc(&rewrite->image->arena, count, sizeof *numbers);

    if (!numbers)
        return -ENOMEM;
    for (uint32_t i = 0; i < count; i++) {
        const struct shared_function *function = &pass->functions[pass->reached[i]];

        numbers[i] = function->number;
        patch->registers = max_u64(patch->registers, function->request.stubs.registers);
        stack_bytes = max_u64(stack_bytes, function->request.stubs.stack_bytes);
    }
    kernel->functions = numbers;
    kernel->function_count = count;
    if (!stack_bytes)
        return 0;
    return grow_stack(rewrite, section, stack_bytes,
                      count == 1 && !pass->functions[section].moves_stack_at_will);
}

static int run_pass(struct site_pass *pass)
{
    struct rewrite *rewrite = pass->rewrite;
    struct spliced_image *image = rewrite->image;
    uint32_t sections = rewrite->cubin.section_count, wanted = 0;
    int status = 0;

    for (size_t i = rewrite->module.calls.count; i-- > 0;)
        pass->functions[rewrite->module.calls.items[i].caller].first_call = i;
    for (size_t i = 0; i < image->kernel_count; i++)
        share_functions(pass, &image->kernels[i], rewrite->kernel_sections[i]);
    for (uint32_t i = 1; i < sections; i++)
        wanted += pass->functions[i].request.wanted != 0;
    image->functions = arena_alloc(&image->arena, wanted + 1, sizeof *image->functions);
    if (!image->functions)
        return -ENOMEM;
    for (uint32_t i = 1; !status && i < sections; i++) {
        if (pass->functions[i].request.wanted)
            status = patch_function(pass, i);
    }
    for (size_t i = 0; !status && i < image->kernel_count; i++) {
        if (probes_of(pass, &image->kernels[i]))
            status = provide_for_functions(pass, &image->kernels[i], rewrite->kernel_sections[i]);
    }
    return status;
}

int rewrite_sites(struct rewrite *rewrite)
{
    uint32_t sections = rewrite->cubin.section_count;
    struct site_pass pass = {
        rewrite,
        .site_probes = splicer_probes_of_kind(rewrite->splicer, PROBE_BEFORE_SITE) |
                       splicer_probes_of_kind(rewrite->splicer, PROBE_AFTER_SITE),
        .patcher = {rewrite->splicer, &rewrite->module, .arena = &rewrite->image->arena},
    };

    if (!pass.site_probes)
        return 0;
    pass.functions = arena_alloc(&rewrite->scratch, sections, sizeof *pass.functions);
    pass.reached = arena_alloc(&rewrite->scratch, sections, sizeof *pass.reached);
    pass.visited = arena_alloc(&rewrite->scratch, sections, sizeof *pass.visited);

    bool done = pass.functions && pass.reached && pass.visited && !run_pass(&pass);

    site_patcher_free(&pass.patcher);
    return done ? 0 : error_no_memory(rewrite->error);
}
