/* A stand-in for libibverbs.so.1, on the stand-in driver. Like the real one, a region of a dma-buf
 * keeps the memory that it was made for. Misuse aborts. */
#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "buffer/adapter.h"

enum { MAX_REGIONS = 64 };

static struct region {
    struct ibv_mr public; /* its length is 0 if it is free */
    int access, file;
    off_t position;
} regions[MAX_REGIONS];

struct adapter adapter;

static void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "stand-in libibverbs: %s\n", rule);
        abort();
    }
}

static struct ibv_mr *refuse(int cause)
{
    errno = cause;
    return NULL;
}

static struct ibv_mr *add(struct ibv_pd *pd, void *address, size_t length, int access)
{
    struct region *region = regions;

    require(pd && length, "no domain, or no bytes");
    if (adapter.regions >= min_u64(adapter.capacity, MAX_REGIONS))
        return refuse(ENOMEM);
    while (region->public.length)
        region++;
    adapter.regions++;
    adapter.made++;
    *region = (struct region){
        {NULL, pd, address, length, 0, adapter.made, ~adapter.made}, .access = access, .file = -1};
    return &region->public;
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    unsigned type = 0;

    cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)addr);
    return type == CU_MEMORYTYPE_DEVICE && !adapter.has_peermem ? refuse(EFAULT)
                                                                : add(pd, addr, length, access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    require(!((offset ^ iova) % getpagesize()), "the offset and the address differ within a page");
    struct region *region =
        (void *)(adapter.takes_dmabuf ? add(pd, (void *)iova, length, access) : refuse(EOPNOTSUPP));

    if (!region)
        return NULL;
    region->file = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    region->position = lseek(fd, 0, SEEK_CUR) + (off_t)offset;
    require(region->file >= 0, "not a descriptor");
    return &region->public;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    const struct region *region = (void *)mr;

    require(mr->length, "not a region");
    if (region->file >= 0)
        close(region->file);
    mr->length = 0;
    adapter.regions--;
    return 0;
}

bool adapter_read(struct ibv_pd *pd, uint32_t rkey, const void *address, void *to, size_t size)
{
    for (const struct region *region = regions; region < regions + MAX_REGIONS; region++) {
        const struct ibv_mr *mr = &region->public;
        uint64_t offset = (uintptr_t)address - (uintptr_t)mr->addr;

        if (mr->rkey != rkey || mr->pd != pd || !range_fits(offset, size, mr->length) ||
            !(region->access & IBV_ACCESS_REMOTE_READ))
            continue;
        if (region->file >= 0)
            return pread(region->file, to, size, region->position + (off_t)offset) == (ssize_t)size;
        memcpy(to, address, size);
        return true;
    }
    return false;
}
