#include "agent/rewrite.h"

#include "agent/agent.h"
#include "agent/layer.h"
#include "agent/rewrite_parts.h"

/* One image has one layout of slots, so one back end probes it for all the GPUs that it can. */
static enum backend choose_backend(struct rewrite *rewrite, struct loaded_module *module)
{
    const struct gpu_kinds *gpus = &rewrite->gpus;
    enum backend choice = agent.trace.plan.backend;

    rewrite->arch = gpus->archs[0];
    module->serves_all =
        gpus->count > 1 && !gpus->has_others && rewrite_ptx_serves_all(&rewrite->image, gpus);
    for (size_t i = 0; !module->serves_all && i < gpus->count; i++)
        if (backend_for(choice, gpus->archs[i]) == BACKEND_SASS)
            rewrite->arch = gpus->archs[i];
    module->arch = rewrite->arch;
    rewrite->portable = gpus->count > 1 || gpus->has_others;
    rewrite->in_context = rewrite->current_arch == rewrite->arch;
    return module->serves_all ? BACKEND_PTX : backend_for(choice, rewrite->arch);
}

/* The driver compiles the text for each other kind of GPU, if the application gets to use one. */
static int wrap_for_all(struct bytes text, struct bytes cubin, struct bytes *out,
                        struct error *error)
{
    struct image image = {IMAGE_PTX, .data = text.data, .size = text.size - 1};

    return image_replace(&image, cubin.data, cubin.size, out, error);
}

int rewrite_image(struct rewrite *rewrite, struct loaded_module *module, struct error *error)
{
    enum backend backend = choose_backend(rewrite, module);
    struct bytes text = {0};

    if (rewrite->portable && !module->serves_all && rewrite_ptx_is_forced())
        return error_set(error, ENOTSUP, "CUDA_FORCE_PTX_JIT is set, and the GPUs differ");
    int status = backend == BACKEND_PTX ? rewrite_ptx(rewrite, module, &text, error)
                                        : rewrite_machine_code(rewrite, module, error);
    struct bytes cubin = module->image.cubin;

    module->image.cubin = (struct bytes){0};
    if (!status && agent_layer.cubin_spliced)
        rewrite->for_layer =
            agent_layer.cubin_spliced(cubin, !rewrite->portable && rewrite->arch == IMAGE_ARCH);
    if (!status && module->serves_all) {
        status = wrap_for_all(text, cubin, &rewrite->probed, error);
    } else if (!status && rewrite->portable) {
        status = image_replace(&rewrite->image, cubin.data, cubin.size, &rewrite->probed, error);
    } else if (!status) {
        rewrite->probed = cubin;
        cubin.data = NULL;
    }
    free(cubin.data);
    free(text.data);
    return status;
}
