/* libwarpbee: reads and writes between files and buffers. docs/file-ring.md is the manual. Errors
 * and structures that begin with `size` are as in warpbee.h.
 *
 * Any threads may share a ring, but not while it is destroyed. In the child of a fork, an inherited
 * ring gives -EBADF, and destroying it does nothing. */
#ifndef WARPBEE_FILE_RING_H
#define WARPBEE_FILE_RING_H

#include "warpbee.h"

#ifdef __cplusplus
extern "C" {
#endif

struct wbee_buffer;
struct wbee_file_ring;

enum wbee_file_engine {
    WBEE_FILE_ENGINE_DEFAULT, /* io_uring for direct requests, and threads for the rest */
    WBEE_FILE_ENGINE_THREADS, /* each thread calls pread and pwrite */
    WBEE_FILE_ENGINE_URING,   /* each thread has an io_uring; threads where that is refused */
};

/* cuFile serves only direct requests on device memory, and only where it has a native path. */
enum wbee_cufile_use {
    WBEE_CUFILE_IF_FASTER, /* and if the nvidia-fs module is loaded */
    WBEE_CUFILE_NEVER,
    WBEE_CUFILE_IF_POSSIBLE,
};

/* Zero picks a field's default. 4 * threads * chunk_bytes may be 256 MiB at most. */
struct wbee_file_ring_options {
    size_t size;
    uint32_t entries;     /* requests from their prepare until wait returns them; 1024 */
    uint32_t threads;     /* up to 64; one for each usable CPU, from 4 to 16 */
    uint32_t chunk_bytes; /* a multiple of 4096; 4 MiB, or what the threads leave room for */
    uint32_t engine;      /* enum wbee_file_engine */
    uint32_t cufile;      /* enum wbee_cufile_use */
    uint32_t reserved;
};

/* options may be NULL. A ring that meets only host buffers never loads the GPU's driver. */
WBEE_API int wbee_file_ring_create(const struct wbee_file_ring_options *options,
                                   struct wbee_file_ring **out);

/* Cancels what has not begun and waits for the rest, so a request may be left partly done. What
 * was submitted with WBEE_FILE_IN_STREAM runs to its end. Destroy a ring before its GPU is reset.
 */
WBEE_API void wbee_file_ring_destroy(struct wbee_file_ring *ring);

/* Bypasses the page cache where the file system can, as a descriptor opened with O_DIRECT does. */
enum { WBEE_FILE_DIRECT = 1 };

/* These fail only for NULL, unknown flags, no memory, or a full ring (-EAGAIN). All other errors
 * come in the completion. The buffer may be destroyed once it is prepared, and the descriptor
 * closed once it is submitted. Wrapped memory must stay until wait has returned the request. */
WBEE_API int wbee_file_ring_prepare_read(struct wbee_file_ring *ring, struct wbee_buffer *buffer,
                                         size_t buffer_offset, int descriptor, uint64_t file_offset,
                                         size_t size, uint32_t flags, uint64_t user_data);
WBEE_API int wbee_file_ring_prepare_write(struct wbee_file_ring *ring, struct wbee_buffer *buffer,
                                          size_t buffer_offset, int descriptor,
                                          uint64_t file_offset, size_t size, uint32_t flags,
                                          uint64_t user_data);

/* Starts all prepared requests, in no order, and returns how many. They wait for no stream. */
WBEE_API int wbee_file_ring_submit(struct wbee_file_ring *ring);

enum wbee_file_order {
    WBEE_FILE_AFTER_STREAM, /* they follow the stream's earlier work */
    WBEE_FILE_IN_STREAM,    /* and its later work follows them, whether they succeed or fail */
};

/* Submits in order with a stream of that GPU's primary context; NULL is the legacy default stream.
 * Device -1 is the calling thread: WBEE_FILE_IN_STREAM then returns once the ring is idle.
 * -ENOTSUP during a capture. After a failure, the requests are still prepared. */
WBEE_API int wbee_file_ring_submit_ordered(struct wbee_file_ring *ring, int device, void *stream,
                                           enum wbee_file_order order);

enum wbee_file_path {
    WBEE_FILE_PATH_THREADS = 1,
    WBEE_FILE_PATH_URING = 2,
    WBEE_FILE_PATH_CUFILE = 4,
    WBEE_FILE_PATH_STAGED = 8,  /* by way of the ring's own memory */
    WBEE_FILE_PATH_DIRECT = 16, /* past the page cache */
};

struct wbee_file_completion {
    uint64_t user_data;
    int64_t result;    /* the request's size, or a negative errno: -ENODATA for a short file */
    uint64_t bytes;    /* how many, from the start of the range, were moved */
    uint32_t paths;    /* each wbee_file_path that some of them took */
    char message[164]; /* why it failed, or "" */
};

/* Waits for at_least completions, for timeout_ms (forever if negative), or until no request is in
 * flight. Stores up to capacity of them and returns how many, which may be 0. */
WBEE_API int wbee_file_ring_wait(struct wbee_file_ring *ring,
                                 struct wbee_file_completion *completions, size_t capacity,
                                 size_t at_least, int timeout_ms);

struct wbee_file_ring_info {
    size_t size;
    uint32_t entries, threads, chunk_bytes;
    uint32_t engine;        /* WBEE_FILE_ENGINE_THREADS once io_uring has been refused */
    uint32_t paths;         /* of all requests that have completed */
    uint32_t in_flight;     /* submitted, and not complete */
    uint64_t staging_bytes; /* allocated so far */
    char engine_note[160];  /* why io_uring was refused, or "" */
    char cufile_note[160];  /* why cuFile was last passed over, or "" */
};

WBEE_API int wbee_file_ring_get_info(struct wbee_file_ring *ring, struct wbee_file_ring_info *info);

#ifdef __cplusplus
}
#endif

#endif
