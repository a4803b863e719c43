/* A stand-in for libgdrapi.so.2, on the stand-in driver. Misuse aborts.
 *
 * STANDIN_GDRCOPY_FAULT names a function, without "gdr_", that fails. */
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)
#include "memory/gdrapi.h"
#pragma GCC visibility pop

enum { PAGE_BYTES = 64 << 10 };

struct pin {
    unsigned long address;
    size_t size;
    bool mapped;
};

struct gdr_counts gdr_counts;

static void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "stand-in libgdrapi: %s\n", rule);
        abort();
    }
}

static bool fails(const char *function)
{
    const char *fault = getenv("STANDIN_GDRCOPY_FAULT");

    return fault && !strcmp(fault, function + strlen("gdr_"));
}

static bool is_device_memory(unsigned long address)
{
    unsigned type = 0;

    return !cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) &&
           type == CU_MEMORYTYPE_DEVICE;
}

void *gdr_open(void)
{
    gdr_counts.opens++;
    if (fails(__func__))
        return NULL;
    gdr_counts.connections++;
    return &gdr_counts;
}

int gdr_close(void *connection)
{
    require(connection == &gdr_counts && gdr_counts.connections, "not a connection");
    gdr_counts.connections--;
    return fails(__func__);
}

int gdr_pin_buffer(void *connection, unsigned long address, size_t size, uint64_t token,
                   uint32_t space, gdr_handle *handle)
{
    require(connection == &gdr_counts && !token && !space, "bad arguments for a pin");
    require(size && !(address % PAGE_BYTES) && !(size % PAGE_BYTES), "not whole pages");
    require(is_device_memory(address) && is_device_memory(address + size - 1), "not the GPU's");
    if (fails(__func__))
        return 1;
    struct pin *pin = malloc(sizeof *pin);

    require(pin, "out of memory");
    *pin = (struct pin){address, size, false};
    handle->h = (unsigned long)pin;
    gdr_counts.pins++;
    return 0;
}

int gdr_unpin_buffer(void *connection, gdr_handle handle)
{
    require(connection == &gdr_counts && !((struct pin *)handle.h)->mapped, "still mapped");
    free((void *)handle.h);
    gdr_counts.pins--;
    return fails(__func__);
}

int gdr_map(void *connection, gdr_handle handle, void **mapping, size_t size)
{
    struct pin *pin = (struct pin *)handle.h;

    require(connection == &gdr_counts && !pin->mapped && size == pin->size, "a bad mapping");
    pin->mapped = !fails(__func__);
    *mapping = (void *)pin->address;
    return !pin->mapped;
}

int gdr_unmap(void *connection, gdr_handle handle, void *mapping, size_t size)
{
    struct pin *pin = (struct pin *)handle.h;

    require(connection == &gdr_counts && pin->mapped && mapping == (void *)pin->address &&
                size == pin->size,
            "not a mapping");
    pin->mapped = false;
    return fails(__func__);
}

static void require_mapped(gdr_handle handle, const void *start, size_t size)
{
    const struct pin *pin = (struct pin *)handle.h;
    size_t offset = (unsigned long)start - pin->address;

    require(pin->mapped && offset <= pin->size && size <= pin->size - offset, "outside a mapping");
}

int gdr_copy_to_mapping(gdr_handle handle, void *to, const void *from, size_t size)
{
    require_mapped(handle, to, size);
    gdr_counts.writes++;
    if (!fails(__func__))
        memcpy(to, from, size);
    return fails(__func__);
}

#ifndef INCOMPLETE
int gdr_copy_from_mapping(gdr_handle handle, void *to, const void *from, size_t size)
{
    require_mapped(handle, from, size);
    gdr_counts.reads++;
    if (fails(__func__))
        memset(to, 0xee, size);
    else
        memcpy(to, from, size);
    return fails(__func__);
}
#endif
