#include "maps/service.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver/probed.h"
#include "ir/hash_service.h"
#include "memory/link.h"

enum { NAME_BYTES = 32, PTX_BYTES_A_KERNEL = 96 };

struct recipe {
    struct splice_probe probes[MAX_MAPS];
    char names[MAX_MAPS][NAME_BYTES]; /* by map */
    size_t count;
    char ptx[(MAX_MAPS + 1) * PTX_BYTES_A_KERNEL];
};

/* An empty kernel for each map, and the service as its probe. */
static int write_recipe(struct recipe *recipe, const struct map_set *maps, struct error *error)
{
    char *end = stpcpy(recipe->ptx, OWN_PTX_HEADER);

    for (uint32_t i = 0; i < maps->count; i++) {
        struct splice_probe *probe = &recipe->probes[recipe->count];

        if (!map_needs_service(&maps->maps[i]))
            continue;
        snprintf(recipe->names[i], NAME_BYTES, "warpbee_hash_%u", i);
        end += snprintf(end, PTX_BYTES_A_KERNEL, ".visible .entry %s()\n{\n    ret;\n}\n",
                        recipe->names[i]);
        *probe = (struct splice_probe){.kind = PROBE_ENTRY, .patterns = recipe->names[i]};
        int status = ir_hash_service(maps, &maps->maps[i], &probe->program, error);
        if (status)
            return status;
        recipe->count++;
    }
    return 0;
}

static cu_result load(struct service *service, const struct driver *driver,
                      const struct recipe *recipe, const void *cubin)
{
    cu_result result = driver_create_urgent_stream(driver, &service->stream);

    if (!result)
        result = driver->module_load_data(&service->module, cubin);
    for (size_t i = 0; !result && i < MAX_MAPS; i++)
        if (recipe->names[i][0])
            result = driver->module_get_function(&service->kernels[i], service->module,
                                                 recipe->names[i]);
    return result ? result
                  : driver->module_get_global(&service->slots, NULL, service->module,
                                              SPLICE_SLOTS_SYMBOL);
}

int service_load(struct service *service, const struct driver *driver, const struct map_set *maps,
                 enum backend backend)
{
    struct error *error = &service->obstacle;
    struct recipe *recipe = calloc(1, sizeof *recipe);
    struct spliced_image image = {0};

    if (!recipe)
        return error_no_memory(error);
    int status = write_recipe(recipe, maps, error);
    struct probed_request request = {recipe->ptx, recipe->probes, recipe->count,
                                     .backend = backend};

    if (!status && recipe->count)
        status = driver_build_probed(driver, &request, &image, error);
    if (!status && recipe->count)
        status = driver_check(driver, load(service, driver, recipe, image.cubin.data),
                              "load the kernel that writes hash maps", error);
    spliced_image_free(&image);
    for (size_t i = 0; i < recipe->count; i++)
        ir_program_free(&recipe->probes[i].program);
    free(recipe);
    return status;
}

/* The source is pageable, so the driver has read it by the time the call returns. The kernels come
 * after it in the stream. */
void service_connect(struct service *service, const struct driver *driver, cu_address address)
{
    if (service->slots)
        driver_check(
            driver,
            driver->copy_to_device_async(service->slots, &address, sizeof address, service->stream),
            "connect the kernel that writes hash maps", &service->obstacle);
}

void service_unload(struct service *service, const struct driver *driver)
{
    if (service->stream)
        driver->stream_destroy(service->stream);
    if (service->module)
        driver->module_unload(service->module);
}
