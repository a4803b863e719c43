#include <string.h>

#include "base/util.h"
#include "hostwatch/x86.h"
#include "hostwatch/xsave.h"

static int64_t sign_extend(uint64_t value, unsigned size)
{
    unsigned unused = 64 - 8 * size;

    return (int64_t)(value << unused) >> unused;
}

static uint64_t address_with(const struct x86_instruction *instruction,
                             const struct x86_registers *registers, uint64_t index)
{
    uint64_t address = (uint64_t)instruction->displacement + index * instruction->scale;

    if (instruction->base == X86_RIP)
        address += registers->instruction + instruction->length;
    else if (instruction->base != X86_NONE)
        address += registers->general[instruction->base];
    if (instruction->short_address)
        address = (uint32_t)address;
    return address + (instruction->in_thread_block ? registers->thread_block : 0);
}

/* Joins an access to the one that it continues. */
static void add(struct x86_accesses *out, uint64_t address, uint32_t size, bool writes)
{
    struct x86_access *last = out->count ? &out->list[out->count - 1] : NULL;

    if (last && last->writes == writes && last->address + last->size == address)
        last->size += size;
    else if (size)
        out->list[out->count++] = (struct x86_access){address, size, writes, false};
}

/* A bit for each element that takes part. */
static bool find_selected(const struct x86_instruction *instruction, const void *state,
                          uint64_t *out)
{
    unsigned count = instruction->size / instruction->element;
    uint8_t signs[XSAVE_VECTOR_BYTES];

    *out = UINT64_MAX;
    if (instruction->has_mask_register) {
        if (!xsave_read_mask(state, instruction->selector, out))
            return false;
    } else if (instruction->shape != X86_PACKED) {
        if (!xsave_read_vector(state, instruction->selector, signs))
            return false;
        for (unsigned i = 0; i < count; i++)
            if (!(signs[(i + 1) * instruction->element - 1] & 0x80))
                *out &= ~(UINT64_C(1) << i);
    }
    if (count < 64)
        *out &= (UINT64_C(1) << count) - 1;
    return true;
}

static bool add_elements(const struct x86_instruction *instruction,
                         const struct x86_registers *registers, uint64_t start,
                         struct x86_accesses *out)
{
    uint8_t indices[XSAVE_VECTOR_BYTES];
    uint64_t selected;

    if (!find_selected(instruction, registers->saved_state, &selected) ||
        (instruction->shape == X86_SCATTERED &&
         !xsave_read_vector(registers->saved_state, instruction->index, indices)))
        return false;
    for (uint64_t taken = 0; selected; selected &= selected - 1, taken++) {
        uint64_t element = __builtin_ctzll(selected), index = 0;
        uint64_t address =
            start + (instruction->shape == X86_PACKED ? taken : element) * instruction->element;

        if (instruction->shape == X86_SCATTERED) {
            memcpy(&index, indices + element * instruction->index_size, instruction->index_size);
            address =
                address_with(instruction, registers, sign_extend(index, instruction->index_size));
        }
        add(out, address, instruction->element, instruction->writes);
    }
    return true;
}

uint64_t x86_bulk_rounds(const struct x86_instruction *instruction,
                         const struct x86_registers *registers)
{
    uint64_t room = X86_PAGE - registers->general[X86_RDI] % X86_PAGE;

    if (!instruction->repeats || !instruction->writes || registers->counts_down)
        return 1;
    if (instruction->shape == X86_MOVE_STRING)
        room = min_u64(room, X86_PAGE - registers->general[X86_RSI] % X86_PAGE);
    return max_u64(1, min_u64(room / instruction->size, registers->general[X86_RCX]));
}

bool x86_find_accesses(const struct x86_instruction *instruction,
                       const struct x86_registers *registers, struct x86_accesses *out)
{
    bool has_index = instruction->index != X86_NONE && instruction->shape != X86_SCATTERED;
    uint64_t address = address_with(instruction, registers,
                                    has_index ? registers->general[instruction->index] : 0);
    uint32_t size = instruction->size * x86_bulk_rounds(instruction, registers);

    out->count = 0;
    switch (instruction->shape) {
    case X86_NO_BYTES:
        return true;
    case X86_MASKED:
    case X86_SIGN_MASKED:
    case X86_PACKED:
    case X86_SCATTERED:
        return add_elements(instruction, registers, address, out);
    case X86_BIT:
        address += (uint64_t)(sign_extend(registers->general[instruction->selector], size) >> 3) &
                   -(uint64_t)size;
        break;
    case X86_MOVE_STRING:
    case X86_COMPARE_STRING:
        add(out, registers->general[X86_RSI], size, false);
        break;
    case X86_STRING:
    case X86_WHOLE:
        break;
    }
    add(out, address, size, instruction->writes);
    out->list[0].is_atomic = instruction->is_locked || (instruction->is_plain && !(address % size));
    return true;
}
