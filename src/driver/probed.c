#include "driver/probed.h"

#include <stdlib.h>
#include <string.h>

#include "splice/ptx_splice.h"

static int current_arch(const struct driver *driver, unsigned *arch, struct error *error)
{
    cu_device device;
    int major = 0, minor = 0;
    cu_result result = driver->context_get_device(&device);

    if (!result)
        result = driver->device_get_attribute(&major, CUDA_DEVICE_MAJOR, device);
    if (!result)
        result = driver->device_get_attribute(&minor, CUDA_DEVICE_MINOR, device);
    *arch = 10 * major + minor;
    return driver_check(driver, result, "find the GPU's architecture", error);
}

static int compile_then_splice(const struct driver *driver, const struct probed_request *request,
                               struct splicer *splicer, struct spliced_image *out,
                               struct error *error)
{
    struct bytes own = {0}, *cubin = request->compiled ? request->compiled : &own;
    int status = cubin->data ? 0 : driver_compile_ptx(driver, request->ptx, cubin, error);

    if (!status)
        status = splicer_rewrite(splicer, cubin->data, cubin->size, out, error);
    free(own.data);
    return status;
}

static int splice_then_compile(const struct driver *driver, const char *ptx,
                               struct splicer *splicer, struct spliced_image *out,
                               struct error *error)
{
    int status = splicer_rewrite_ptx(splicer, ptx, strlen(ptx), NULL, out, error);
    char *probed = (char *)out->cubin.data;

    out->cubin = (struct bytes){0};
    if (!status && probed)
        status = driver_compile_ptx(driver, probed, &out->cubin, error);
    free(probed);
    return status;
}

static int check_all_probed(const struct spliced_image *image, struct error *error)
{
    for (size_t i = 0; i < image->kernel_count; i++) {
        const struct spliced_kernel *kernel = &image->kernels[i];

        if (!kernel->probed)
            return error_set(error, ENOTSUP, "cannot probe %s: %s", kernel->name,
                             kernel->reason ? kernel->reason : "no probe asks for it");
    }
    return image->cubin.data ? 0 : error_set(error, ENOTSUP, "the driver compiled no kernel");
}

int driver_build_probed(const struct driver *driver, const struct probed_request *request,
                        struct spliced_image *out, struct error *error)
{
    struct splicer *splicer;
    unsigned arch;
    int status = current_arch(driver, &arch, error);

    if (!status)
        status = backend_check(request->backend, arch, error);
    if (!status)
        status = splicer_new(request->probes, request->probe_count, NULL, &splicer, error);
    if (status)
        return status;
    status = backend_for(request->backend, arch) == BACKEND_SASS
                 ? compile_then_splice(driver, request, splicer, out, error)
                 : splice_then_compile(driver, request->ptx, splicer, out, error);
    splicer_free(splicer);
    return status ? status : check_all_probed(out, error);
}
