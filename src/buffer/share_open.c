#include <sys/stat.h>
#include <unistd.h>

#include "buffer/host_memory.h"
#include "buffer/policy.h"
#include "buffer/share.h"

/* The driver does not let a process import its own memory. */
static int alias(struct wbee_buffer *buffer, struct error *error)
{
    struct wbee_buffer *original = share_find_own(&buffer->id.entry);

    if (!original)
        return ledger_report_removed(&buffer->id.entry, error);
    buffer->origin = BUFFER_ALIASED;
    buffer->original = original;
    buffer->address = original->address;
    buffer->size = original->size;
    buffer->type = original->type;
    buffer->device = original->device;
    vec_for_each (piece, &original->extent.pieces)
        if (!vec_push(&buffer->extent.pieces, *piece))
            return error_no_memory(error);
    return 0;
}

static int import_host_memory(struct wbee_buffer *buffer, struct error *error)
{
    int descriptor = shared_file_open((pid_t)buffer->id.entry.process, buffer->id.memory, error);
    struct stat facts;

    if (descriptor < 0)
        return descriptor;
    int status = fstat(descriptor, &facts) || (uint64_t)facts.st_size < buffer->size
                     ? error_set(error, EBADMSG, "the buffer's id names more memory than there is")
                     : host_memory_map(buffer->size, descriptor, &buffer->address, error);
    close(descriptor);
    return status;
}

/* Ordinals differ between processes. */
static int find_device(const uint8_t uuid[GPU_UUID_BYTES], struct error *error)
{
    int count = policy_count_devices(error);

    for (int device = 0; device < count; device++) {
        uint8_t found[GPU_UUID_BYTES];

        if (!gpu_get_uuid(device, found, NULL) && !memcmp(found, uuid, sizeof found))
            return device;
    }
    return count < 0
               ? count
               : error_set(error, ENODEV, "the buffer is on a GPU that this process does not see");
}

static int import_device_memory(struct wbee_buffer *buffer, struct error *error)
{
    int device = find_device(buffer->id.uuid, error);
    struct gpu_visit visit;
    uint8_t *base;
    int status = device < 0 ? device : gpu_enter(device, &visit, error);

    if (status)
        return status;
    buffer->type = WBEE_MEMORY_DEVICE;
    buffer->device = device;
    status = gpu_import(buffer->id.handle, &base, error);
    if (!status) {
        buffer->allocation = base;
        buffer->address = base + buffer->id.offset;
        status = extent_find(&buffer->extent, base, buffer->id.offset + buffer->size, error);
    }
    gpu_leave(&visit);
    return status;
}

static int import(struct wbee_buffer *buffer, struct error *error)
{
    const struct ledger_entry *entry = &buffer->id.entry;
    int status = ledger_open(entry, &buffer->ledger, error);

    buffer->origin = BUFFER_IMPORTED;
    if (!status)
        status = ledger_check(buffer->ledger, entry, error);
    if (status)
        return status;
    status = buffer->id.memory.token ? import_host_memory(buffer, error)
                                     : import_device_memory(buffer, error);
    /* If the buffer ended meanwhile, that is the cause of a failure, and spoils a success. */
    int ending = ledger_check(buffer->ledger, entry, error);
    return ending ? ending : status;
}

int share_open(const struct wbee_buffer_id *id, struct wbee_buffer **out, struct error *error)
{
    struct share_id known;
    int status = share_id_read(id, &known, error);

    if (status)
        return status;
    struct wbee_buffer *buffer = buffer_new(known.size);
    if (!buffer)
        return error_no_memory(error);

    buffer->id = known;
    buffer->has_id = true;
    status = ledger_is_own(&known.entry) ? alias(buffer, error) : import(buffer, error);
    if (!status)
        status = buffer_check(buffer, 0, buffer->size, error);
    if (status)
        buffer_drop(buffer);
    else
        *out = buffer;
    return status;
}
