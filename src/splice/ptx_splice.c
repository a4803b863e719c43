#include "splice/ptx_splice.h"
#include "splice/lines.h"

#include "base/util.h"
#include "splice/attribute.h"
#include "splice/module.h"
#include "splice/ptx_rewrite.h"

enum { ADDRESS_SLOT_BYTES = 8 };

static int list_kernels(struct ptx_rewrite *rewrite)
{
    const struct ptx_module *module = &rewrite->module;
    struct spliced_image *image = rewrite->image;
    size_t most = module->functions.count + 1;

    image->kernels = arena_alloc(&image->arena, most, sizeof *image->kernels);
    rewrite->kernel_functions = arena_alloc(&rewrite->scratch, most, sizeof(uint32_t));
    if (!image->kernels || !rewrite->kernel_functions)
        return error_no_memory(rewrite->error);
    vec_for_each (function, &module->functions) {
        struct ptx_span name = function->name;

        if (!ptx_has_body(function)) {
            image->launches_from_device |= memmem(name.at, name.length, "LaunchDevice", 12) ||
                                           memmem(name.at, name.length, "GraphLaunch", 11);
        } else if (function->is_kernel) {
            struct spliced_kernel *kernel = &image->kernels[image->kernel_count];

            rewrite->kernel_functions[image->kernel_count++] = function - module->functions.items;
            kernel->name = arena_printf(&image->arena, "%.*s", PTX_SPAN(name));
            if (!kernel->name)
                return error_no_memory(rewrite->error);
            kernel->code_hash = ptx_code_hash(module, function);
            kernel->matched = splicer_match(rewrite->splicer, kernel->name);
            kernel->through_ptx = true;
        }
    }
    return 0;
}

static int read_resources(struct ptx_rewrite *rewrite, const struct cubin *cubin)
{
    struct spliced_image *image = rewrite->image;
    uint32_t index = cubin_find_section(cubin, ".nv.info");
    Elf64_Shdr section = index ? cubin_section(cubin, index) : (Elf64_Shdr){0};
    struct ptx_names kernels = {0};
    bool enough_memory = true;

    if (!index || !cubin_section_has_bytes(&section))
        return 0;
    for (size_t i = 0; i < image->kernel_count; i++)
        enough_memory &= ptx_names_add(&kernels, ptx_span_of(image->kernels[i].name), i);
    for (struct attribute attribute = {0};
         attribute_next(cubin->data + section.sh_offset, section.sh_size, &attribute);) {
        if (attribute.size != 8 || load_u32(attribute.data) >= cubin->symbol_count)
            continue;

        const char *name = cubin_symbol_name(cubin, load_u32(attribute.data));
        const struct ptx_name *found = ptx_names_find(&kernels, ptx_span_of(name));
        uint32_t value = load_u32(attribute.data + 4);

        if (found && attribute.id == ATTRIBUTE_REGISTERS)
            image->kernels[found->value].registers = value;
        if (found && attribute.id == ATTRIBUTE_STACK_SIZE && value != STACK_UNKNOWN)
            image->kernels[found->value].local_bytes = value;
    }
    ptx_names_free(&kernels);
    return enough_memory ? 0 : error_no_memory(rewrite->error);
}

/* Says why no kernel of the module can be probed, if that is so. */
static int check_module(struct ptx_rewrite *rewrite, struct error *reason)
{
    uint64_t constant_bytes = 0;

    if (rewrite->module.address_bits != 64)
        return error_set(reason, ENOTSUP, "its PTX has 32-bit addresses");
    vec_for_each (variable, &rewrite->module.variables) {
        if (ptx_is(variable->name, SPLICE_SLOTS_SYMBOL))
            return error_set(reason, ENOTSUP, "its PTX has probes already");
        if (ptx_starts_with(variable->name, "%wb_") || ptx_is(variable->name, PTX_LOCAL))
            return error_set(reason, ENOTSUP, "its PTX uses the name %.*s, which probes need",
                             PTX_SPAN(variable->name));
        if (variable->space == PTX_CONST_SPACE && !variable->is_extern)
            constant_bytes = round_up(constant_bytes, variable->align) + variable->bytes;
    }
    rewrite->image->constant_bytes = min_u64(constant_bytes, CONSTANT_BANK_BYTES);
    return 0;
}

/* Leaves a kernel alone. Only a lack of memory stays a failure. */
static int refuse(struct ptx_rewrite *rewrite, struct spliced_kernel *kernel, int status,
                  const struct error *reason)
{
    kernel->probed = false;
    kernel->function_count = 0;
    kernel->reason = status == -ENOMEM ? NULL : arena_strdup(&rewrite->image->arena, reason->text);
    return kernel->reason ? 0 : error_no_memory(rewrite->error);
}

static int admit_kernels(struct ptx_rewrite *rewrite)
{
    int status = 0;

    for (size_t i = 0; !status && i < rewrite->image->kernel_count; i++) {
        struct spliced_kernel *kernel = &rewrite->image->kernels[i];
        struct error reason;

        kernel->probed = kernel->matched != 0;
        status = ptx_make_texts(rewrite, kernel->matched, &reason);
        if (status)
            status = refuse(rewrite, kernel, status, &reason);
    }
    return status;
}

static bool any_is_probed(const struct spliced_image *image)
{
    for (size_t i = 0; i < image->kernel_count; i++) {
        if (image->kernels[i].probed)
            return true;
    }
    return false;
}

static int report_additions(struct ptx_rewrite *rewrite, struct error *reason)
{
    struct spliced_image *image = rewrite->image;
    uint32_t slots_bytes = round_up(rewrite->slots_bytes, ADDRESS_SLOT_BYTES);
    uint32_t end = round_up(image->constant_bytes, ADDRESS_SLOT_BYTES) + slots_bytes;

    if (end > CONSTANT_BANK_BYTES)
        return error_set(reason, ENOSPC, "its module's 64 KiB of constant memory are full");
    image->slots_bytes = slots_bytes;
    image->added_constant_bytes = end - image->constant_bytes;
    image->function_count = rewrite->records.count;
    if (image->function_count)
        image->functions = arena_copy(&image->arena, rewrite->records.items,
                                      image->function_count * sizeof *image->functions);
    return image->function_count && !image->functions ? error_no_memory(reason) : 0;
}

/* Fails with a reason that holds for all kernels. */
static int probe_kernels(struct ptx_rewrite *rewrite, struct error *reason)
{
    const struct ptx_module *module = &rewrite->module;
    int status = check_module(rewrite, reason);

    if (!status)
        status = admit_kernels(rewrite);
    if (status || !any_is_probed(rewrite->image))
        return status;
    rewrite->outcomes =
        arena_alloc(&rewrite->scratch, module->functions.count, sizeof *rewrite->outcomes);
    rewrite->paths = arena_alloc(&rewrite->scratch, module->files.count + 1, sizeof(char *));
    ptx_walk_start(&rewrite->walk, module);
    if (!rewrite->outcomes || !rewrite->paths || !ptx_calls_read(module, &rewrite->calls))
        return error_no_memory(reason);
    status = ptx_patch_kernels(rewrite, reason);
    if (status || !any_is_probed(rewrite->image))
        return status;
    status = report_additions(rewrite, reason);
    return status ? status : ptx_write_module(rewrite);
}

static int probe_or_refuse(struct ptx_rewrite *rewrite)
{
    struct error reason;
    int refusal = probe_kernels(rewrite, &reason), status = 0;

    for (size_t i = 0; refusal && !status && i < rewrite->image->kernel_count; i++) {
        if (rewrite->image->kernels[i].matched)
            status = refuse(rewrite, &rewrite->image->kernels[i], refusal, &reason);
    }
    return status;
}

static void free_rewrite(struct ptx_rewrite *rewrite)
{
    for (size_t i = 0; rewrite->outcomes && i < rewrite->module.functions.count; i++) {
        vec_free(&rewrite->outcomes[i].replacement.bytes);
        vec_free(&rewrite->outcomes[i].prototypes.bytes);
        vec_free(&rewrite->outcomes[i].copies.bytes);
    }
    vec_free(&rewrite->records);
    ptx_free_texts(rewrite);
    ptx_walk_free(&rewrite->walk);
    ptx_calls_free(&rewrite->calls);
    ptx_module_free(&rewrite->module);
    arena_free(&rewrite->scratch);
    free(rewrite);
}

int splicer_rewrite_ptx(struct splicer *splicer, const char *text, size_t size,
                        const struct cubin *compiled, struct spliced_image *out,
                        struct error *error)
{
    struct ptx_rewrite *rewrite = calloc(1, sizeof *rewrite); /* too large for a small stack */

    *out = (struct spliced_image){0};
    if (!rewrite)
        return error_no_memory(error);
    rewrite->splicer = splicer;
    rewrite->image = out;
    rewrite->error = error;
    rewrite->entry_probes = splicer_probes_of_kind(splicer, PROBE_ENTRY);
    rewrite->exit_probes = splicer_probes_of_kind(splicer, PROBE_EXIT);
    rewrite->before_probes = splicer_probes_of_kind(splicer, PROBE_BEFORE_SITE);
    rewrite->after_probes = splicer_probes_of_kind(splicer, PROBE_AFTER_SITE);
    rewrite->slots_bytes = ADDRESS_SLOT_BYTES;

    int status = ptx_parse(text, size, &rewrite->module, error);

    if (!status)
        status = list_kernels(rewrite);
    if (!status && compiled)
        status = read_resources(rewrite, compiled);
    if (!status)
        status = probe_or_refuse(rewrite);
    if (!status && compiled && out->function_count)
        status = image_lines_copy(compiled, true, &out->lines, error);
    free_rewrite(rewrite);
    if (status)
        spliced_image_free(out);
    return status;
}
