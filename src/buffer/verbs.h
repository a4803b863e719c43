/* RDMA memory regions, through libibverbs, which is opened at run time. tests/buffer holds these
 * declarations against verbs.h. */
#pragma once

#include <warpbee/buffer.h>

#include "base/error.h"

#define VERBS_LIBRARY "libibverbs.so.1"

struct ibv_mr;

/* What an ibv_mr holds. */
struct verbs_region {
    void *context, *domain, *address;
    size_t length;
    uint32_t handle, local_key, remote_key;
};

struct verbs {
    struct ibv_mr *(*register_memory)(struct ibv_pd *, void *, size_t, int);
    struct ibv_mr *(*register_dmabuf)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int);
    int (*deregister)(struct ibv_mr *);
};

/* -ENOTSUP without the library. Before rdma-core 34, register_dmabuf is NULL. The first call takes
 * the dynamic linker's lock. */
int verbs_load(const struct verbs **out, struct error *error);
