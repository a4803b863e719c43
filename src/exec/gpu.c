#include "exec/gpu.h"

#include <string.h>

#include "base/vec.h"
#include "driver/probed.h"
#include "exec/carrier.h"
#include "exec/gpu_maps.h"

struct carrier {
    char *ptx;
    struct bytes cubin;
};

struct gpu {
    struct driver driver;
    cu_device device;
    enum backend backend;
    VEC(struct carrier) carriers;
    bool lost; /* a kernel faulted or still runs: driver calls would fail or wait for ever */
};

static int choose_device(struct gpu *gpu, struct error *error)
{
    struct device_facts facts = {0};
    int count = 0;

    if (driver_check(&gpu->driver, gpu->driver.device_get_count(&count), "count the GPUs", error))
        return -ENODEV;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        if (driver_describe_device(&gpu->driver, ordinal, &facts, error))
            return -ENODEV;
        if (!backend_check(gpu->backend, facts.arch, NULL)) {
            gpu->device = facts.device;
            return 0;
        }
    }
    if (!count)
        return error_set(error, ENODEV, "no GPU: the driver lists none");
    return error_set(error, ENODEV, "no GPU that runs sm_%d code%s: %s is sm_%u",
                     gpu->backend == BACKEND_SASS ? SASS_ARCH : PTX_OLDEST_ARCH,
                     gpu->backend == BACKEND_SASS ? "" : " or newer", facts.name, facts.arch);
}

int gpu_open(enum backend backend, struct gpu **out, struct error *error)
{
    struct gpu *gpu = calloc(1, sizeof *gpu);

    if (!gpu)
        return error_no_memory(error);
    gpu->backend = backend;
    if (driver_open(&gpu->driver, error) || choose_device(gpu, error) ||
        driver_enter_device(&gpu->driver, gpu->device, error)) {
        free(gpu);
        return -ENODEV;
    }
    *out = gpu;
    return 0;
}

static void carrier_free(struct carrier *carrier)
{
    free(carrier->ptx);
    free(carrier->cubin.data);
}

void gpu_close(struct gpu *gpu)
{
    if (!gpu)
        return;
    if (!gpu->lost)
        driver_leave_device(&gpu->driver, gpu->device);
    vec_for_each (carrier, &gpu->carriers)
        carrier_free(carrier);
    vec_free(&gpu->carriers);
    free(gpu);
}

/* It stays the GPU's. */
static int find_carrier(struct gpu *gpu, const struct launch *launch, struct carrier **out,
                        struct error *error)
{
    struct carrier fresh = {0};
    int status = carrier_write_ptx(launch, &fresh.ptx, error);

    if (status)
        return status;
    vec_for_each (carrier, &gpu->carriers) {
        if (!strcmp(carrier->ptx, fresh.ptx)) {
            *out = carrier;
            carrier_free(&fresh);
            return 0;
        }
    }
    if (!vec_push(&gpu->carriers, fresh)) {
        carrier_free(&fresh);
        return error_no_memory(error);
    }
    *out = &gpu->carriers.items[gpu->carriers.count - 1];
    return 0;
}

static int splice_carrier(struct gpu *gpu, struct carrier *carrier,
                          const struct ir_program *program, struct spliced_image *image,
                          struct error *error)
{
    struct splice_probe probe = {.kind = PROBE_ENTRY, .patterns = "*", .program = *program};
    struct probed_request request = {carrier->ptx, &probe, 1, gpu->backend, &carrier->cubin};

    return driver_build_probed(&gpu->driver, &request, image, error);
}

static int fill_slots(struct gpu *gpu, cu_module module, cu_address maps, uint32_t id_slot,
                      uint32_t kernel_id, struct error *error)
{
    const struct driver *driver = &gpu->driver;
    cu_address slots;
    size_t size;
    cu_result result = driver->module_get_global(&slots, &size, module, SPLICE_SLOTS_SYMBOL);

    if (!result)
        result = driver->copy_to_device(slots, &maps, sizeof maps);
    if (!result)
        result = driver->copy_to_device(slots + id_slot, &kernel_id, sizeof kernel_id);
    return driver_check(driver, result, "tell the probe where its maps are", error);
}

static int launch_and_wait(struct gpu *gpu, cu_module module, const struct launch *launch,
                           struct error *error)
{
    const struct driver *driver = &gpu->driver;
    const uint32_t *grid = launch->grid, *block = launch->block;
    void *args[CARRIER_MAX_ARGS];
    cu_function kernel;

    for (uint32_t i = 0; i < launch->arg_count; i++)
        args[i] = (void *)(launch->parameters + launch->args[i].offset);
    cu_result result = driver->module_get_function(&kernel, module, CARRIER_NAME);
    if (!result)
        result = driver->launch_kernel(kernel, grid[0], grid[1], grid[2], block[0], block[1],
                                       block[2], 0, NULL, launch->arg_count ? args : NULL, NULL);
    if (result)
        return driver_check(driver, result, "launch the probe", error);

    result = driver_wait(driver, NULL, GPU_TIMEOUT_MS);
    gpu->lost = result != CUDA_OK;
    if (result == CUDA_NOT_READY)
        return error_set(error, ETIMEDOUT, "the probe is still running after %d s",
                         GPU_TIMEOUT_MS / 1000);
    return driver_check(driver, result, "run the probe", error);
}

static int run_module(struct gpu *gpu, cu_module module, uint32_t id_slot,
                      const struct exec_job *job, uint8_t *values, struct error *error)
{
    struct gpu_maps maps;
    int status = gpu_maps_open(&maps, &gpu->driver, job, values, error);

    if (!status)
        status = fill_slots(gpu, module, replica_address(maps.replica), id_slot,
                            job->launch.kernel_id, error);
    if (!status)
        status = launch_and_wait(gpu, module, &job->launch, error);
    if (!status)
        status = gpu_maps_collect(&maps, &gpu->driver, job, values, error);
    gpu_maps_close(&maps, gpu->lost);
    return status;
}

static int run_image(struct gpu *gpu, const struct spliced_image *image, const struct exec_job *job,
                     uint8_t *values, struct error *error)
{
    const struct driver *driver = &gpu->driver;
    cu_module module;
    int status = driver_check(driver, driver->module_load_data(&module, image->cubin.data),
                              "load the spliced kernel", error);

    if (status)
        return status;
    status = run_module(gpu, module, image->kernels[0].id_slot, job, values, error);
    if (!gpu->lost)
        driver->module_unload(module);
    return status;
}

int gpu_run(struct gpu *gpu, const struct exec_job *job, uint8_t *values, struct error *error)
{
    struct spliced_image image = {0};
    struct carrier *carrier;

    if (gpu->lost)
        return error_set(error, ENODEV,
                         "the GPU context is lost: an earlier probe faulted or hung");
    int status = find_carrier(gpu, &job->launch, &carrier, error);
    if (!status)
        status = splice_carrier(gpu, carrier, job->program, &image, error);
    if (!status)
        status = run_image(gpu, &image, job, values, error);
    spliced_image_free(&image);
    return status;
}
