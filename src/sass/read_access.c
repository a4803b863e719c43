#include "sass/read_access.h"

#include "sass/operations.h"

enum sizing { BY_WIDTH, BY_INTEGER_TYPE, BY_FLOAT_TYPE, BY_MATRICES };

enum { BIT_EXTENDED = 72 };
enum { FORM_INCREMENT = 7, FORM_UNIFORM_DESTINATION = 6, ATOMS_POPC_INC = 0xb };

static const struct layout {
    uint8_t space, access, sizing;
    bool has_result;
    uint8_t uniform_field;  /* 0 for a compare-and-swap, whose operands take both fields */
    uint8_t pair_bit;       /* with a uniform register, says that the base has 64 bits */
    uint8_t descriptor_bit; /* says that the uniform register is not added; 0 if it always is */
} layouts[SASS_OPERATIONS] = {
    [OP_LDG] = {SITE_GLOBAL, SITE_READ, BY_WIDTH, true, FIELD_B, 90, 76},
    [OP_STG] = {SITE_GLOBAL, SITE_WRITE, BY_WIDTH, false, FIELD_C, 90, 76},
    [OP_LD] = {SITE_GENERIC, SITE_READ, BY_WIDTH, true, FIELD_B, 90, 76},
    [OP_ST] = {SITE_GENERIC, SITE_WRITE, BY_WIDTH, false, FIELD_C, 90, 76},
    [OP_LDL] = {SITE_LOCAL, SITE_READ, BY_WIDTH, true, FIELD_B, 0, 76},
    [OP_STL] = {SITE_LOCAL, SITE_WRITE, BY_WIDTH, false, FIELD_C, 0, 76},
    [OP_LDS] = {SITE_SHARED, SITE_READ, BY_WIDTH, true, FIELD_B, 0, 0},
    [OP_STS] = {SITE_SHARED, SITE_WRITE, BY_WIDTH, false, FIELD_C, 0, 0},
    [OP_LDSM] = {SITE_SHARED, SITE_READ, BY_MATRICES, true, FIELD_B, 0, 0},
    [OP_STSM] = {SITE_SHARED, SITE_WRITE, BY_MATRICES, false, FIELD_C, 0, 0},
    [OP_STAS] = {SITE_SHARED, SITE_WRITE, BY_WIDTH, false, FIELD_C, 90, 0},
    [OP_LDGSTS] = {SITE_GLOBAL, SITE_READ, BY_WIDTH, false, FIELD_C, 70, 76},
    [OP_LDGMC] = {SITE_GLOBAL, SITE_READ, BY_INTEGER_TYPE, true, FIELD_C, 70, 71},
    [OP_LDGMC_FLOAT] = {SITE_GLOBAL, SITE_READ, BY_FLOAT_TYPE, true, FIELD_C, 70, 71},
    [OP_ATOMG] = {SITE_GLOBAL, SITE_UPDATE, BY_INTEGER_TYPE, true, FIELD_C, 70, 71},
    [OP_ATOMG_FLOAT] = {SITE_GLOBAL, SITE_UPDATE, BY_FLOAT_TYPE, true, FIELD_C, 70, 71},
    [OP_ATOMG_CAS] = {SITE_GLOBAL, SITE_UPDATE, BY_INTEGER_TYPE, true, 0, 0, 0},
    [OP_REDG] = {SITE_GLOBAL, SITE_UPDATE, BY_INTEGER_TYPE, false, FIELD_C, 90, 71},
    [OP_REDG_FLOAT] = {SITE_GLOBAL, SITE_UPDATE, BY_FLOAT_TYPE, false, FIELD_C, 90, 71},
    [OP_ATOM] = {SITE_GENERIC, SITE_UPDATE, BY_INTEGER_TYPE, true, FIELD_C, 70, 71},
    [OP_ATOM_FLOAT] = {SITE_GENERIC, SITE_UPDATE, BY_FLOAT_TYPE, true, FIELD_C, 70, 71},
    [OP_ATOM_CAS] = {SITE_GENERIC, SITE_UPDATE, BY_INTEGER_TYPE, true, 0, 0, 0},
    [OP_ATOMS] = {SITE_SHARED, SITE_UPDATE, BY_INTEGER_TYPE, true, FIELD_C, 0, 0},
    [OP_ATOMS_CAS] = {SITE_SHARED, SITE_UPDATE, BY_INTEGER_TYPE, true, 0, 0, 0},
    [OP_REDAS] = {SITE_SHARED, SITE_UPDATE, BY_INTEGER_TYPE, false, FIELD_C, 72, 0},
};

/* 0 for an encoding that has no meaning. */
static unsigned size_of(struct sass_word word, enum sizing sizing)
{
    static const uint8_t widths[8] = {1, 1, 2, 2, 4, 8, 16};
    static const uint8_t integers[8] = {4, 4, 8, 8, 16};
    static const uint8_t floats[16] = {4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8};
    static const uint8_t matrices[4] = {4, 8, 16};

    switch (sizing) {
    case BY_WIDTH:
        return widths[sass_get(word, SASS_FIELD(73, 3))];
    case BY_INTEGER_TYPE:
        return integers[sass_get(word, SASS_FIELD(73, 3))];
    case BY_FLOAT_TYPE:
        return floats[sass_get(word, SASS_FIELD(73, 4))];
    default:
        return matrices[sass_get(word, SASS_FIELD(72, 2))];
    }
}

/* The field also holds the kinds of constant access. A cluster's scope is encoded as the GPU's. */
static enum site_scope scope_of(struct sass_word word, const struct layout *layout)
{
    static const uint8_t scopes[16] = {
        [5] = SITE_BLOCK_SCOPE,  [6] = SITE_DEVICE_SCOPE,  [7] = SITE_DEVICE_SCOPE,
        [8] = SITE_DEVICE_SCOPE, [10] = SITE_SYSTEM_SCOPE, [12] = SITE_SYSTEM_SCOPE,
    };

    if ((layout->space != SITE_GLOBAL && layout->space != SITE_GENERIC) ||
        sass_get(word, SASS_OPERATION) == OP_LDGSTS)
        return SITE_NO_SCOPE;
    return scopes[sass_get(word, SASS_FIELD(77, 4))];
}

static void read_address(struct sass_word word, const struct layout *layout,
                         struct sass_access *out)
{
    bool has_uniform = sass_bit(word, BIT_HAS_UNIFORM);
    bool wide = layout->space == SITE_GLOBAL || layout->space == SITE_GENERIC;
    struct sass_address *address = &out->address;

    *address = (struct sass_address){sass_register_at(word, FIELD_A), SASS_URZ, wide,
                                     wide && (!has_uniform || sass_bit(word, layout->pair_bit)),
                                     (int32_t)sass_get_signed(word, SASS_FIELD(40, 24))};
    if (has_uniform && !(layout->descriptor_bit && sass_bit(word, layout->descriptor_bit)))
        address->uniform = sass_get(word, SASS_FIELD(layout->uniform_field, 6));
    out->base_count = address->base_is_pair ? 2 : 1;
    if (wide && !sass_bit(word, BIT_EXTENDED))
        out->oddity = "its global address has 32 bits";
}

/* LDGSTS has two addresses, and its form says which one the uniform register belongs to. */
static void read_copy(struct sass_word word, struct sass_access *out)
{
    out->oddity = NULL; /* the bit of other accesses' address size is a prefetch hint here */
    out->address.offset = (int32_t)sass_get_signed(word, SASS_FIELD(32, 12));
    out->destination = (struct sass_address){
        .base = sass_register_at(word, FIELD_D),
        .uniform = SASS_URZ,
        .offset = (int32_t)sass_get_signed(word, SASS_FIELD(44, 20)),
    };
    if (sass_get(word, SASS_FORM) == FORM_UNIFORM_DESTINATION) {
        out->destination.uniform = sass_get(word, SASS_FIELD(FIELD_C, 6));
        out->address.uniform = SASS_URZ;
    }
}

static void amend(struct sass_word word, const struct layout *layout, struct sass_access *out)
{
    unsigned operation = sass_get(word, SASS_OPERATION);

    switch (operation) {
    case OP_LD:
    case OP_ST:
        if (sass_bit(word, BIT_HAS_UNIFORM))
            break;
        out->address.offset = (int32_t)sass_get_signed(word, SASS_FIELD(32, 32));
        if (operation == OP_ST)
            out->data = sass_register_at(word, FIELD_C);
        break;
    case OP_LDSM:
    case OP_STSM:
        out->rows = out->size * 2;
        out->size = 16;
        if (sass_get(word, SASS_FIELD(75, 3)) || sass_bit(word, 79))
            out->oddity = "its matrices are of an unknown kind";
        break;
    case OP_LDGSTS:
        read_copy(word, out);
        break;
    case OP_STAS:
    case OP_REDAS: /* the register after the address names the barrier */
        out->base_count = 2;
        if (!sass_bit(word, layout->pair_bit) || out->address.uniform != SASS_URZ)
            out->oddity = "its address has an unknown form";
        break;
    case OP_ATOMS:
        if (sass_get(word, SASS_FORM) != FORM_INCREMENT)
            break;
        out->data_count = 0;
        if (sass_get(word, SASS_FIELD(87, 4)) != ATOMS_POPC_INC)
            out->oddity = "it is an atomic of an unknown kind";
        break;
    default:
        break;
    }
    if ((operation == OP_LDS || operation == OP_STS || operation == OP_ATOMS ||
         operation == OP_ATOMS_CAS) &&
        sass_get(word, SASS_FIELD(78, 2)))
        out->oddity = "its address is scaled";
}

bool sass_read_access(struct sass_word word, struct sass_access *out)
{
    const struct layout *layout = &layouts[sass_get(word, SASS_OPERATION)];
    unsigned size = size_of(word, layout->sizing), registers = (size + 3) / 4;
    bool compares = !layout->uniform_field;

    *out = (struct sass_access){
        .space = layout->space,
        .access = layout->access,
        .scope = scope_of(word, layout),
        .size = size,
        .result = sass_register_at(word, FIELD_D),
        .result_count = layout->has_result ? registers : 0,
        .data = sass_register_at(word, compares ? FIELD_C : FIELD_B),
        .data_count = layout->access == SITE_READ ? 0 : registers,
        .compared = compares ? sass_register_at(word, FIELD_B) : SASS_RZ,
    };
    if (!size || (compares && sass_bit(word, BIT_HAS_UNIFORM)))
        return false;
    read_address(word, layout, out);
    amend(word, layout, out);
    return true;
}

bool sass_access_updates(struct sass_word word)
{
    return layouts[sass_get(word, SASS_OPERATION)].access == SITE_UPDATE;
}
