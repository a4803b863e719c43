#include "driver/driver.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "base/util.h"
#include "driver/clock.h"

static const struct entry_point {
    const char *symbol;
    size_t offset;
    bool required;
} entry_points[] = {
#define REQUIRED(field, symbol, parameters) {#symbol, offsetof(struct driver, field), true},
#define OPTIONAL(field, symbol, parameters) {#symbol, offsetof(struct driver, field), false},
    DRIVER_FUNCTIONS(REQUIRED) DRIVER_OPTIONAL_FUNCTIONS(OPTIONAL)
#undef REQUIRED
#undef OPTIONAL
};

int driver_resolve(struct driver *driver, void *library, void *(*lookup)(void *, const char *),
                   struct error *error)
{
    for (size_t i = 0; i < ARRAY_COUNT(entry_points); i++) {
        const struct entry_point *entry = &entry_points[i];
        void *function = lookup(library, entry->symbol);

        if (!function && entry->required)
            return error_set(error, ENODEV,
                             "the NVIDIA driver is too old: it lacks %s (version 550 has it)",
                             entry->symbol);
        memcpy((char *)driver + entry->offset, &function, sizeof function);
    }
    return 0;
}

int driver_open(struct driver *driver, struct error *error)
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    int count = 0;

    if (!library)
        return error_set(error, ENODEV, "no NVIDIA driver: %s", dlerror());
    int status = driver_resolve(driver, library, dlsym, error);
    if (status)
        return status;

    cu_result result = driver->init(0);
    if (!result)
        result = driver->device_get_count(&count);
    if (result == CUDA_STUB_LIBRARY)
        return error_set(error, ENODEV,
                         "no NVIDIA driver: " DRIVER_LIBRARY " is the toolkit's stub");
    if (result == CUDA_NO_DEVICE || (!result && !count))
        return error_set(error, ENODEV, "no GPU: the NVIDIA driver finds no device");
    return driver_check(driver, result, "start the NVIDIA driver", error) ? -ENODEV : 0;
}

const char *driver_error_name(const struct driver *driver, cu_result result)
{
    const char *name = NULL;

    return !driver->get_error_name(result, &name) && name ? name : "an unknown CUDA error";
}

int driver_check(const struct driver *driver, cu_result result, const char *action,
                 struct error *error)
{
    if (!result)
        return 0;
    return error_set(error, result == CUDA_OUT_OF_MEMORY ? ENOMEM : EIO, "cannot %s: %s", action,
                     result == CUDA_NOT_READY ? "the GPU did not answer in time"
                                              : driver_error_name(driver, result));
}

/* Polls the event if there is one, and else the stream. */
static cu_result poll_until(const struct driver *driver, cu_stream stream, cu_event event,
                            unsigned timeout_ms)
{
    /* Small copies end within microseconds, which is less than the shortest sleep. */
    enum { SPIN_NS = 100000 };
    uint64_t start = clock_now_ns();

    for (;;) {
        cu_result result = event ? driver->event_query(event) : driver->stream_query(stream);
        uint64_t waited = clock_now_ns() - start;

        if (result != CUDA_NOT_READY || waited > timeout_ms * NS_PER_MS)
            return result;
        if (waited > SPIN_NS)
            clock_nap();
    }
}

cu_result driver_wait(const struct driver *driver, cu_stream stream, unsigned timeout_ms)
{
    return poll_until(driver, stream, NULL, timeout_ms);
}

cu_result driver_wait_event(const struct driver *driver, cu_event event, unsigned timeout_ms)
{
    return poll_until(driver, NULL, event, timeout_ms);
}

cu_result driver_create_urgent_stream(const struct driver *driver, cu_stream *out)
{
    int least = 0, greatest = 0;
    cu_result result = driver->stream_priority_range(&least, &greatest);

    return result ? result
                  : driver->stream_create_with_priority(out, CUDA_STREAM_NON_BLOCKING, greatest);
}

int driver_describe_device(const struct driver *driver, int ordinal, struct device_facts *out,
                           struct error *error)
{
    int major = 0, minor = 0, sm_count = 0, version = 0;

    *out = (struct device_facts){0};
    cu_result result = driver->device_get(&out->device, ordinal);
    if (!result)
        result = driver->device_get_name(out->name, sizeof out->name - 1, out->device);
    if (!result)
        result = driver->device_get_uuid((struct CUuuid_st *)out->uuid, out->device);
    if (!result)
        result = driver->device_get_attribute(&major, CUDA_DEVICE_MAJOR, out->device);
    if (!result)
        result = driver->device_get_attribute(&minor, CUDA_DEVICE_MINOR, out->device);
    if (!result)
        result = driver->device_get_attribute(&sm_count, CUDA_DEVICE_SM_COUNT, out->device);
    if (!result)
        result = driver->device_total_memory(&out->memory_bytes, out->device);
    if (!result)
        result = driver->get_version(&version);
    out->arch = major * 10 + minor;
    out->sm_count = sm_count;
    out->cuda_version = version;
    return driver_check(driver, result, "query the GPU", error);
}

int driver_enter_device(const struct driver *driver, cu_device device, struct error *error)
{
    cu_context context;
    cu_result result = driver->primary_retain(&context, device);

    if (!result) {
        result = driver->context_push(context);
        if (result)
            driver->primary_release(device);
    }
    return driver_check(driver, result, "open a context on the GPU", error);
}

void driver_leave_device(const struct driver *driver, cu_device device)
{
    cu_context context;

    driver->context_pop(&context);
    driver->primary_release(device);
}
