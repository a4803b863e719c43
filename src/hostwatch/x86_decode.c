#include <stddef.h>

#include "hostwatch/x86_forms.h"

enum { MAX_LENGTH = 15 };

/* What comes before the ModRM byte. */
struct encoding {
    const uint8_t *next;
    unsigned excluded; /* the NOT_ flag of its kind */
    enum x86_map map;
    unsigned opcode, prefix;
    unsigned vector_bytes;
    unsigned high_reg, high_index, high_base; /* 0 or 8 */
    unsigned second_source, higher_index, mask;
    bool is_wide, is_short, broadcasts;
};

static int64_t take_signed(struct encoding *encoding, unsigned size)
{
    uint64_t value = 0, sign = UINT64_C(1) << (8 * size - 1);

    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)*encoding->next++ << 8 * i;
    return (int64_t)((value ^ sign) - sign);
}

static void set_rex(struct encoding *encoding, unsigned bits)
{
    encoding->is_wide = bits & 8;
    encoding->high_reg = (bits & 4) << 1;
    encoding->high_index = (bits & 2) << 2;
    encoding->high_base = (bits & 1) << 3;
}

static bool take_prefixes(struct encoding *encoding, struct x86_instruction *out)
{
    for (unsigned count = 0; count < MAX_LENGTH; count++, encoding->next++) {
        unsigned byte = *encoding->next;

        if (byte >> 4 == 4) {
            set_rex(encoding, byte);
            continue;
        }
        if (byte == 0x66)
            encoding->is_short = true;
        else if (byte == 0xf2 || byte == 0xf3)
            encoding->prefix = byte == 0xf2 ? P_F2 : P_F3;
        else if (byte == 0x67)
            out->short_address = true;
        else if (byte == 0xf0)
            out->is_locked = true;
        else if (byte == 0x64)
            out->in_thread_block = true;
        else if ((byte & 0xe7) != 0x26) /* the segments without a base */
            return byte != 0x65;
        set_rex(encoding, 0); /* it counts only as the last prefix */
    }
    return false;
}

/* VEX and EVEX keep registers' numbers inverted. */
static bool take_vector_prefix(struct encoding *encoding, unsigned escape)
{
    unsigned first = *encoding->next++;
    unsigned second = escape == 0xc5 ? first & 0x7f : *encoding->next++;
    unsigned map = escape == 0xc5 ? MAP_0F : first & 0xf;

    set_rex(encoding, (second >> 4 & 8) | (~first >> 5 & (escape == 0xc5 ? 4 : 7)));
    encoding->second_source = ~second >> 3 & 15;
    encoding->prefix = 1U << (second & 3);
    encoding->vector_bytes = second & 4 ? 32 : 16;
    encoding->excluded = NOT_VEX;
    if (escape == 0x62) {
        unsigned third = *encoding->next++;

        if (!(second & 4))
            return false;
        encoding->vector_bytes = 16U << (third >> 5 & 3);
        encoding->broadcasts = third & 0x10;
        encoding->higher_index = third & 8 ? 0 : 16;
        encoding->mask = third & 7;
        encoding->excluded = NOT_EVEX;
    }
    encoding->map = map;
    return map >= MAP_0F && map < MAP_COUNT;
}

static bool take_opcode(struct encoding *encoding)
{
    unsigned byte = *encoding->next++;

    if (!encoding->prefix)
        encoding->prefix = encoding->is_short ? P_66 : P_NONE;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        if (!take_vector_prefix(encoding, byte))
            return false;
        byte = *encoding->next++;
    } else if (byte == 0x0f) {
        byte = *encoding->next++;
        encoding->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (encoding->map != MAP_0F)
            byte = *encoding->next++;
    }
    encoding->opcode = byte;
    return true;
}

static unsigned size_in_bytes(const struct encoding *encoding, unsigned size)
{
    bool wide = encoding->is_wide;
    unsigned vector = encoding->vector_bytes;

    switch (size) {
    case OPERAND:
        return wide ? 8 : encoding->is_short ? 2 : 4;
    case PUSHED:
        return !wide && encoding->is_short ? 2 : 8;
    case W_1_2:
        return wide ? 2 : 1;
    case W_1_4:
        return wide ? 4 : 1;
    case W_2_8:
        return wide ? 8 : 2;
    case W_4_8:
        return wide ? 8 : 4;
    case W_8_16:
        return wide ? 16 : 8;
    case FULL:
    case HALF:
    case QUARTER:
    case EIGHTH:
        return vector >> (size - FULL);
    case W_HALF_FULL:
        return wide && encoding->excluded == NOT_EVEX ? vector : vector / 2;
    case DUPLICATED:
        return vector == 16 ? 8 : vector;
    default:
        return size;
    }
}

/* Opcodes 0xa0 to 0xaf have no ModRM byte: moves with a whole address, and strings. */
static bool decode_implicit(struct encoding *encoding, struct x86_instruction *out)
{
    unsigned pair = encoding->opcode & ~1U;

    out->size = encoding->opcode & 1 ? size_in_bytes(encoding, OPERAND) : 1;
    out->writes = pair == 0xa2 || pair == 0xa4 || pair == 0xaa;
    if (pair <= 0xa2) {
        out->displacement = take_signed(encoding, out->short_address ? 4 : 8);
        out->is_plain = true;
        return true;
    }
    out->shape = pair == 0xa4 ? X86_MOVE_STRING : pair == 0xa6 ? X86_COMPARE_STRING : X86_STRING;
    out->base = pair == 0xac ? X86_RSI : X86_RDI;
    out->repeats = encoding->prefix & P_SCALAR;
    return pair != 0xa8 && !out->short_address && !out->in_thread_block;
}

static void take_address(struct encoding *encoding, unsigned modrm, struct x86_instruction *out)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool has_sib = base == 4;

    if (has_sib) {
        unsigned sib = *encoding->next++, index = (sib >> 3 & 7) | encoding->high_index;

        base = sib & 7;
        out->scale = 1U << (sib >> 6);
        if (out->shape == X86_SCATTERED)
            out->index = index | encoding->higher_index;
        else if (index != 4)
            out->index = index;
    }
    if (mode == 0 && base == 5) {
        out->base = has_sib ? X86_NONE : X86_RIP;
        mode = 2;
    } else {
        out->base = base | encoding->high_base;
    }
    if (mode)
        out->displacement = take_signed(encoding, mode == 1 ? 1 : 4);
    /* EVEX counts a short displacement in operands. */
    if (mode == 1 && encoding->excluded == NOT_EVEX)
        out->displacement *= out->shape == X86_PACKED ? out->element : out->size;
}

static void apply_form(const struct encoding *encoding, const struct x86_form *form, unsigned reg,
                       struct x86_instruction *out)
{
    bool is_mmx = form->flags & MMX && encoding->prefix == P_NONE;

    out->shape = form->shape;
    out->size = is_mmx ? 8 : size_in_bytes(encoding, form->size);
    out->element = size_in_bytes(encoding, form->element);
    out->writes = form->flags & WRITES;
    out->is_plain = form->flags & PLAIN;
    out->is_locked |= (form->flags & LOCKED) != 0;
    out->is_vector = encoding->map != MAP_PLAIN && !(form->flags & GENERAL);
    out->has_mask_register = encoding->mask;
    out->selector = out->shape == X86_BIT ? reg
                    : encoding->mask      ? encoding->mask
                                          : encoding->second_source;
    if (encoding->broadcasts)
        out->size = size_in_bytes(encoding, W_4_8);
    else if (encoding->mask && out->element && out->shape == X86_WHOLE)
        out->shape = X86_MASKED;
}

static bool decode_operand(struct encoding *encoding, struct x86_instruction *out)
{
    const struct x86_form *form = NULL;

    /* Only a known opcode is sure to have a next byte. */
    for (unsigned extension = 0; !form && extension < 8; extension++)
        form = x86_find_form(encoding->map, encoding->opcode, encoding->prefix, extension,
                             encoding->excluded);
    if (!form)
        return false;
    unsigned modrm = *encoding->next++, reg = modrm >> 3 & 7;

    form =
        x86_find_form(encoding->map, encoding->opcode, encoding->prefix, reg, encoding->excluded);
    if (!form || modrm >> 6 == 3)
        return false;
    apply_form(encoding, form, reg | encoding->high_reg, out);
    take_address(encoding, modrm, out);
    if (out->shape == X86_SCATTERED) {
        out->index_size = encoding->opcode & 1 ? 8 : 4;
        out->size = encoding->vector_bytes * out->element /
                    (out->index_size > out->element ? out->index_size : out->element);
    }
    if (form->flags & IMM8 || encoding->map == MAP_0F3A)
        encoding->next++;
    else if (form->flags & IMM32)
        encoding->next += out->size == 2 ? 2 : 4;
    return out->shape != X86_SCATTERED || out->index != X86_NONE;
}

bool x86_decode(const uint8_t *code, struct x86_instruction *out)
{
    struct encoding encoding = {.next = code, .excluded = NOT_LEGACY, .vector_bytes = 16};

    *out = (struct x86_instruction){.base = X86_NONE, .index = X86_NONE, .scale = 1};
    if (!take_prefixes(&encoding, out) || !take_opcode(&encoding))
        return false;
    bool is_known = encoding.map == MAP_PLAIN && encoding.opcode >> 4 == 0xa
                        ? decode_implicit(&encoding, out)
                        : decode_operand(&encoding, out);

    out->length = encoding.next - code;
    return is_known && encoding.vector_bytes <= 64;
}
