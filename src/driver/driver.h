/* The CUDA driver, opened at run time. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/file.h"
#include "driver/api.h"

#define DRIVER_LIBRARY "libcuda.so.1"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator. */
#define DRIVER_FIELD(field, symbol, parameters) cu_result(*field) parameters;
struct driver {
    DRIVER_FUNCTIONS(DRIVER_FIELD)
    DRIVER_OPTIONAL_FUNCTIONS(DRIVER_FIELD)
};
#undef DRIVER_FIELD

/* Loads and initialises the driver, which then stays loaded. Fails with -ENODEV and a line that
 * begins "no NVIDIA driver" or "no GPU", or says why the driver cannot be used. */
int driver_open(struct driver *driver, struct error *error);

/* Fills the table from a library that is already open, with the caller's stand-in for dlsym. */
int driver_resolve(struct driver *driver, void *library, void *(*lookup)(void *, const char *),
                   struct error *error);

/* "CUDA_ERROR_OUT_OF_MEMORY", and so on. */
const char *driver_error_name(const struct driver *driver, cu_result result);

/* 0 on success; else a negative errno and "cannot ACTION: ERROR NAME". */
int driver_check(const struct driver *driver, cu_result result, const char *action,
                 struct error *error);

/* Wait until a stream is idle or an event has happened. CUDA_NOT_READY if the time runs out first.
 */
cu_result driver_wait(const struct driver *driver, cu_stream stream, unsigned timeout_ms);
cu_result driver_wait_event(const struct driver *driver, cu_event event, unsigned timeout_ms);

/* A stream that never waits for the default one, and whose kernels go before others that wait. */
cu_result driver_create_urgent_stream(const struct driver *driver, cu_stream *out);

/* For a CUkernel or a CUfunction. False past its last parameter. */
static inline bool driver_find_parameter(const struct driver *driver, void *kernel, size_t index,
                                         size_t *offset, size_t *size)
{
    return (driver->kernel_get_parameter &&
            !driver->kernel_get_parameter(kernel, index, offset, size)) ||
           (driver->function_get_parameter &&
            !driver->function_get_parameter(kernel, index, offset, size));
}

enum { DEVICE_UUID_BYTES = 16 };

struct device_facts {
    cu_device device;
    char name[128];
    uint8_t uuid[DEVICE_UUID_BYTES];
    unsigned arch; /* 90 for sm_90 */
    unsigned sm_count;
    size_t memory_bytes;
    unsigned cuda_version; /* the newest that the driver supports: 13000 for 13.0 */
};

/* Ordinals run up to device_get_count. Needs no context. */
int driver_describe_device(const struct driver *driver, int ordinal, struct device_facts *out,
                           struct error *error);

/* Makes a device's primary context current, creating it if need be, and undoes that. */
int driver_enter_device(const struct driver *driver, cu_device device, struct error *error);
void driver_leave_device(const struct driver *driver, cu_device device);

struct link_input {
    unsigned kind; /* CUDA_INPUT_* */
    const void *data;
    size_t size; /* of PTX, with its NUL */
};

/* CUjit_option numbers and their values, as the driver takes them. */
struct jit_options {
    unsigned count;
    unsigned *names;
    void **values;
};

/* A log or a timer. */
static inline bool jit_option_is_output(unsigned name)
{
    return name >= CUDA_JIT_WALL_TIME && name <= CUDA_JIT_ERROR_LOG_BYTES;
}

/* Compiles and links the inputs into a cubin for the current context. options may be NULL. They
 * are not written to: their logs and timers are left out, and the error quotes our own log. */
int driver_link(const struct driver *driver, const struct link_input *inputs, size_t count,
                const struct jit_options *options, struct bytes *cubin, struct error *error);

/* driver_link for one PTX text. */
int driver_compile_ptx(const struct driver *driver, const char *ptx, struct bytes *cubin,
                       struct error *error);
