/* Each thread notes its own coordinates at entry, and checks and counts at exit. */
#include <warpbee/probe.h>

enum { KEYS = 2, E2BIG = 7 };

struct note {
    __u32 x, y, z, visits;
};

WBEE_MAP(on_device, BPF_MAP_TYPE_PERGPUTD_ARRAY_MAP, __u32, struct note, KEYS);
WBEE_MAP(on_host, BPF_MAP_TYPE_PERGPUTD_ARRAY_HOST_MAP, __u32, struct note, KEYS);

__u64 served, refused, wrong;

static __always_inline struct note own_note(void)
{
    __u64 block[3], size[3], thread[3];

    bpf_get_block_idx(&block[0], &block[1], &block[2]);
    bpf_get_block_dim(&size[0], &size[1], &size[2]);
    bpf_get_thread_idx(&thread[0], &thread[1], &thread[2]);
    return (struct note){block[0] * size[0] + thread[0], block[1] * size[1] + thread[1],
                         block[2] * size[2] + thread[2], 1};
}

SEC("gpu/entry/*")
int note(void)
{
    struct note own = own_note();
    __u32 key = KEYS - 1, past = KEYS;
    long status = bpf_map_update_elem(&on_device, &key, &own, BPF_ANY);

    if (bpf_map_update_elem(&on_host, &key, &own, BPF_EXIST) != status ||
        bpf_map_update_elem(&on_device, &past, &own, BPF_ANY) != -E2BIG ||
        bpf_map_lookup_elem(&on_host, &past))
        __sync_fetch_and_add(&wrong, 1);
    if (status == -E2BIG)
        __sync_fetch_and_add(&refused, 1);
    return 0;
}

static __always_inline void check(void *map)
{
    __u32 key = KEYS - 1;
    struct note own = own_note(), *found = bpf_map_lookup_elem(map, &key);

    if (!found)
        return;
    found->visits++;
    __sync_fetch_and_add(&served, 1);
    if (found->x != own.x || found->y != own.y || found->z != own.z)
        __sync_fetch_and_add(&wrong, 1);
}

SEC("gpu/exit/*")
int check_notes(void)
{
    check(&on_device);
    check(&on_host);
    return 0;
}
