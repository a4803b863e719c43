/* Threads insert, add to and delete colliding keys, in maps with no entry to spare. */
#include "../hash_probe.h"

#ifndef KEYS
#define KEYS 4099
#endif
#ifndef POT_STRIDE
#define POT_STRIDE 1
#endif

struct sums {
    __u64 threads, numbers;
};

struct pot {
    __u64 key, coins;
};

WBEE_HASH(sums, __u32, struct sums, KEYS);
WBEE_HASH(pots, __u64, struct pot, KEYS);

__u64 inserted, deleted, failed;
__u64 pots_made, pots_broken, coins_paid, coins_taken, wrong_pots;

static __always_inline void add_thread(__u32 key, __u32 thread)
{
    struct sums *found = bpf_map_lookup_elem(&sums, &key);

    if (!found) {
        COUNT(failed);
        return;
    }
    COUNT(found->threads);
    __sync_fetch_and_add(&found->numbers, thread);
}

SEC("gpu/entry/first")
int insert_and_add(void)
{
    __u32 thread = thread_number(), key = colliding_key(thread, KEYS);
    struct sums zero = {};
    long status = bpf_map_update_elem(&sums, &key, &zero, BPF_NOEXIST);

    if (!status)
        COUNT(inserted);
    else if (status != EXISTS)
        COUNT(failed);
    add_thread(key, thread);
    return 0;
}

SEC("gpu/entry/second")
int delete_odd_and_add_to_even(void)
{
    __u32 thread = thread_number(), key = colliding_key(thread, KEYS);

    if (key % 2 == 0)
        add_thread(key, thread);
    else if (!bpf_map_delete_elem(&sums, &key))
        COUNT(deleted);
    return 0;
}

/* All at once. A thread empties the pot that it paid into, deleted or not, so a coin is lost only
 * if a node is reused while a thread still holds it. */
SEC("gpu/exit/*")
int churn(void)
{
    __u32 thread = thread_number();
    __u64 key = (__u32)(colliding_key(thread, KEYS) * POT_STRIDE);
    struct pot empty = {.key = key};
    long status = bpf_map_update_elem(&pots, &key, &empty, BPF_NOEXIST);

    if (!status)
        COUNT(pots_made);
    else if (status != EXISTS)
        COUNT(failed);

    struct pot *pot = bpf_map_lookup_elem(&pots, &key);
    if (pot) {
        COUNT(pot->coins);
        COUNT(coins_paid);
    }
    if (thread % 4 && !bpf_map_delete_elem(&pots, &key))
        COUNT(pots_broken);
    if (pot) {
        __sync_fetch_and_add(&coins_taken, __sync_lock_test_and_set(&pot->coins, 0));
        if (*(volatile __u64 *)&pot->key != key)
            COUNT(wrong_pots);
    }
    return 0;
}
