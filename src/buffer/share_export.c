#include <pthread.h>

#include "buffer/share.h"

/* Taken before the ledger's, and never across a call of the driver. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wbee_buffer *shared;

static void after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    shared = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static int describe_device_memory(const struct wbee_buffer *buffer, struct share_id *id,
                                  struct error *error)
{
    uint8_t *base = buffer->extent.pieces.items[0].base;
    struct gpu_visit visit;

    if (buffer->type == WBEE_MEMORY_MANAGED)
        return error_set(error, ENOTSUP, "managed memory cannot be shared");
    id->offset = buffer->address - base;
    int status = gpu_get_uuid(buffer->device, id->uuid, error);
    if (!status)
        status = gpu_enter(buffer->device, &visit, error);
    if (status)
        return status;
    status = buffer->extent.pieces.count == 1
                 ? gpu_export(base, id->handle, error)
                 : error_set(error, ENOTSUP, "the memory lies in several allocations");
    gpu_leave(&visit);
    if (status == -ENOTSUP && buffer->origin == BUFFER_WRAPPED)
        error_format(
            error,
            "%s; it must come from cudaMalloc, and not from a stream-ordered pool or "
            "virtual memory (PyTorch's backend:cudaMallocAsync or expandable_segments:True)",
            error->text);
    return status;
}

static int publish(struct wbee_buffer *buffer, struct share_id *id, struct error *error)
{
    int status = 0;

    pthread_mutex_lock(&lock);
    if (!buffer->has_id)
        status = ledger_add(&id->entry, error);
    if (!buffer->has_id && !status) {
        share_id_seal(id);
        buffer->id = *id;
        buffer->next_shared = shared;
        shared = buffer;
        buffer->has_id = true;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

int share_export(struct wbee_buffer *buffer, struct error *error)
{
    struct share_id id = {.size = buffer->size, .memory = buffer->file};
    int status = 0;

    if (buffer->has_id)
        return 0;
    if (buffer->sharing_obstacle)
        return error_set(error, ENOTSUP, "the buffer cannot be shared: %s",
                         buffer->sharing_obstacle);
    if (buffer_is_on_gpu(buffer))
        status = describe_device_memory(buffer, &id, error);
    else if (!buffer->file.token)
        status = error_set(error, ENOTSUP,
                           "wrapped host memory cannot be shared; create a buffer instead");
    return status ? status : publish(buffer, &id, error);
}

void share_withdraw(struct wbee_buffer *buffer)
{
    pthread_mutex_lock(&lock);
    buffer->is_withdrawn = true;
    for (struct wbee_buffer **place = &shared; buffer->has_id && *place;
         place = &(*place)->next_shared) {
        if (*place == buffer) {
            *place = buffer->next_shared;
            ledger_remove(&buffer->id.entry);
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

struct wbee_buffer *share_find_own(const struct ledger_entry *entry)
{
    pthread_mutex_lock(&lock);
    struct wbee_buffer *buffer = shared;

    while (buffer && buffer->id.entry.serial != entry->serial)
        buffer = buffer->next_shared;
    if (buffer)
        buffer_hold(buffer);
    pthread_mutex_unlock(&lock);
    return buffer;
}
