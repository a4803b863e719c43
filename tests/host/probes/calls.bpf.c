/* Keeps every call's context, in order. */
#include <warpbee/probe.h>

struct call {
    __u64 section;
    struct wbee_host_context seen;
    __u64 argument, argument_size;
};

WBEE_ARRAY(calls, struct call, 32);
__u32 count;

static __always_inline int keep(__u64 section, const struct wbee_host_context *context)
{
    __u32 index = __sync_fetch_and_add(&count, 1);
    struct call *call = bpf_map_lookup_elem(&calls, &index);

    if (call)
        *call = (struct call){section, *context, bpf_get_kernel_arg(0, 0),
                              bpf_get_kernel_arg_size(0) + bpf_get_kernel_arg_size(1)};
    return 0;
}

#define KEEP(name, section, number)             \
    SEC(section)                                \
    int name(struct wbee_host_context *context) \
    {                                           \
        return keep(number, context);           \
    }

KEEP(at_launch, "host/launch/*", 1)
KEEP(at_copy, "host/memcpy", 2)
KEEP(at_alloc, "host/alloc", 3)
KEEP(at_sync, "host/sync", 4)
