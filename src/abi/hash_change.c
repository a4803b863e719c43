/* Changing a hash map on the CPU, by the protocol that probes follow on the GPU. */
#include <string.h>

#include "abi/hash_chain.h"

#define TICKET (HASH_HELD + HASH_IN_DOUBT)

/* An insertion's status while it needs another round. */
enum { AGAIN = 1 };

struct insertion {
    const struct hash_view *view;
    struct hash_key key;
    const void *value;
    uint32_t link; /* to its private node, once it has one */
    uint32_t full_sightings, serial_when_full;
};

static void store(uint32_t *word, uint32_t value)
{
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

/* Returns what the word held. */
static uint32_t swap_if(uint32_t *word, uint32_t expected, uint32_t value)
{
    __atomic_compare_exchange_n(word, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    return expected;
}

/* Returns the tally of both sides before the change. */
static uint64_t add_to_tally(const struct hash_view *view, uint64_t change)
{
    struct hash_counts *sides = hash_header_of(view)->sides;
    uint64_t own = __atomic_fetch_add(&sides[HASH_CPU].tally, change, __ATOMIC_SEQ_CST);

    return own + __atomic_load_n(&sides[HASH_GPU].tally, __ATOMIC_SEQ_CST);
}

static bool advance_epoch(struct hash_header *header)
{
    uint32_t epoch = hash_load(&header->epoch), next = epoch + HASH_STATE_STEP;

    for (unsigned shard = 0; shard <= HASH_GPU_SHARDS; shard++)
        if (hash_load(&header->pins[shard].by_parity[next / HASH_STATE_STEP % 2]))
            return false;
    return swap_if(&header->epoch, epoch, next) == epoch;
}

uint32_t hash_pin(const struct hash_view *view)
{
    struct hash_header *header = hash_header_of(view);
    uint32_t parity = hash_load(&header->epoch) / HASH_STATE_STEP % 2;

    if (hash_is_pinned(view->map))
        __atomic_fetch_add(&header->pins[HASH_GPU_SHARDS].by_parity[parity], 1, __ATOMIC_SEQ_CST);
    return parity;
}

/* Only a side that inserts may move the epoch of a map in host memory. */
void hash_unpin(const struct hash_view *view, uint32_t pin)
{
    struct hash_header *header = hash_header_of(view);

    if (!hash_is_pinned(view->map))
        return;
    __atomic_fetch_sub(&header->pins[HASH_GPU_SHARDS].by_parity[pin % 2], 1, __ATOMIC_SEQ_CST);
    if (map_is_in_host_memory(view->map) && !hash_load(&header->sides[HASH_CPU].serial))
        return;
    for (unsigned i = 0; i < HASH_GRACE_EPOCHS && advance_epoch(header); i++)
        continue;
}

static void free_node(struct hash_node *node)
{
    store(&node->state, hash_load(&node->state) & -HASH_STATE_STEP);
}

static void retire(const struct hash_view *view, struct hash_node *node)
{
    if (hash_is_pinned(view->map))
        store(&node->state, hash_load(&hash_header_of(view)->epoch) | HASH_RETIRED);
    else
        free_node(node);
}

/* Takes the deleted nodes out of a chain. Whoever unlinks a node retires it. */
static void sweep(const struct hash_view *view, uint32_t bucket)
{
    uint32_t *place = hash_bucket(view, bucket);

    for (unsigned step = 0; step < HASH_MAX_STEPS; step++) {
        uint32_t link = hash_load(place);
        struct hash_node *node = hash_follow(view, link);

        if (link & HASH_LINK_FROZEN) {
            place = hash_bucket(view, bucket);
        } else if (!node) {
            return;
        } else if (hash_load(&node->key[0].tag)) {
            place = &node->next;
        } else {
            uint32_t next = __atomic_fetch_or(&node->next, HASH_LINK_FROZEN, __ATOMIC_SEQ_CST);

            if (swap_if(place, link, next & ~HASH_LINK_FROZEN) == link)
                retire(view, node);
        }
    }
}

static bool is_free(const struct hash_view *view, uint32_t state)
{
    if (!(state & HASH_RETIRED))
        return !(state & HASH_TAKEN);

    uint32_t age = hash_load(&hash_header_of(view)->epoch) - (state & -HASH_STATE_STEP);
    return hash_is_pinned(view->map) && age >= HASH_GRACE_EPOCHS * HASH_STATE_STEP;
}

static void fill_node(const struct insertion *insertion, struct hash_node *node, uint32_t tag)
{
    const struct hash_view *view = insertion->view;

    for (uint32_t i = 0; i < view->shape.key_words; i++) {
        __atomic_store_n(&node->key[i].bits, insertion->key.words[i], __ATOMIC_RELAXED);
        __atomic_store_n(&node->key[i].tag, tag, __ATOMIC_RELAXED);
    }
    memmove(hash_value(view, insertion->link - 1), insertion->value, view->map->value_size);
}

static bool take_node(struct insertion *insertion)
{
    const struct hash_view *view = insertion->view;
    uint32_t *serial = &hash_header_of(view)->sides[HASH_CPU].serial;
    uint32_t pick = __atomic_fetch_add(serial, 1, __ATOMIC_SEQ_CST) * HASH_GOLDEN;

    for (unsigned tries = 0; tries < HASH_MAX_NODE_TRIES; tries++) {
        uint32_t link = ((uint64_t)pick * view->shape.node_count >> 32) + 1;
        struct hash_node *node = hash_follow(view, link);
        uint32_t state = hash_load(&node->state);
        uint32_t taken = (state & -HASH_STATE_STEP) + HASH_STATE_STEP + HASH_TAKEN;

        if (is_free(view, state) && swap_if(&node->state, state, taken) == state) {
            insertion->link = link;
            fill_node(insertion, node, taken);
            return true;
        }
        pick = pick * HASH_PICK_FACTOR + HASH_PICK_ADDEND;
    }
    return false;
}

static bool is_full(const struct hash_view *view, uint64_t tally)
{
    return hash_certain_entries(tally) >= (int32_t)view->map->max_entries;
}

/* The key was absent from a full map if that was full before and after the search, and took in
 * nothing meanwhile. */
static int note_full(struct insertion *insertion)
{
    const struct hash_view *view = insertion->view;
    const struct hash_counts *sides = hash_header_of(view)->sides;
    uint32_t serial = hash_load(&sides[HASH_GPU].serial) + hash_load(&sides[HASH_CPU].serial);

    if (!is_full(view, hash_tally(view)))
        return AGAIN;

    bool unchanged = insertion->full_sightings && serial == insertion->serial_when_full;
    insertion->serial_when_full = serial;
    return ++insertion->full_sightings == HASH_FULL_SIGHTINGS || unchanged ? -E2BIG : AGAIN;
}

/* Gets a place in the tally, and a node that holds the entry. */
static int prepare(struct insertion *insertion)
{
    const struct hash_view *view = insertion->view;
    int32_t limit = (int32_t)view->map->max_entries;
    uint64_t tally = hash_tally(view);

    if (is_full(view, tally))
        return note_full(insertion);
    if ((int32_t)(uint32_t)tally >= limit)
        return AGAIN;

    bool has_place = (int32_t)(uint32_t)add_to_tally(view, TICKET) < limit;
    if (has_place && take_node(insertion))
        return 0;
    add_to_tally(view, -TICKET);
    return has_place ? -EBUSY : AGAIN;
}

static int update_once(struct insertion *insertion, uint64_t flags)
{
    const struct hash_view *view = insertion->view;
    uint32_t *bucket = hash_bucket(view, insertion->key.bucket), head = hash_load(bucket);
    int32_t found = hash_search(view, head, &insertion->key);

    if (found >= 0 && flags == HASH_IF_NEW)
        return -EEXIST;
    if (found >= 0) {
        memmove(hash_value(view, found), insertion->value, view->map->value_size);
        return 0;
    }
    if (found != -ENOENT || flags == HASH_IF_PRESENT)
        return found;

    int status = insertion->link ? 0 : prepare(insertion);
    if (status)
        return status;

    struct hash_node *node = hash_follow(view, insertion->link);
    store(&node->next, head);
    if (swap_if(bucket, head, insertion->link) != head)
        return AGAIN;
    if (!hash_is_pinned(view->map))
        __atomic_fetch_or(&node->state, HASH_SEALED, __ATOMIC_SEQ_CST);
    add_to_tally(view, -HASH_IN_DOUBT);
    insertion->link = 0;
    if (map_is_in_host_memory(view->map))
        sweep(view, insertion->key.bucket);
    return 0;
}

int hash_update(const struct hash_view *view, const void *key, const void *value, uint64_t flags)
{
    struct insertion insertion = {view, hash_key_of(view, key), .value = value};
    int status = flags > HASH_IF_PRESENT ? -EINVAL : AGAIN;

    for (unsigned round = 0; status == AGAIN && round < HASH_MAX_ROUNDS; round++)
        status = update_once(&insertion, flags);
    if (insertion.link) {
        free_node(hash_follow(view, insertion.link));
        add_to_tally(view, -TICKET);
    }
    return status == AGAIN ? -EBUSY : status;
}

int hash_delete(const struct hash_view *view, const void *key)
{
    int32_t number = hash_find(view, key);

    if (number < 0)
        return number;
    add_to_tally(view, HASH_IN_DOUBT);

    bool deleted =
        __atomic_exchange_n(&hash_follow(view, number + 1)->key[0].tag, 0, __ATOMIC_SEQ_CST);
    add_to_tally(view, deleted ? -TICKET : -HASH_IN_DOUBT);
    /* In host memory the links belong to the side that inserts. */
    if (deleted && !map_is_in_host_memory(view->map))
        sweep(view, hash_key_of(view, key).bucket);
    return deleted ? 0 : -ENOENT;
}
