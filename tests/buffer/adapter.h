/* What the stand-in for libibverbs exports beside the verbs. An ibv_pd is any address. */
#pragma once

#pragma GCC visibility push(default)
#include <infiniband/verbs.h>
#include <stdbool.h>

extern struct adapter {
    bool takes_dmabuf, has_peermem;
    unsigned capacity; /* in regions */
    unsigned regions;  /* now */
    unsigned made;     /* ever */
} adapter;

/* What a peer's RDMA read would get. False if the key does not allow it. */
bool adapter_read(struct ibv_pd *pd, uint32_t rkey, const void *address, void *to, size_t size);
#pragma GCC visibility pop
