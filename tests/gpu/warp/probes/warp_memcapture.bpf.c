/* In bpftime's manner: a plain increment, at accesses that are told apart by their text. */
#include <warpbee/probe.h>

__u64 global_stores, faults;

SEC("kprobe/__memcapture")
int cuda__capture(const char *text)
{
    if (text[0] == 's' && text[3] == 'g' && text[11] == '3')
        global_stores++;
    else
        __sync_fetch_and_add(&faults, 1);
    return 0;
}
