#include "identity.h"

SEC("gpu/entry/*")
int on_entry(struct wbee_context *context)
{
    return count(&seen,
                 (struct sight){context->launch_id, context->stream, bpf_get_kernel_arg(0, 0), 0});
}

SEC("gpu/exit/*")
int on_exit(void)
{
    return count(
        &seen, (struct sight){bpf_get_launch_id(), bpf_get_stream(), bpf_get_kernel_arg(0, 0), 1});
}
