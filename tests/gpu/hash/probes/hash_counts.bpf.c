/* Counts that go to copies, under keys and values of many sizes that are found in the cache. */
#include "../hash_probe.h"

#ifndef KEYS
#define KEYS 251
#endif

struct long_key {
    __u32 same[15], number;
};

struct odd_key {
    __u8 bytes[7];
};

struct large {
    __u64 threads, marks[127];
};

WBEE_HASH(by_byte, __u8, __u32, KEYS);
WBEE_HASH(by_odd_key, struct odd_key, __u64, KEYS);
WBEE_HASH(by_long_key, struct long_key, __u64, KEYS);
WBEE_MAP(large, BPF_MAP_TYPE_HASH, __u32, struct large, KEYS);

const struct large marked = {.marks = {[0] = 1, [63] = 2, [126] = 3}};
__u64 failed;

#define COUNT_IN(map, key)                                        \
    do {                                                          \
        __typeof__(map.value) n = wbee_lookup_or_zero(&map, key); \
                                                                  \
        if (n)                                                    \
            COUNT(*n);                                            \
        else                                                      \
            COUNT(failed);                                        \
    } while (0)

SEC("gpu/entry/*")
int count_by_key(void)
{
    __u32 number = colliding_key(thread_number(), KEYS);
    __u8 byte = number;
    struct odd_key odd = {{[0] = 9, [6] = number}};
    struct long_key wide = {.same = {[7] = 7}, .number = number};

    COUNT_IN(by_byte, &byte);
    COUNT_IN(by_odd_key, &odd);
    COUNT_IN(by_long_key, &wide);
    return 0;
}

/* Nobody may find an entry before all of its value is there. */
SEC("gpu/exit/*")
int count_in_large_values(void)
{
    __u32 key = colliding_key(thread_number(), KEYS);

    bpf_map_update_elem(&large, &key, &marked, BPF_NOEXIST);

    struct large *value = bpf_map_lookup_elem(&large, &key);
    if (value && value->marks[0] == 1 && value->marks[63] == 2 && value->marks[126] == 3)
        COUNT(value->threads);
    else
        COUNT(failed);
    return 0;
}
