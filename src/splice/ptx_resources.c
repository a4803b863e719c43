#include "splice/ptx_resources.h"

#include "base/vec.h"
#include "splice/attribute.h"
#include "splice/cubin.h"
#include "splice/splicer.h"

struct usage {
    const char *name;
    uint32_t registers, local_bytes;
};

struct module_usage {
    struct usage *kernels; /* sorted by name */
    size_t count;
    uint32_t constant_bytes;
};

/* Both struct usage and struct spliced_kernel begin with the name. */
static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void read_attributes(const struct cubin *cubin, struct usage *by_symbol)
{
    uint32_t index = cubin_find_section(cubin, ".nv.info");
    Elf64_Shdr info = index ? cubin_section(cubin, index) : (Elf64_Shdr){0};
    struct attribute record = {0};

    while (info.sh_type == CUBIN_SECTION_ATTRIBUTES &&
           attribute_next(cubin->data + info.sh_offset, info.sh_size, &record)) {
        uint32_t symbol = record.size == 8 ? load_u32(record.data) : UINT32_MAX;

        if (symbol < cubin->symbol_count && record.id == ATTRIBUTE_REGISTERS)
            by_symbol[symbol].registers = load_u32(record.data + 4);
        if (symbol < cubin->symbol_count && record.id == ATTRIBUTE_STACK_SIZE)
            by_symbol[symbol].local_bytes = load_u32(record.data + 4);
    }
}

static int read_usage(struct bytes bytes, struct module_usage *out, struct error *error)
{
    struct cubin cubin;
    int status = cubin_open(bytes.data, bytes.size, &cubin, error);

    if (status)
        return status;
    uint32_t constants = cubin_find_section(&cubin, ".nv.constant3");

    out->constant_bytes = constants ? cubin_section(&cubin, constants).sh_size : 0;
    out->kernels = calloc(cubin.symbol_count + 1, sizeof *out->kernels);
    if (!out->kernels)
        return error_no_memory(error);
    read_attributes(&cubin, out->kernels);
    for (uint32_t i = 0; i < cubin.symbol_count; i++) {
        out->kernels[i].name = cubin_symbol_name(&cubin, i);
        if (cubin_symbol_is_kernel(&cubin, i))
            out->kernels[out->count++] = out->kernels[i];
    }
    qsort(out->kernels, out->count, sizeof *out->kernels, by_name);
    return 0;
}

static int compare_usage(const struct splicer *splicer, const struct module_usage *original,
                         const struct module_usage *probed, const char *reason,
                         struct spliced_image *image, struct error *error)
{
    struct spliced_kernel *kernels =
        arena_alloc(&image->arena, original->count + 1, sizeof *kernels);

    if (!kernels)
        return error_no_memory(error);
    qsort(image->kernels, image->kernel_count, sizeof *kernels, by_name);
    for (size_t i = 0; i < original->count; i++) {
        const struct usage *before = &original->kernels[i];
        const struct usage *after =
            bsearch(before, probed->kernels, probed->count, sizeof *before, by_name);
        const struct spliced_kernel *known =
            bsearch(before, image->kernels, image->kernel_count, sizeof *known, by_name);
        struct spliced_kernel *kernel = &kernels[i];

        if (!after)
            return error_set(error, ENOTSUP, "the PTX that its module carries lacks some kernels");
        if (known) {
            *kernel = *known;
        } else {
            kernel->name = arena_strdup(&image->arena, before->name);
            kernel->matched = splicer_match(splicer, before->name);
            kernel->reason = kernel->matched ? reason : NULL;
        }
        if (!kernel->name)
            return error_no_memory(error);
        kernel->through_ptx = kernel->probed;
        kernel->registers = before->registers;
        kernel->added_registers = after->registers - before->registers;
        kernel->local_bytes = before->local_bytes;
        kernel->added_local_bytes = after->local_bytes - before->local_bytes;
    }
    image->kernels = kernels;
    image->kernel_count = original->count;
    image->constant_bytes = original->constant_bytes;
    image->added_constant_bytes = probed->constant_bytes - original->constant_bytes;
    return 0;
}

int ptx_measure_resources(const struct splicer *splicer, struct bytes original, struct bytes probed,
                          const char *reason, struct spliced_image *image, struct error *error)
{
    struct module_usage before = {0}, after = {0};
    int status = read_usage(original, &before, error);

    if (!status)
        status = read_usage(probed, &after, error);
    if (!status)
        status = compare_usage(splicer, &before, &after, reason, image, error);
    free(before.kernels);
    free(after.kernels);
    return status;
}
