/* Probes go into an image's sm_90 machine code, which the driver first compiles or links if need
 * be. */
#include <string.h>

#include "agent/rewrite_parts.h"
#include "splice/fatbin.h"

static int splice(const void *cubin, size_t size, struct spliced_image *out, struct error *error)
{
    struct spliced_image image = {0};
    struct splicer *splicer;
    int status = rewrite_lock_splicer(&splicer, error);

    if (status)
        return status;
    status = splicer_rewrite(splicer, cubin, size, &image, error);
    rewrite_unlock_splicer();
    if (status)
        return status;
    spliced_image_free(out);
    *out = image;
    return image.cubin.data ? 0 : error_set(error, ENOTSUP, "none of its kernels was probed");
}

static int link_and_splice(const struct rewrite *rewrite, const struct link_input *inputs,
                           size_t count, const struct jit_options *jit,
                           struct loaded_module *module, struct error *error)
{
    struct bytes cubin = {0};
    int status = rewrite_link(rewrite, inputs, count, jit, &cubin, error);

    if (!status)
        status = splice(cubin.data, cubin.size, &module->image, error);
    free(cubin.data);
    return status;
}

/* A program built with separate compilation, for other GPUs than this one. */
static int splice_parts(struct rewrite *rewrite, struct loaded_module *module, struct error *error)
{
    link_inputs inputs = {0};
    int status = rewrite_list_parts(&rewrite->image, &inputs, error);

    rewrite->path = "linked from its parts";
    if (!status)
        status = link_and_splice(rewrite, inputs.items, inputs.count, rewrite->jit, module, error);
    vec_free(&inputs);
    return status;
}

static int splice_lto(const struct rewrite *rewrite, const struct link_input *input,
                      struct loaded_module *module, struct error *error)
{
    unsigned names[MAX_JIT_OPTIONS] = {CUDA_JIT_LTO};
    void *values[MAX_JIT_OPTIONS] = {(void *)1};
    struct jit_options jit = {1, names, values};

    if (rewrite->jit->count >= MAX_JIT_OPTIONS)
        return error_set(error, E2BIG, "it has %d or more compiler options", MAX_JIT_OPTIONS);
    for (unsigned i = 0; i < rewrite->jit->count; i++, jit.count++) {
        names[jit.count] = rewrite->jit->names[i];
        values[jit.count] = rewrite->jit->values[i];
    }
    return link_and_splice(rewrite, input, 1, &jit, module, error);
}

static int splice_code(struct rewrite *rewrite, const struct image_code *code,
                       struct loaded_module *module, struct error *error)
{
    static const struct {
        const char *path;
        unsigned input;
    } kinds[] = {
        [CODE_CUBIN] = {"cubin", CUDA_INPUT_CUBIN},
        [CODE_RELOCATABLE] = {"linked cubin", CUDA_INPUT_CUBIN},
        [CODE_PTX] = {"compiled PTX", CUDA_INPUT_PTX},
        [CODE_LTO] = {"compiled LTO", CUDA_INPUT_FATBIN},
    };
    struct link_input input = {kinds[code->kind].input, code->data, code->size};

    rewrite->path = kinds[code->kind].path;
    if (code->kind == CODE_CUBIN)
        return splice(code->data, code->size, &module->image, error);
    if (code->kind == CODE_LTO)
        return splice_lto(rewrite, &input, module, error);
    if (!rewrite_take_census(code->data, code->size - (code->kind == CODE_PTX), &module->image))
        return error_set(error, ENOTSUP, NOT_WANTED);
    return link_and_splice(rewrite, &input, 1, rewrite->jit, module, error);
}

/* What the driver runs when it is told to ignore cubins. */
static int select_ptx(const struct image *image, struct image_code *out, struct error *error)
{
    struct fatbin fatbin = {image->data, image->size};
    struct fatbin_entry entry = {0}, best = {0};
    struct bytes text;

    while (fatbin_next(&fatbin, &entry))
        if (entry.kind == FATBIN_PTX && entry.arch <= IMAGE_ARCH &&
            (!entry.variant || entry.arch == IMAGE_ARCH) &&
            (entry.arch > best.arch || (entry.arch == best.arch && entry.variant)))
            best = entry;
    if (!best.payload)
        return error_set(error, ENOTSUP, "CUDA_FORCE_PTX_JIT is set, and it has no PTX");

    int status = fatbin_unpack(&best, &text, error);
    if (!status)
        *out = (struct image_code){CODE_PTX, text.data, strlen((char *)text.data) + 1, text.data};
    return status;
}

int rewrite_machine_code(struct rewrite *rewrite, struct loaded_module *module, struct error *error)
{
    const struct image *image = &rewrite->image;
    bool forced = rewrite_ptx_is_forced();
    struct image_code code = {0};

    int status = forced && image->kind == IMAGE_FATBIN ? select_ptx(image, &code, error)
                                                       : image_select(image, &code, error);
    if (status == -ENOTSUP && image->link_inputs && *image->link_inputs) {
        if (rewrite->portable)
            return error_set(error, ENOTSUP, "it has to be linked, and the GPUs differ");
        return splice_parts(rewrite, module, error);
    }
    if (!status)
        status = splice_code(rewrite, &code, module, error);
    image_code_free(&code);
    return status;
}
