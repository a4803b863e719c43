/* The streams, copies and events of gpu.h. */
#include "buffer/nvidia.h"

int gpu_stream_create(struct gpu_stream **out, struct error *error)
{
    cu_stream stream = NULL;
    cu_result result = nvidia.driver.stream_create(&stream, CUDA_STREAM_NON_BLOCKING);

    *out = (struct gpu_stream *)stream;
    return nvidia_check(result, "create a stream", error);
}

void gpu_stream_destroy(struct gpu_stream *stream)
{
    nvidia.driver.stream_destroy((cu_stream)stream);
}

int gpu_stream_finish(struct gpu_stream *stream, struct error *error)
{
    return nvidia_check(nvidia.driver.stream_synchronize((cu_stream)stream),
                        "finish the GPU's work", error);
}

int gpu_stream_is_capturing(struct gpu_stream *stream, struct error *error)
{
    unsigned state = CUDA_CAPTURE_NONE;
    cu_result result = nvidia.driver.stream_is_capturing((cu_stream)stream, &state);

    return result ? nvidia_check(result, "query the stream", error) : state != CUDA_CAPTURE_NONE;
}

int gpu_copy_to_device(void *to, const void *from, size_t size, struct gpu_stream *stream,
                       struct error *error)
{
    return nvidia_check(
        nvidia.driver.copy_to_device_async((uintptr_t)to, from, size, (cu_stream)stream),
        "copy to the GPU", error);
}

int gpu_copy_to_host(void *to, const void *from, size_t size, struct gpu_stream *stream,
                     struct error *error)
{
    return nvidia_check(
        nvidia.driver.copy_to_host_async(to, (uintptr_t)from, size, (cu_stream)stream),
        "copy from the GPU", error);
}

int gpu_stream_await_word(struct gpu_stream *stream, const void *word, uint32_t value,
                          struct error *error)
{
    cu_address address = 0;
    cu_result result = nvidia.driver.host_get_device_address(&address, (void *)word, 0);

    if (!result)
        result = nvidia.stream_wait_word((cu_stream)stream, address, value, NVIDIA_WAIT_AT_LEAST);
    return nvidia_check(result, "make the stream wait", error);
}

int gpu_stream_write_word(struct gpu_stream *stream, void *word, uint32_t value,
                          struct error *error)
{
    cu_address address = 0;
    cu_result result = nvidia.driver.host_get_device_address(&address, word, 0);

    if (!result)
        result = nvidia.stream_write_word((cu_stream)stream, address, value, 0);
    return nvidia_check(result, "add a store to the stream", error);
}

int gpu_event_create(struct gpu_event **out, struct error *error)
{
    cu_event event = NULL;
    cu_result result = nvidia.driver.event_create(&event, CUDA_EVENT_NO_TIMING);

    *out = (struct gpu_event *)event;
    return nvidia_check(result, "create an event", error);
}

void gpu_event_destroy(struct gpu_event *event)
{
    nvidia.driver.event_destroy((cu_event)event);
}

int gpu_event_record(struct gpu_event *event, struct gpu_stream *stream, struct error *error)
{
    return nvidia_check(nvidia.driver.event_record((cu_event)event, (cu_stream)stream),
                        "record an event", error);
}

int gpu_event_finish(struct gpu_event *event, struct error *error)
{
    return nvidia_check(nvidia.event_synchronize((cu_event)event), "finish the GPU's work", error);
}

int gpu_event_is_done(struct gpu_event *event, struct error *error)
{
    cu_result result = nvidia.driver.event_query((cu_event)event);

    if (!result || result == CUDA_NOT_READY)
        return !result;
    return nvidia_check(result, "query an event", error);
}
