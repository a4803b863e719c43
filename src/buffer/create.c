/* New buffers: placement, falling back, and wrapping. */
#include <unistd.h>

#include "base/util.h"
#include "buffer/host_memory.h"
#include "buffer/policy.h"
#include "buffer/region_cache.h"
#include "buffer/share.h"

/* No machine has as much, and sums of such sizes cannot overflow. */
#define MAX_BUFFER_BYTES (UINT64_C(1) << 48)

struct wbee_buffer *buffer_new(size_t size)
{
    struct wbee_buffer *buffer = malloc(sizeof *buffer);

    if (buffer)
        *buffer = (struct wbee_buffer){
            .size = size, .device = -1, .node = -1, .process = getpid(), .holds = 1};
    return buffer;
}

static int keep_text(char **field, const char *text, struct error *error)
{
    *field = strdup(text);
    return *field ? 0 : error_no_memory(error);
}

static int place_on_host(struct wbee_buffer *buffer, int node, struct error *error)
{
    struct error obstacle;
    int status = 0;

    if (!buffer->sharing_obstacle && shared_file_create(&buffer->file, buffer->size, &obstacle))
        status = keep_text(&buffer->sharing_obstacle, obstacle.text, error);
    if (!status)
        status =
            host_memory_map(buffer->size, buffer->file.token ? (int)buffer->file.descriptor : -1,
                            &buffer->address, error);
    if (status || node == WBEE_ON_ANY_NODE)
        return status;
    int is_bound = host_memory_bind(buffer->address, buffer->size, node, error);

    buffer->node = is_bound > 0 ? node : -1;
    return is_bound < 0 ? is_bound : 0;
}

static int place_on_device(struct wbee_buffer *buffer, int device, struct error *error)
{
    uint8_t *allocation = NULL, *start;
    struct gpu_visit visit;
    int status = gpu_enter(device, &visit, error);

    if (status)
        return status;
    status = gpu_allocate(buffer->size, &allocation, &start, error);
    if (status == -ENOMEM && region_cache_drop_stale())
        status = gpu_allocate(buffer->size, &allocation, &start, error);
    if (!status)
        status = extent_find(&buffer->extent, start, buffer->size, error);
    if (!status) {
        buffer->allocation = allocation;
        buffer->address = start;
        buffer->type = WBEE_MEMORY_DEVICE;
        buffer->device = device;
    } else if (allocation) {
        gpu_free(allocation);
        vec_free(&buffer->extent.pieces);
    }
    gpu_leave(&visit);
    return status;
}

static int place_on_device_or_host(struct wbee_buffer *buffer, int device, uint32_t flags,
                                   struct error *error)
{
    struct policy policy;
    struct error cause;
    int status = policy_read(&policy, error);

    if (status)
        return status;
    int count = policy_count_devices(&cause);

    status = count < 0 ? count : place_on_device(buffer, device, &cause);
    if (!status)
        return 0;
    if (flags & WBEE_BUFFER_DEVICE_ONLY || policy.fallback == FALLBACK_FAIL ||
        (policy.fallback == FALLBACK_AUTO && count > 0))
        return error_set(error, -status, "%s", cause.text);
    status = keep_text(&buffer->fallback_reason, cause.text, error);
    return status ? status : place_on_host(buffer, WBEE_ON_ANY_NODE, error);
}

static int check_size(size_t size, struct error *error)
{
    if (!size || size > MAX_BUFFER_BYTES)
        return error_set(error, EINVAL, "a buffer has from 1 byte to 256 TiB, not %zu bytes", size);
    return 0;
}

int buffer_create(size_t size, int placement, uint32_t flags, struct wbee_buffer **out,
                  struct error *error)
{
    if (flags & ~(uint32_t)(WBEE_BUFFER_DEVICE_ONLY | WBEE_BUFFER_PRIVATE))
        return error_set(error, EINVAL, "a buffer has no flags %#x", flags);
    if (flags & WBEE_BUFFER_DEVICE_ONLY && placement >= 0)
        return error_set(error, EINVAL,
                         "placement %d is on the host; use WBEE_ON_DEVICE for a device-only buffer",
                         placement);
    int status = check_size(size, error);
    if (status)
        return status;
    struct wbee_buffer *buffer = buffer_new(size);
    if (!buffer)
        return error_no_memory(error);

    buffer->origin = BUFFER_CREATED;
    if (flags & WBEE_BUFFER_PRIVATE)
        status = keep_text(&buffer->sharing_obstacle, "it was created as private", error);
    if (!status)
        status = placement >= 0 ? place_on_host(buffer, placement, error)
                                : place_on_device_or_host(buffer, -1 - placement, flags, error);
    if (status) {
        buffer_drop(buffer);
        return status;
    }
    /* Whoever asks for the id tries again, and learns of a failure. */
    share_export(buffer, NULL);
    *out = buffer;
    return 0;
}

static int wrap_gpu_memory(struct wbee_buffer *buffer, struct error *error)
{
    struct gpu_visit visit;
    int status = policy_count_devices(error);

    if (status < 0)
        return error_set(error, -status, "cannot wrap a GPU's memory: %s", error->text);
    status = gpu_enter(buffer->device, &visit, error);
    if (status)
        return status;
    status = extent_find(&buffer->extent, buffer->address, buffer->size, error);
    gpu_leave(&visit);
    return status;
}

int buffer_wrap(void *pointer, size_t size, struct wbee_buffer **out, struct error *error)
{
    int status = check_size(size, error);

    if (status)
        return status;
    if (!range_fits((uintptr_t)pointer, size, INT64_MAX))
        return error_set(error, EFAULT, "%p is not an address of this process", pointer);
    struct wbee_buffer *buffer = buffer_new(size);
    if (!buffer)
        return error_no_memory(error);
    struct gpu_pointer facts = gpu_classify(pointer);

    buffer->address = pointer;
    buffer->type = facts.type;
    buffer->device = facts.device;
    status = buffer_is_on_gpu(buffer) ? wrap_gpu_memory(buffer, error)
                                      : host_memory_check(pointer, size, error);
    if (status)
        buffer_drop(buffer);
    else
        *out = buffer;
    return status;
}
