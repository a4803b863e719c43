/* libwarpbee: buffers on a GPU or on the host, behind one set of calls. docs/buffers.md is the
 * manual. Errors and structures that begin with `size` are as in warpbee.h.
 *
 * Any threads may share a buffer or a region, but not while it is destroyed or released. Every call
 * leaves the thread's current CUDA context as it was. In the child of a fork, inherited handles
 * give -EBADF and may be destroyed, which does not touch the parent's. */
#ifndef WARPBEE_BUFFER_H
#define WARPBEE_BUFFER_H

#include "file_ring.h"
#include "warpbee.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_pd;
struct wbee_buffer;
struct wbee_region;

/* Devices and pointers. */

/* False without a driver or a GPU, and under WARPBEE_GDR_ENABLED=0; wbee_last_error says which. */
WBEE_API bool wbee_device_is_available(void);

/* 0 where the device path is not available; -EINVAL for a bad WARPBEE_GDR_* variable. */
WBEE_API int wbee_device_count(void);

enum wbee_memory_type {
    WBEE_MEMORY_HOST,
    WBEE_MEMORY_PINNED, /* host memory that the GPU's driver has locked */
    WBEE_MEMORY_DEVICE,
    WBEE_MEMORY_MANAGED,
};

/* Whatever the driver does not know is host memory. Unless device is NULL it gets the GPU's
 * ordinal, or -1 for host and pinned memory. This neither loads nor starts the driver. */
WBEE_API enum wbee_memory_type wbee_pointer_classify(const void *pointer, int *device);
WBEE_API const char *wbee_memory_type_name(enum wbee_memory_type type);

/* Buffers. A placement of 0 or more is a NUMA node of the host. */

#define WBEE_ON_DEVICE(ordinal) (-1 - (ordinal))
#define WBEE_ON_ANY_NODE INT32_MAX

enum {
    WBEE_BUFFER_DEVICE_ONLY = 1, /* never falls back to host memory */
    WBEE_BUFFER_PRIVATE = 2,     /* has no id; on the host, it then takes no descriptor */
};

/* Host memory starts as zeroes, a GPU's as anything. WARPBEE_GDR_FALLBACK says when host memory
 * takes a GPU's place. */
WBEE_API int wbee_buffer_create(size_t size, int placement, uint32_t flags,
                                struct wbee_buffer **out);

/* wbee_buffer_create with WBEE_ON_DEVICE(device) and WBEE_BUFFER_DEVICE_ONLY. */
WBEE_API int wbee_buffer_create_device(size_t size, int device, struct wbee_buffer **out);

/* Memory of any type that stays the caller's, such as a tensor's. Destroy the buffer before the
 * memory is freed or given back to a pool. */
WBEE_API int wbee_buffer_wrap(void *pointer, size_t size, struct wbee_buffer **out);

/* The buffer's id ends at once, and its memory when no region or request uses it. Freeing,
 * closing or unpinning memory waits for the GPU's kernels, and is not for the time of a capture. */
WBEE_API void wbee_buffer_destroy(struct wbee_buffer *buffer);

/* The same without a call of the driver, so it suits any time: wbee_trim does the rest. */
WBEE_API void wbee_buffer_destroy_later(struct wbee_buffer *buffer);

/* An address on the GPU if the type is WBEE_MEMORY_DEVICE. Given NULL, these four return NULL, 0,
 * host and -1. */
WBEE_API void *wbee_buffer_address(const struct wbee_buffer *buffer);
WBEE_API size_t wbee_buffer_size(const struct wbee_buffer *buffer);
WBEE_API enum wbee_memory_type wbee_buffer_memory_type(const struct wbee_buffer *buffer);
WBEE_API int wbee_buffer_device(const struct wbee_buffer *buffer); /* -1 on the host */

/* The NUMA node that wbee_buffer_create bound it to, or -1. */
WBEE_API int wbee_buffer_node(const struct wbee_buffer *buffer);

/* Why a buffer that was asked for on a GPU is on the host, or "". Lives as long as the buffer. */
WBEE_API const char *wbee_buffer_fallback_reason(const struct wbee_buffer *buffer);

/* 0 while the memory is what it was. -ESTALE once it was freed or its exporter destroyed the
 * buffer, and -EOWNERDEAD once the exporter has ended. Every use makes this check. */
WBEE_API int wbee_buffer_check(struct wbee_buffer *buffer);

/* Copy from and to host memory, and return when that is done. They wait for none of the caller's
 * streams. -ERANGE outside the buffer. */
WBEE_API int wbee_buffer_read(struct wbee_buffer *buffer, size_t offset, void *to, size_t size);
WBEE_API int wbee_buffer_write(struct wbee_buffer *buffer, size_t offset, const void *from,
                               size_t size);

/* Sharing, between processes of one user in one PID namespace. */

/* Plain bytes, to send in any way. */
struct wbee_buffer_id {
    uint8_t bytes[192];
};

/* -ENOTSUP, with the cause, for memory that cannot be shared. */
WBEE_API int wbee_buffer_get_id(struct wbee_buffer *buffer, struct wbee_buffer_id *id);

/* The same memory, in any process and as often as wanted. -EBADMSG for a damaged id. */
WBEE_API int wbee_buffer_open(const struct wbee_buffer_id *id, struct wbee_buffer **out);

/* Returns a dma-buf descriptor for the pages of a device buffer, which the caller closes. The
 * buffer begins *offset bytes into it. */
WBEE_API int wbee_buffer_export_dmabuf(struct wbee_buffer *buffer, size_t *offset);

/* Regions: ranges of a buffer that are made ready for a use, through one cache for the process. */

enum wbee_region_use {
    WBEE_REGION_PINNED = 1, /* a GPU's copies reach it directly */
    WBEE_REGION_MAPPED,     /* the CPU's loads and stores reach it */
    WBEE_REGION_RDMA,       /* an adapter reaches it */
};

/* The values of IBV_ACCESS_*. */
enum {
    WBEE_ACCESS_LOCAL_WRITE = 1,
    WBEE_ACCESS_REMOTE_WRITE = 2,
    WBEE_ACCESS_REMOTE_READ = 4,
    WBEE_ACCESS_REMOTE_ATOMIC = 8,
    WBEE_ACCESS_RELAXED_ORDERING = 1 << 20,
};

struct wbee_region_options {
    size_t size;
    uint32_t use;            /* enum wbee_region_use */
    uint32_t access;         /* this and pd are for RDMA */
    struct ibv_pd *pd;       /* flush the cache of it before ibv_dealloc_pd */
    uint64_t offset, length; /* a length of 0 is the rest of the buffer */
};

/* -ENOSPC if regions in use fill the cache. Making room may unpin memory, which waits for the GPU's
 * kernels. A region keeps the memory of a created or opened buffer, but not wrapped memory. */
WBEE_API int wbee_region_acquire(struct wbee_buffer *buffer,
                                 const struct wbee_region_options *options,
                                 struct wbee_region **out);

/* Its registration stays in the cache, and its keys stay valid, until that is evicted. */
WBEE_API void wbee_region_release(struct wbee_region *region);

enum wbee_region_method {
    WBEE_METHOD_NONE, /* the memory serves as it is */
    WBEE_METHOD_PIN,
    WBEE_METHOD_GDRCOPY,
    WBEE_METHOD_DMABUF,  /* ibv_reg_dmabuf_mr */
    WBEE_METHOD_ADDRESS, /* ibv_reg_mr */
};

struct wbee_region_info {
    size_t size;
    uint32_t method;   /* enum wbee_region_method */
    void *address;     /* in the buffer; also what RDMA work requests name */
    void *cpu_address; /* NULL if the CPU does not reach it */
    uint64_t length;
    uint32_t lkey, rkey;
};

WBEE_API int wbee_region_get_info(struct wbee_region *region, struct wbee_region_info *info);

/* As those of a buffer, but by the CPU where GDRCopy has mapped the region. */
WBEE_API int wbee_region_read(struct wbee_region *region, size_t offset, void *to, size_t size);
WBEE_API int wbee_region_write(struct wbee_region *region, size_t offset, const void *from,
                               size_t size);

enum { WBEE_REGION_DEFAULT_COUNT = 256 };

/* At first, bytes have no limit: UINT64_MAX. What is in use stays until it is released. */
WBEE_API void wbee_region_cache_set_limits(uint64_t max_count, uint64_t max_bytes);

struct wbee_region_cache_info {
    size_t size;
    uint64_t max_count, max_bytes;
    uint64_t count, bytes, count_in_use, bytes_in_use;
    uint64_t hits, misses, evictions;
    uint64_t stale; /* registrations that were dropped because their memory had been freed */
};

WBEE_API int wbee_region_cache_get_info(struct wbee_region_cache_info *info);

/* Ends the idle registrations of a protection domain, or with NULL all. -EBUSY if some remain. */
WBEE_API int wbee_region_cache_flush(struct ibv_pd *pd);

#ifdef __cplusplus
}
#endif

#endif
