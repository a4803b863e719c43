/* Reads its launch and stream, so each launch gets a marker. */
#include <warpbee/probe.h>

__u64 last_launch, last_stream;

SEC("gpu/entry/*")
int name_launch(struct wbee_context *context)
{
    last_launch = context->launch_id;
    last_stream = context->stream;
    return 0;
}
