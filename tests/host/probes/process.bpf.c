/* Reads a copy's source, up to and past the end of what can be read. */
#include <warpbee/probe.h>

SEC("host/memcpy")
int at_copy(struct wbee_host_context *call)
{
    char text[16], cut[3], name[16];
    __u64 word = 1;
    long whole = bpf_probe_read_user_str(text, sizeof text, (void *)call->source);
    long part = bpf_probe_read_user_str(cut, sizeof cut, (void *)call->source);
    long past = bpf_probe_read_user(&word, sizeof word, (void *)call->source);

    bpf_printk("%ld %s, %ld %s, %ld %llu", whole, text, part, cut, past, word);
    whole = bpf_probe_read_user_str(text, sizeof text, NULL);
    bpf_get_current_comm(name, sizeof name);
    bpf_printk("%ld [%s] %s %llu", whole, text, name, bpf_get_current_pid_tgid() >> 32);
    return 0;
}
