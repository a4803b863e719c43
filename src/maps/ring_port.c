#include "maps/ring_port.h"

#include <stdlib.h>
#include <string.h>

#include "buffer/block.h"

/* Ours may queue behind the application's large copies. */
enum { COPY_TIMEOUT_MS = 250 };

int ring_port_allocate(struct ring_port *port, size_t staging_bytes, struct error *error)
{
    if (!port->memory)
        return block_allocate_pinned(port->driver, staging_bytes, 0, (void **)&port->staging,
                                     "allocate pinned memory for events", error);
    port->staging = malloc(staging_bytes);
    return port->staging ? 0 : error_no_memory(error);
}

void ring_port_free(struct ring_port *port, bool context_lives)
{
    if (port->memory)
        free(port->staging);
    else if (context_lives)
        block_free_pinned(port->driver, port->staging);
}

void ring_port_read(struct ring_port *port, void *to, uint32_t offset, size_t size)
{
    if (port->memory)
        memcpy(to, port->memory + offset, size);
    else if (!port->failure)
        port->failure =
            port->driver->copy_to_host_async(to, port->address + offset, size, port->stream);
}

void ring_port_write(struct ring_port *port, uint32_t offset, const void *from, size_t size)
{
    if (port->memory)
        memcpy(port->memory + offset, from, size);
    else if (!port->failure)
        port->failure =
            port->driver->copy_to_device_async(port->address + offset, from, size, port->stream);
}

int ring_port_wait(struct ring_port *port, struct error *error)
{
    if (port->memory)
        return 0;

    cu_result result =
        port->failure ? port->failure : driver_wait(port->driver, port->stream, COPY_TIMEOUT_MS);
    if (result == CUDA_NOT_READY)
        return error_set(error, ETIMEDOUT, "a copy of events took over %d ms", COPY_TIMEOUT_MS);
    port->failure = result;
    if (result)
        return error_set(error, EIO, "cannot copy events: %s",
                         driver_error_name(port->driver, result));
    return 0;
}
