/* Probes go into an image's PTX, which the driver compiles before it is trusted to load. */
#include <string.h>

#include "agent/agent.h"
#include "agent/rewrite_parts.h"
#include "base/util.h"
#include "splice/ptx_resources.h"
#include "splice/ptx_source.h"
#include "splice/ptx_splice.h"

#define IN_ANOTHER_PART "only one of the files that it was linked from can be probed through PTX"

enum { LEAST_REGISTER_LIMIT = 32 };

struct job {
    struct rewrite *rewrite;
    struct spliced_image *image;
    struct ptx_source source; /* its cubin is the whole module's, once that is compiled */
    struct link_recipe link;
    size_t probed_input;
};

static bool has_parts(const struct image *image)
{
    return image->link_inputs && *image->link_inputs;
}

bool rewrite_ptx_serves_all(const struct image *image, const struct gpu_kinds *gpus)
{
    struct ptx_source first = {0};
    bool serves = !has_parts(image) &&
                  !ptx_source_select(image, gpus->archs[0], rewrite_ptx_is_forced(), &first, NULL);

    for (size_t i = 1; serves && i < gpus->count; i++) {
        struct ptx_source other;

        serves = !ptx_source_select(image, gpus->archs[i], rewrite_ptx_is_forced(), &other, NULL) &&
                 !strcmp((char *)first.text.data, (char *)other.text.data);
        ptx_source_free(&other);
    }
    ptx_source_free(&first);
    return serves;
}

static int select_source(const struct job *job, const struct image *image, struct ptx_source *out,
                         struct error *error)
{
    int status = ptx_source_select(image, job->rewrite->arch, rewrite_ptx_is_forced(), out, error);
    int cuda_version;

    if (status)
        return status;
    if (!rewrite_take_census(out->text.data, out->text.size, job->image))
        return error_set(error, ENOTSUP, NOT_WANTED);
    if (!agent.driver->get_version(&cuda_version))
        ptx_source_suit_driver(out, cuda_version);
    return 0;
}

static int choose_whole(struct job *job, struct error *error)
{
    const struct bytes *text = &job->source.text;
    int status = select_source(job, &job->rewrite->image, &job->source, error);

    if (!status && !vec_push(&job->link.inputs,
                             (struct link_input){CUDA_INPUT_PTX, text->data, text->size + 1}))
        return error_no_memory(error);
    return status;
}

/* A module has one set of slots, so only the first part with a wanted kernel gets probes. */
static int choose_part(struct job *job, struct error *error)
{
    const struct image *whole = &job->rewrite->image;
    struct ptx_source part = {0};
    int status = has_parts(whole) ? rewrite_list_parts(whole, &job->link.inputs, error) : 0;

    if (status)
        return status;
    if (job->rewrite->portable)
        return error_set(error, ENOTSUP, "it has to be linked, and the GPUs differ");
    error_format(error, NOT_WANTED);
    for (; job->probed_input < job->link.inputs.count; job->probed_input++) {
        const struct link_input *input = &job->link.inputs.items[job->probed_input];
        struct image image;
        struct error reason;

        ptx_source_free(&part);
        status = image_open(input->data, input->size, &image, &reason);
        if (!status)
            status = select_source(job, &image, &part, &reason);
        if (!status)
            break;
        if (strcmp(reason.text, NOT_WANTED) != 0)
            error_format(error, "%s", reason.text);
    }
    if (status) {
        job->image->kernel_count = 0;
    } else {
        /* Only the linked cubin is wanted of this, if there is one. */
        ptx_source_select(whole, job->rewrite->arch, rewrite_ptx_is_forced(), &job->source, NULL);
        free(job->source.text.data);
        job->source.text = part.text;
        part.text.data = NULL;
    }
    ptx_source_free(&part);
    return status;
}

static int link_inputs_of(const struct job *job, struct bytes *cubin, struct error *error)
{
    return rewrite_link(job->rewrite, job->link.inputs.items, job->link.inputs.count,
                        &job->link.jit, cubin, error);
}

/* It tells how many registers each kernel may use, and what attribute queries should answer. */
static int open_original(struct job *job, struct cubin *out, struct error *error)
{
    struct bytes *cubin = &job->source.cubin;

    if (cubin->data && !cubin_open(cubin->data, cubin->size, out, NULL) && !out->relocatable)
        return 0;
    free(cubin->data);
    *cubin = (struct bytes){0};
    int status = link_inputs_of(job, cubin, error);

    return status ? status : cubin_open(cubin->data, cubin->size, out, error);
}

static int splice(struct job *job, const struct cubin *original, struct bytes *text,
                  struct error *error)
{
    struct spliced_image image = {0};
    struct splicer *splicer;
    int status = rewrite_lock_splicer(&splicer, error);

    if (status)
        return status;
    status = splicer_rewrite_ptx(splicer, (char *)job->source.text.data, job->source.text.size,
                                 original, &image, error);
    rewrite_unlock_splicer();
    if (status)
        return status;
    *text = image.cubin;
    image.cubin = (struct bytes){0};
    spliced_image_free(job->image);
    *job->image = image;
    return text->data ? 0 : error_set(error, ENOTSUP, "none of its kernels was probed");
}

/* .maxnreg holds a kernel, but not a separate function that it calls, which must fit as well. So
 * this limits all that states no limit of its own, to what the smallest probed kernel has. */
static int link_within_registers(struct job *job, struct error *error)
{
    const struct jit_options *own = &job->link.jit;
    unsigned names[MAX_JIT_OPTIONS] = {CUDA_JIT_MAX_REGISTERS};
    void *values[MAX_JIT_OPTIONS];
    struct jit_options jit = {1, names, values};
    uint64_t limit = UINT8_MAX;

    for (size_t i = 0; i < job->image->kernel_count; i++)
        if (job->image->kernels[i].probed)
            limit = min_u64(limit, max_u64(job->image->kernels[i].registers, LEAST_REGISTER_LIMIT));
    for (unsigned i = 0; i < own->count; i++) {
        if (own->names[i] == CUDA_JIT_MAX_REGISTERS) {
            limit = own->values[i] ? min_u64(limit, (uintptr_t)own->values[i]) : limit;
        } else if (jit.count < MAX_JIT_OPTIONS) {
            names[jit.count] = own->names[i];
            values[jit.count++] = own->values[i];
        }
    }
    values[0] = (void *)(uintptr_t)limit;
    return rewrite_link(job->rewrite, job->link.inputs.items, job->link.inputs.count, &jit,
                        &job->image->cubin, error);
}

static int compile(struct job *job, struct bytes text, struct error *error)
{
    struct spliced_image *image = job->image;
    struct splicer *splicer;

    job->link.inputs.items[job->probed_input] =
        (struct link_input){CUDA_INPUT_PTX, text.data, text.size};
    int status = link_inputs_of(job, &image->cubin, error);

    if (status && strstr(error->text, "max regcount"))
        status = link_within_registers(job, error);
    if (status)
        return error_set(error, -status, "with probes in its PTX: %s", error->text);
    status = rewrite_lock_splicer(&splicer, error);
    if (status)
        return status;
    status = ptx_measure_resources(splicer, job->source.cubin, image->cubin, IN_ANOTHER_PART, image,
                                   error);
    rewrite_unlock_splicer();
    return status;
}

int rewrite_ptx(struct rewrite *rewrite, struct loaded_module *module, struct bytes *text,
                struct error *error)
{
    const struct image *image = &rewrite->image;
    struct job job = {.rewrite = rewrite, .image = &module->image};
    bool linked_here = image->kind == IMAGE_CUBIN &&
                       links_find(image->data, image->size, &job.link) && job.link.inputs.count;
    bool in_parts = linked_here || has_parts(image);
    struct cubin original;

    if (!linked_here)
        job.link.jit = *rewrite->jit;
    int status = in_parts ? choose_part(&job, error) : choose_whole(&job, error);

    rewrite->path = in_parts ? "probes in a part's PTX" : "probes in its PTX";
    if (!status)
        status = open_original(&job, &original, error);
    if (!status && job.link.inputs.count > 1)
        status = ptx_source_make_strong(&job.source, error);
    if (!status)
        status = splice(&job, &original, text, error);
    if (!status)
        status = compile(&job, *text, error);
    ptx_source_free(&job.source);
    link_recipe_free(&job.link);
    return status;
}
