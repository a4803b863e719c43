#include "agent/attributes.h"

#include "agent/agent.h"
#include "agent/devices.h"
#include "agent/modules.h"

/* An answer below the sum does not include our addition: the driver counts otherwise, or
 * it has been restored already, behind another library's hook. Through PTX a kernel may also come
 * to need less: the addition wraps around then. */
static void subtract(int *value, uint32_t original, uint32_t added)
{
    if ((int32_t)added < 0 ? (uint32_t)*value == original + added
                           : *value >= (int64_t)original + added)
        *value -= (int)added;
}

static void restore(int *value, unsigned attribute, const struct kernel_origin *origin)
{
    const struct spliced_image *image = &origin->module->image;
    const struct spliced_kernel *kernel = origin->kernel;

    if (attribute == CUDA_FUNCTION_CONSTANT_BYTES)
        subtract(value, image->constant_bytes, image->added_constant_bytes);
    else if (attribute == CUDA_FUNCTION_LOCAL_BYTES)
        subtract(value, kernel->local_bytes, kernel->added_local_bytes);
    else
        subtract(value, kernel->registers, kernel->added_registers);
}

static bool runs_spliced_code(const struct loaded_module *module, const cu_device *device)
{
    cu_device current;

    if (!device && agent.driver->context_get_device(&current))
        return true;
    return device_arch(device ? *device : current) == module->arch;
}

cu_result attribute_restore(cu_result result, int *value, unsigned attribute, void *handle,
                            const cu_device *device)
{
    struct kernel_origin origin;
    struct visit visit;

    if (result || attribute < CUDA_FUNCTION_CONSTANT_BYTES || attribute > CUDA_FUNCTION_REGISTERS ||
        !agent_enter(&visit))
        return result;
    pthread_mutex_lock(&agent.lock);
    if (modules_identify(handle, &origin) && origin.kernel && !origin.module->reason &&
        (origin.module->owner || runs_spliced_code(origin.module, device)))
        restore(value, attribute, &origin);
    pthread_mutex_unlock(&agent.lock);
    agent_leave(&visit);
    return result;
}
