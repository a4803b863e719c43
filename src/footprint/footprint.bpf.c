/* Notes every access to global memory in the table of layout.h. It is copied to each site, so every
 * instruction counts. */
#include <warpbee/probe.h>

#include "footprint/layout.h"

#define SCRATCH(name, value_type, entries) \
    WBEE_MAP(name, WBEE_MAP_TYPE_SCRATCH, __u32, value_type, entries)

/* footprint_size_table changes this, in the three maps too. */
enum { SLOTS = 1024 };
const volatile __u32 slot_count = SLOTS;

SCRATCH(state, struct footprint_state, 1);
SCRATCH(keys, __u64, SLOTS);
SCRATCH(examples, wbee_site_id, SLOTS);
SCRATCH(slots, struct footprint_slot, SLOTS);
SCRATCH(witnesses, __u64, (WITNESS_PAGES * WITNESSES_IN_PAGE));

enum { BULK_SIZE_BITS = 4, MAX_BULK_CHUNKS = 9 };

/* The verifier proves that the index is in range. */
#define ELEMENT(map, index) ((__typeof__((map).value))bpf_map_lookup_elem(&(map), &(__u32){index}))

struct access {
    wbee_site_id site;
    __u32 mark;
    __u32 owner; /* a key's high word, without the size and the chunk */
};

static __always_inline __u32 tag_of(__u32 mark)
{
    return mark >> KEY_TAG_SHIFT;
}

/* A cached key may be old. That is harmless: while a launch runs its keys stay, and a key that is
 * in two slots stands for their union. */
static __always_inline struct footprint_slot *find_slot(const struct access *access, __u32 low,
                                                        __u32 high, bool *is_new)
{
    __u64 key = (__u64)high << 32 | low;
    __u32 hash = low * 0x9e3779b1 + high * 0x85ebca6b, count = slot_count;

#pragma nounroll
    for (__u32 left = FOOTPRINT_TRIES; left; left--) {
        __u32 index = (__u64)hash * count >> 32;
        __u64 *place = ELEMENT(keys, index), found = *place;

        if (!found) {
            found = __sync_val_compare_and_swap(place, 0, key);
            if (!found) {
                *ELEMENT(examples, index) = access->site;
                *is_new = true;
                found = key;
            }
        }
        if (found == key)
            return ELEMENT(slots, index);
        hash = hash * 0x2c9277b5 + 0xac564b05;
    }
    ELEMENT(state, 0)->lost[tag_of(access->mark)] = 1;
    return NULL;
}

static __always_inline struct footprint_slot *find_chunk(const struct access *access, __u64 address,
                                                         __u32 size_bits)
{
    __u64 chunk = address >> (FOOTPRINT_CHUNK_BITS + size_bits);
    bool is_new;

    return find_slot(access, chunk, access->owner | size_bits << KEY_SIZE_SHIFT | chunk >> 32,
                     &is_new);
}

static __always_inline void note_witness(const struct access *access, __u64 address,
                                         __u32 size_bits)
{
    __u64 x, y, z, width, height, depth;

    bpf_get_block_idx(&x, &y, &z);
    bpf_get_grid_dim(&width, &height, &depth);
    __u32 thread = (z * height + y) * width + x;

    bpf_get_thread_idx(&x, &y, &z);
    bpf_get_block_dim(&width, &height, &depth);
    thread = ((thread * depth + z) * height + y) * width + x;

    __u32 page = (access->mark - 1) % WITNESS_PAGES;
    __u32 place = witness_place(address >> size_bits, access->owner | size_bits << KEY_SIZE_SHIFT);

    *ELEMENT(witnesses, page * WITNESSES_IN_PAGE + place) =
        (__u64)thread << FOOTPRINT_ADDRESS_BITS | address;
}

/* Lanes whose elements are in one word, and lie as the lanes do, set their bits together. So do
 * lanes with one address. span is how many elements the lane touches. */
static __always_inline void note_elements(const struct access *access, __u64 address,
                                          __u32 size_bits, __u32 span)
{
    __u32 element = (__u32)address >> size_bits, lane = bpf_get_lane_id();
    __u32 turn = (element - lane) % 32, own = 1u << lane;

    if (access->mark & MARK_PAGE_MASK)
        note_witness(access, address, size_bits);

    __u32 near = wbee_warp_match(address >> 32 | (span << size_bits) << 16);
    __u32 peers = near & wbee_warp_match((element & ~31u) | turn);
    __u32 bits = peers << turn | peers >> (-turn % 32), rivals = peers;

    if (peers == own)
        rivals = near & wbee_warp_match(element);
    if (span > 1)
        bits = ((1u << span) - 1) << element % 32;
    else if (rivals & (own - 1))
        return;

    struct footprint_slot *slot = find_chunk(access, address, size_bits);

    if (slot)
        __sync_fetch_and_or(&slot->words[element / 32 % FOOTPRINT_SLOT_WORDS], bits);
}

/* A bulk copy's address and size are multiples of 16. */
static __always_inline void note_range(const struct access *access, __u64 address, __u32 size)
{
    __u32 left = size >> BULK_SIZE_BITS;

#pragma nounroll
    for (__u32 chunks = 0; left && chunks < MAX_BULK_CHUNKS; chunks++) {
        struct footprint_slot *slot = find_chunk(access, address, BULK_SIZE_BITS);

        if (!slot)
            return;
#pragma nounroll
        for (__u32 words = 0; left && words < FOOTPRINT_SLOT_WORDS; words++) {
            __u32 element = (__u32)address >> BULK_SIZE_BITS, room = 32 - element % 32;
            __u32 taken = left < room ? left : room, word = element / 32 % FOOTPRINT_SLOT_WORDS;

            __sync_fetch_and_or(&slot->words[word], ~0u >> (32 - taken) % 32 << element % 32);
            address += taken << BULK_SIZE_BITS;
            left -= taken;
            if (word == FOOTPRINT_SLOT_WORDS - 1)
                break;
        }
    }
}

static __always_inline void note_tile(const struct access *access,
                                      const struct wbee_site_context *site)
{
    const __u32 from_digest = (KEY_LINES - 1) << KEY_LINE_SHIFT | ((1 << KEY_SIZE_SHIFT) - 1);
    __u64 digest = tile_mix(tile_group_key(site), access->site);
    __u32 high = digest >> 32;
    bool is_new = false;
    struct footprint_slot *slot = find_slot(access, digest,
                                            (access->owner & ~from_digest) | (high & from_digest) |
                                                KEY_TILES << KEY_SIZE_SHIFT,
                                            &is_new);

    if (!slot)
        return;
    __sync_fetch_and_or(&slot->tiles.group.cells, tile_group_cell(site));
    __sync_fetch_and_or(&slot->tiles.check, (__u64)~high << 32 | high);
    if (is_new)
        tile_group_describe(site, &slot->tiles.group);
}

SEC("gpu/mem/*")
int note_access(struct wbee_site_context *site)
{
    if (site->space != WBEE_GLOBAL)
        return 0;
    struct access access = {site->site_id, site->launch_id};
    struct footprint_state *shared = ELEMENT(state, 0);
    __u32 kind = (site->access != WBEE_READ) * KEY_WRITES | site->scope;
    __u32 line = shared->lines[access.site % FOOTPRINT_SITES], size = site->size;
    __u64 address = site->address;

    access.owner =
        tag_of(access.mark) << KEY_TAG_SHIFT | line << KEY_LINE_SHIFT | kind << KEY_KIND_SHIFT;
    if (!tag_of(access.mark) || address >> FOOTPRINT_ADDRESS_BITS) {
        shared->lost[tag_of(access.mark)] = 1;
    } else if (site->tensor_rank) {
        note_tile(&access, site);
    } else if (site->site_class == WBEE_CLASS_BULK) {
        note_range(&access, address, size);
    } else if (size) {
        /* Only a cp.async that fills the rest with zeroes has a size between powers of two. */
        bool is_whole = !(size & (size - 1));

        note_elements(&access, address, is_whole ? wbee_log2(size) % 8 : 0,
                      is_whole ? 1 : size % 16);
    }
    return 0;
}
