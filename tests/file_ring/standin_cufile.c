#include "file_ring/standin_cufile.h"

#include <cuda.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOT_INITIALIZED = 5001, NOT_SUPPORTED = 5008, NOT_DIRECT = 5020, INTERNAL = 5030 };
enum { NVME = 1 << 4, PAGE = 4096 };

static _Atomic int handles, transfers;

static bool behaves(const char *way)
{
    const char *chosen = getenv("STANDIN_CUFILE");

    return chosen && !strcmp(chosen, way);
}

struct cufile_status cuFileDriverOpen(void)
{
    return (struct cufile_status){.error = behaves("no-driver") ? NOT_INITIALIZED : 0};
}

struct cufile_status cuFileDriverGetProperties(struct cufile_properties *properties)
{
    properties->module_major = behaves("compatibility") ? 0 : 2;
    properties->native_storage = behaves("compatibility") ? 0 : NVME;
    return (struct cufile_status){0};
}

struct cufile_status cuFileHandleRegister(void **handle, struct cufile_description *description)
{
    int descriptor = description->handle.descriptor;

    if (behaves("refuse") || description->type != CUFILE_DESCRIPTOR)
        return (struct cufile_status){.error = NOT_SUPPORTED};
    if (!(fcntl(descriptor, F_GETFL) & O_DIRECT))
        return (struct cufile_status){.error = NOT_DIRECT};
    *handle = memcpy(malloc(sizeof descriptor), &descriptor, sizeof descriptor);
    handles++;
    return (struct cufile_status){0};
}

void cuFileHandleDeregister(void *handle)
{
    if (fcntl(*(int *)handle, F_GETFL) < 0)
        abort();
    free(handle);
    handles--;
}

static ssize_t transfer(int file, bool writes, CUdeviceptr address, size_t size, off_t offset)
{
    void *bounce = aligned_alloc(PAGE, size);
    ssize_t result = -INTERNAL;

    transfers++;
    if (!behaves("fail") && writes && !cuMemcpyDtoH(bounce, address, size))
        result = pwrite(file, bounce, size, offset);
    if (!behaves("fail") && !writes && (result = pread(file, bounce, size, offset)) > 0 &&
        (cuMemcpyHtoD(address, bounce, result) || cuStreamSynchronize(NULL)))
        result = -INTERNAL;
    free(bounce);
    return result;
}

ssize_t cuFileRead(void *handle, void *base, size_t size, off_t from, off_t at)
{
    return transfer(*(int *)handle, false, (CUdeviceptr)base + at, size, from);
}

ssize_t cuFileWrite(void *handle, const void *base, size_t size, off_t from, off_t at)
{
    return transfer(*(int *)handle, true, (CUdeviceptr)base + at, size, from);
}

int standin_cufile_handles(void)
{
    return handles;
}

int standin_cufile_transfers(void)
{
    return transfers;
}
