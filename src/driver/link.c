/* The driver's compiler and linker. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "driver/driver.h"

enum { MAX_OPTIONS = 64, LOG_BYTES = 400 };

/* The linker keeps pointers into this until it is destroyed. */
struct link_options {
    unsigned count;
    unsigned names[MAX_OPTIONS + 2];
    void *values[MAX_OPTIONS + 2];
    char log[LOG_BYTES];
};

static void options_add(struct link_options *options, unsigned name, void *value)
{
    options->names[options->count] = name;
    options->values[options->count++] = value;
}

static cu_result link_inputs(const struct driver *driver, cu_link link,
                             const struct link_input *inputs, size_t count, struct bytes *cubin)
{
    void *linked;
    size_t size;

    for (size_t i = 0; i < count; i++) {
        cu_result result = driver->link_add_data(link, inputs[i].kind, (void *)inputs[i].data,
                                                 inputs[i].size, "image", 0, NULL, NULL);
        if (result)
            return result;
    }
    cu_result result = driver->link_complete(link, &linked, &size);
    if (result)
        return result;
    *cubin = (struct bytes){malloc(size), size};
    if (!cubin->data)
        return CUDA_OUT_OF_MEMORY;
    memcpy(cubin->data, linked, size);
    return CUDA_OK;
}

int driver_link(const struct driver *driver, const struct link_input *inputs, size_t count,
                const struct jit_options *options, struct bytes *cubin, struct error *error)
{
    struct link_options ours = {0};
    cu_link link;

    if (options && options->count > MAX_OPTIONS)
        return error_set(error, E2BIG, "more than %d compiler options", MAX_OPTIONS);
    for (unsigned i = 0; options && i < options->count; i++)
        if (!jit_option_is_output(options->names[i]))
            options_add(&ours, options->names[i], options->values[i]);
    options_add(&ours, CUDA_JIT_ERROR_LOG, ours.log);
    options_add(&ours, CUDA_JIT_ERROR_LOG_BYTES, (void *)(sizeof ours.log - 1));

    cu_result result = driver->link_create(ours.count, ours.names, ours.values, &link);
    if (!result) {
        result = link_inputs(driver, link, inputs, count, cubin);
        driver->link_destroy(link);
    }
    int status = driver_check(driver, result, "compile with the driver", error);
    if (status && error && ours.log[0])
        error_format(error, "%s (%.*s)", error->text, (int)strcspn(ours.log, "\n"), ours.log);
    return status;
}

int driver_compile_ptx(const struct driver *driver, const char *ptx, struct bytes *cubin,
                       struct error *error)
{
    struct link_input input = {CUDA_INPUT_PTX, ptx, strlen(ptx) + 1};

    return driver_link(driver, &input, 1, NULL, cubin, error);
}
