/* All that buffers ask of a GPU's driver, in no vendor's terms. nvidia_*.c implement it.
 *
 * Any thread may call these. Failures are -ENODEV without a usable GPU, -ENOMEM, -ENOTSUP, or -EIO.
 * In the child of a process that had started the driver, there is no usable GPU. */
#pragma once

#include <warpbee/buffer.h>

#include "base/error.h"

/* Starts the driver, and returns how many GPUs it has: at least one. */
int gpu_count(struct error *error);

enum { GPU_UUID_BYTES = 16, GPU_HANDLE_BYTES = 64, GPU_PAGE_BYTES = 64 << 10 };

int gpu_get_uuid(int device, uint8_t uuid[GPU_UUID_BYTES], struct error *error);

/* For work that any GPU can do: one that the process uses already, if there is one. */
int gpu_any_device(void);

struct gpu_visit {
    bool pushed, relaxed;
    unsigned capture_mode;
};

/* Makes the GPU's primary context current, and keeps this thread's calls from breaking a capture.
 * Visits nest, and may last as long as the thread. The context is kept for the process's life. */
int gpu_enter(int device, struct gpu_visit *visit, struct error *error);
void gpu_leave(struct gpu_visit *visit);

struct gpu_pointer {
    enum wbee_memory_type type;
    int device;             /* -1 for host and pinned memory */
    uint64_t allocation_id; /* never used again in this process; 0 for plain host memory */
    bool is_piece;          /* of virtual memory, where the next piece may continue it */
};

/* Needs no visit, takes no lock of ours, and does not start the driver. */
struct gpu_pointer gpu_classify(const void *pointer);

/* The rest need a visit. Freeing, unpinning and closing wait for the GPU's kernels. */

int gpu_find_allocation(const void *pointer, uint8_t **base, size_t *size, struct error *error);

/* *start begins whole GPU pages within *allocation, which is what to free. */
int gpu_allocate(size_t size, uint8_t **allocation, uint8_t **start, struct error *error);
void gpu_free(void *allocation);

/* Pinned memory, and pins of the caller's. Every GPU can copy to both. */
int gpu_allocate_staging(size_t size, void **out, struct error *error);
void gpu_free_staging(void *staging);
int gpu_pin(void *start, size_t size, struct error *error);
void gpu_unpin(void *start);

/* One allocation may be imported many times, and is closed as often; but not by its exporter. */
int gpu_export(void *base, uint8_t handle[GPU_HANDLE_BYTES], struct error *error);
int gpu_import(const uint8_t handle[GPU_HANDLE_BYTES], uint8_t **base, struct error *error);
void gpu_close_import(void *base);

/* Returns a descriptor for whole host pages of device memory. */
int gpu_export_dmabuf(void *start, size_t size, struct error *error);

/* Makes the driver's blocking copies to an allocation visible to other devices when they return. */
void gpu_prepare_for_peers(void *pointer);

/* A caller's stream handle may be cast to the first. */
struct gpu_stream;
struct gpu_event;

/* It never waits for the default stream. */
int gpu_stream_create(struct gpu_stream **out, struct error *error);
void gpu_stream_destroy(struct gpu_stream *stream);
int gpu_stream_finish(struct gpu_stream *stream, struct error *error);

/* 1 or 0. */
int gpu_stream_is_capturing(struct gpu_stream *stream, struct error *error);

/* These begin work in a stream. */
int gpu_copy_to_device(void *to, const void *from, size_t size, struct gpu_stream *stream,
                       struct error *error);
int gpu_copy_to_host(void *to, const void *from, size_t size, struct gpu_stream *stream,
                     struct error *error);

/* Holds the stream until (int32_t)(*word - value) >= 0. The word is in staging memory. */
int gpu_stream_await_word(struct gpu_stream *stream, const void *word, uint32_t value,
                          struct error *error);

/* Stores to such a word, once the host can see the stream's earlier work. */
int gpu_stream_write_word(struct gpu_stream *stream, void *word, uint32_t value,
                          struct error *error);

int gpu_event_create(struct gpu_event **out, struct error *error);
void gpu_event_destroy(struct gpu_event *event);
int gpu_event_record(struct gpu_event *event, struct gpu_stream *stream, struct error *error);
int gpu_event_finish(struct gpu_event *event, struct error *error);

/* 1 or 0. */
int gpu_event_is_done(struct gpu_event *event, struct error *error);
