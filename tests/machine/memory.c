/* Loads, stores and atomics. Generic addresses are taken to be global. */
#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "machine/warp.h"

enum atomic_kind {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_INCREMENT,
    ATOMIC_DECREMENT,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_EXCHANGE,
};

static void *within(const void *data, uint64_t data_size, uint64_t offset, unsigned size)
{
    return data && range_fits(offset, size, data_size) ? (uint8_t *)data + offset : NULL;
}

static void *find_global(const struct emulator_launch *launch, uint64_t address, unsigned size)
{
    for (size_t i = 0; i < EMULATOR_WINDOWS; i++) {
        const struct emulator_window *window = &launch->windows[i];
        void *bytes = within(window->data, window->size, address - window->address, size);

        if (bytes)
            return bytes;
    }
    return launch->resolve ? launch->resolve(launch->context, address, size) : NULL;
}

static void *find_bytes(const struct warp *warp, const struct instruction *access, unsigned lane,
                        uint64_t address)
{
    const struct emulator_launch *launch = &warp->machine->launch;
    uint32_t bank = access->operands[SLOT_B].value;

    switch (access->space) {
    case SPACE_LOCAL:
        return within(warp->local + (size_t)lane * launch->local_size, launch->local_size,
                      address - (STACK_TOP - launch->local_size), access->size);
    case SPACE_SHARED:
        return within(warp->machine->shared, launch->shared_size, address, access->size);
    case SPACE_CONSTANT:
        if (bank >= EMULATOR_BANKS)
            return NULL;
        return within(launch->banks[bank].data, launch->banks[bank].size, address, access->size);
    default:
        return find_global(launch, address, access->size);
    }
}

static int locate(const struct warp *warp, const struct instruction *access, unsigned lane,
                  void **bytes)
{
    static const char *const spaces[] = {[SPACE_GLOBAL] = "global",
                                         [SPACE_LOCAL] = "local",
                                         [SPACE_SHARED] = "shared",
                                         [SPACE_CONSTANT] = "constant",
                                         [SPACE_GENERIC] = "generic"};
    struct error *error = warp->machine->error;
    const struct operand *base = &access->operands[SLOT_BASE];
    uint64_t address = warp_read(warp, &access->operands[SLOT_A], lane) + (uint64_t)access->offset;

    if (!access->descriptor)
        address += warp_read(warp, base, lane);
    else if (base->width && warp_read(warp, base, lane) != MEMORY_DESCRIPTOR)
        return error_set(error, EFAULT, "%s holds no memory descriptor",
                         cell_name(base->cell).text);
    if (access->space != SPACE_GLOBAL && access->space != SPACE_GENERIC)
        address = (uint32_t)address;
    *bytes = address % access->size ? NULL : find_bytes(warp, access, lane, address);
    if (*bytes && access->space != SPACE_CONSTANT) {
        warp->machine->counts.accesses++;
        warp->machine->counts.address_sum += address;
    }
    if (*bytes)
        return 0;
    return error_set(error, EFAULT, "%u-byte %s access at 0x%" PRIx64 " in lane %u is %s",
                     access->size, spaces[access->space], address, lane,
                     address % access->size ? "misaligned" : "out of range");
}

static void load(struct warp *warp, const struct instruction *access, unsigned lane,
                 const void *bytes)
{
    const struct operand *result = &access->operands[SLOT_D];
    uint32_t words[4] = {0};

    memcpy(words, bytes, access->size);
    if (access->size < 4 && word_bit(access->word, 73)) {
        uint32_t sign = access->size == 1 ? 0x80 : 0x8000;

        words[0] = (words[0] ^ sign) - sign;
    }
    for (unsigned i = 0; i < result->width; i++)
        warp_write(warp, &(struct operand){.cell = result->cell + i, .width = 1}, lane, words[i]);
}

static void store(const struct warp *warp, const struct instruction *access, unsigned lane,
                  void *bytes)
{
    const struct operand *data = &access->operands[SLOT_B];
    uint32_t words[4] = {0};

    for (unsigned i = 0; i < data->width; i++)
        words[i] = warp->cells[data->cell + i][lane];
    memcpy(bytes, words, access->size);
    if (access->size >= 4)
        warp->machine->counts.stored_word_sum += words[0];
}

static uint64_t updated(const struct instruction *access, uint64_t old, uint64_t b, uint64_t c)
{
    uint64_t sign = (uint64_t)word_bit(access->word, 73) << (access->size == 4 ? 31 : 63);
    bool less = (b ^ sign) < (old ^ sign);
    /* REDG has no exchange, and bit 90 means something else there. */
    bool exchanges = word_bits(access->word, 0, 7) == 0xa8 && word_bit(access->word, 90);
    const uint64_t by_kind[] = {[ATOMIC_ADD] = old + b,
                                [ATOMIC_MIN] = less ? b : old,
                                [ATOMIC_MAX] = less ? old : b,
                                [ATOMIC_INCREMENT] = old >= b ? 0 : old + 1,
                                [ATOMIC_DECREMENT] = !old || old > b ? b : old - 1,
                                [ATOMIC_AND] = old & b,
                                [ATOMIC_OR] = old | b,
                                [ATOMIC_XOR] = old ^ b,
                                [ATOMIC_EXCHANGE] = b};

    if (access->operation == OP_CAS)
        return old == b ? c : old;
    return by_kind[exchanges ? ATOMIC_EXCHANGE : word_bits(access->word, 87, 89)];
}

/* On failure, *old becomes what is there now. */
static bool replace(void *bytes, unsigned size, uint64_t *old, uint64_t value)
{
    uint64_t expected = *old;

    if (size == 4)
        *old = __sync_val_compare_and_swap((uint32_t *)bytes, (uint32_t)expected, (uint32_t)value);
    else
        *old = __sync_val_compare_and_swap((uint64_t *)bytes, expected, value);
    return *old == expected;
}

static void update(struct warp *warp, const struct instruction *access, unsigned lane, void *bytes)
{
    uint64_t b = warp_read(warp, &access->operands[SLOT_B], lane);
    uint64_t c = warp_read(warp, &access->operands[SLOT_C], lane);
    uint64_t old = 0;

    while (!replace(bytes, access->size, &old, updated(access, old, b, c)))
        continue;
    warp_write(warp, &access->operands[SLOT_D], lane, old);
    warp_write(warp, &access->operands[SLOT_P_OUT], lane, random_next(&warp->machine->poison) & 1);
    warp->machine->counts.atomics++;
}

int memory_execute(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = first_lane(lanes);
        void *bytes;
        int status = locate(warp, instruction, lane, &bytes);

        if (status < 0)
            return status;
        if (instruction->operation == OP_LOAD)
            load(warp, instruction, lane, bytes);
        else if (instruction->operation == OP_STORE)
            store(warp, instruction, lane, bytes);
        else
            update(warp, instruction, lane, bytes);
    }
    return 0;
}
