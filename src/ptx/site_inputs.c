/* The text that works out where an access goes, and what it stores. It has no guards, which could
 * end a basic block: see products.h. */
#include "ptx/generate.h"
#include "ptx/site.h"

/* For formats. */
#define INPUT PTX_INPUT_FORMAT
#define ENABLED "%" PTX_ENABLED

enum { FIRST_CLUSTER_ARCH = 90, WARP_LANES = 32 };

#define WINDOW_MASK "0xffffffff" /* shared and local addresses have 32 bits */

/* The width of the register that an operand names, or 0 if it is something else. */
static unsigned register_bits(const struct ptx_walk *walk, const struct ptx_operand *operand)
{
    const struct ptx_variable *variable = ptx_walk_variable(walk, operand);

    return variable && variable->space == PTX_REG_SPACE ? variable->bits : 0;
}

/* Sets a register of 32 or 64 bits to an integer, or to a variable's address in its own space. */
static void write_integer(const struct ptx_walk *walk, const struct ptx_operand *operand,
                          const char *to, unsigned bits, struct ptx_text *out)
{
    unsigned from = register_bits(walk, operand);

    if (!from) {
        ptx_printf(out, "\tmov.u%u %s, %.*s;\n", bits, to, PTX_SPAN(operand->text));
        return;
    }
    ptx_printf(out, "\tcvt.u%u.u%u %s, %.*s%.*s;\n", bits, from, to, PTX_SPAN(operand->name),
               PTX_SPAN(operand->selector));
    if (operand->value)
        ptx_printf(out, "\tadd.s%u %s, %s, %lld;\n", bits, to, to, (long long)operand->value);
}

void ptx_write_site_lanes(const struct ptx_walk *walk, const struct ptx_site *site,
                          struct ptx_text *out)
{
    const struct ptx_instruction *instruction = &walk->instruction;

    if (instruction->guard.length && site->shape.site_class != SITE_BRANCH)
        ptx_printf(out, "\tand.pred " ENABLED ", " ENABLED ", %s%.*s;\n",
                   instruction->guard_negated ? "!" : "", PTX_SPAN(instruction->guard));
    if (site->skips)
        ptx_printf(out,
                   "\t.reg .pred %%wb_skips;\n\tmov.pred %%wb_skips, %.*s;\n"
                   "\tand.pred " ENABLED ", " ENABLED ", !%%wb_skips;\n",
                   PTX_SPAN(site->skips->text));
    if (!site->skips_empty && !site->lanes)
        return;
    ptx_printf(out, "\t.reg .b32 %%wb_count;\n");
    if (site->skips_empty) {
        write_integer(walk, site->size, "%wb_count", 32, out);
        ptx_printf(out, "\tsetp.ne.and.u32 " ENABLED ", %%wb_count, 0, " ENABLED ";\n");
    } else {
        ptx_printf(out, "\tmov.u32 %%wb_count, %%laneid;\n");
        ptx_printf(out, "\tsetp.lt.and.u32 " ENABLED ", %%wb_count, %u, " ENABLED ";\n",
                   site->lanes);
    }
}

static void add_place_in_tile(const struct ptx_walk *walk, const struct ptx_site *site,
                              struct ptx_text *out)
{
    const struct ptx_tile *tile = &site->tile;
    unsigned lanes_in_line = WARP_LANES / tile->lines;

    ptx_printf(out, "\t.reg .b32 %%wb_stride, %%wb_line, %%wb_column;\n");
    if (tile->stride) {
        write_integer(walk, tile->stride, "%wb_stride", 32, out);
        if (tile->element_bits < 8)
            ptx_printf(out, "\tdiv.s32 %%wb_stride, %%wb_stride, %u;\n", 8 / tile->element_bits);
        else
            ptx_printf(out, "\tmul.lo.s32 %%wb_stride, %%wb_stride, %u;\n", tile->element_bits / 8);
    } else {
        ptx_printf(out, "\tmov.u32 %%wb_stride, %u;\n", tile->line_bytes);
    }
    ptx_printf(out,
               "\tmov.u32 %%wb_line, %%laneid;\n"
               "\trem.u32 %%wb_column, %%wb_line, %u;\n"
               "\tdiv.u32 %%wb_line, %%wb_line, %u;\n"
               "\tmad.wide.s32 %%wb_address, %%wb_line, %%wb_stride, %%wb_address;\n"
               "\tmad.wide.u32 %%wb_address, %%wb_column, %u, %%wb_address;\n",
               lanes_in_line, lanes_in_line, site->shape.size);
}

/* A generic address that is neither shared nor local counts as global. */
static void resolve_generic(const char *shared, struct ptx_text *out)
{
    ptx_printf(out,
               "\t.reg .pred %%wb_shared, %%wb_own;\n"
               "\tisspacep%s %%wb_shared, %%wb_address;\n"
               "\tisspacep.local %%wb_own, %%wb_address;\n"
               "\t.reg .b64 %%wb_in_shared, %%wb_in_local, %%wb_offset;\n"
               "\tcvta.to%s.u64 %%wb_in_shared, %%wb_address;\n"
               "\tcvta.to.local.u64 %%wb_in_local, %%wb_address;\n"
               "\tselp.b64 %%wb_offset, %%wb_in_shared, %%wb_in_local, %%wb_shared;\n"
               "\tand.b64 %%wb_offset, %%wb_offset, " WINDOW_MASK ";\n"
               "\tselp.b64 %%wb_address, %%wb_offset, %%wb_address, %%wb_shared;\n"
               "\tselp.b64 %%wb_address, %%wb_offset, %%wb_address, %%wb_own;\n"
               "\tselp.u32 %%wb_space, %d, %d, %%wb_shared;\n"
               "\tselp.u32 " INPUT ", %d, %%wb_space, %%wb_own;\n",
               shared, shared, SITE_SHARED, SITE_GLOBAL, IR_SITE_SPACE, 0, SITE_LOCAL);
}

static void write_address(const struct ptx_walk *walk, const struct ptx_site *site,
                          struct ptx_text *out)
{
    const char *shared =
        walk->module->header.arch >= FIRST_CLUSTER_ARCH ? ".shared::cluster" : ".shared";
    enum site_space space = site->shape.space;

    ptx_printf(out,
               "\t.reg .b64 %%wb_address;\n\t.reg .b32 %%wb_space, " INPUT ", " INPUT ", " INPUT
               ";\n",
               IR_SITE_ADDRESS, 0, IR_SITE_ADDRESS, 1, IR_SITE_SPACE, 0);
    if (site->address)
        write_integer(walk, site->address, "%wb_address", 64, out);
    else
        ptx_printf(out, "\tmov.u64 %%wb_address, 0;\n");
    if (site->tile.lines)
        add_place_in_tile(walk, site, out);
    if (space == SITE_GENERIC)
        resolve_generic(shared, out);
    if (space == SITE_SHARED && site->address_is_generic)
        ptx_printf(out, "\tcvta.to%s.u64 %%wb_address, %%wb_address;\n", shared);
    if (space == SITE_SHARED || space == SITE_LOCAL)
        ptx_printf(out, "\tand.b64 %%wb_address, %%wb_address, " WINDOW_MASK ";\n");
    ptx_printf(out, "\tmov.b64 {" INPUT ", " INPUT "}, %%wb_address;\n", IR_SITE_ADDRESS, 0,
               IR_SITE_ADDRESS, 1);
}

/* Leaves an element in %wb_e0 and up. Its register may be wider than it is. */
static void write_element(const struct ptx_walk *walk, const struct ptx_site *site,
                          const struct ptx_operand *element, const char *selector,
                          struct ptx_text *out)
{
    const struct ptx_instruction *instruction = &walk->instruction;
    unsigned bits = register_bits(walk, element);
    struct ptx_span text = element->text;

    if (ptx_is(text, "_")) {
        ptx_printf(out, "\tmov.b64 {%%wb_e0, %%wb_e1}, 0;\n");
    } else if (bits == 128) {
        ptx_printf(out,
                   "\tmov.b128 {%%wb_w0, %%wb_w1}, %.*s;\n\tmov.b64 {%%wb_e0, %%wb_e1}, %%wb_w0;\n"
                   "\tmov.b64 {%%wb_e2, %%wb_e3}, %%wb_w1;\n",
                   PTX_SPAN(text));
    } else if (bits == 64 || (!bits && site->element_bits == 64)) {
        ptx_printf(out, "\tmov.%s %%wb_w0, %.*s%s;\n\tmov.b64 {%%wb_e0, %%wb_e1}, %%wb_w0;\n",
                   !bits && ptx_has(instruction, ".f64") ? "f64" : "b64", PTX_SPAN(text), selector);
    } else if (bits == 16) {
        ptx_printf(out, "\tmov.b16 %%wb_half, %.*s%s;\n\tcvt.u32.u16 %%wb_e0, %%wb_half;\n",
                   PTX_SPAN(text), selector);
    } else {
        ptx_printf(out, "\t%s %%wb_e0, %.*s%s;\n",
                   bits == 8                               ? "cvt.u32.u8"
                   : !bits && ptx_has(instruction, ".f32") ? "mov.f32"
                                                           : "mov.b32",
                   PTX_SPAN(text), selector);
    }
}

static void write_value(const struct ptx_walk *walk, const struct ptx_site *site,
                        struct ptx_text *out)
{
    static const char *const selectors[] = {".x", ".y", ".z", ".w"};
    const struct ptx_operand *value = site->value;
    unsigned bits = site->element_bits, count = site->shape.size * 8 / bits;

    ptx_printf(out, "\t.reg .b16 %%wb_half;\n\t.reg .b32 %%wb_e<4>;\n\t.reg .b64 %%wb_w<2>;\n");
    for (unsigned word = 0; word < SITE_VALUE_WORDS; word++)
        ptx_printf(out, "\t.reg .b32 " INPUT ";\n", IR_SITE_VALUE, word);
    for (unsigned i = 0; i < count && i * bits < SITE_VALUE_WORDS * 32; i++) {
        bool is_list = value->kind == PTX_VECTOR;
        const struct ptx_operand *element =
            is_list ? ptx_part(&walk->instruction, value, i) : value;
        unsigned word = i * bits / 32, shift = i * bits % 32;

        write_element(walk, site, element, is_list || count == 1 ? "" : selectors[i % 4], out);
        if (shift)
            ptx_printf(out, "\tbfi.b32 " INPUT ", %%wb_e0, " INPUT ", %u, %u;\n", IR_SITE_VALUE,
                       word, IR_SITE_VALUE, word, shift, bits);
        for (unsigned part = 0; !shift && part * 32 < bits; part++)
            ptx_printf(out, "\tmov.b32 " INPUT ", %%wb_e%u;\n", IR_SITE_VALUE, word + part, part);
    }
}

/* Packs them as machine code has them. */
static void write_tensor_offsets(const struct ptx_walk *walk, const struct ptx_site *site,
                                 struct ptx_text *out)
{
    unsigned count = site->shape.tensor_rank - 2, bits = 16 / count;

    for (unsigned i = 0; i < count; i++) {
        write_integer(walk, ptx_part(&walk->instruction, site->tensor_offsets, i), "%wb_part", 32,
                      out);
        ptx_printf(out, "\tbfi.b32 " INPUT ", %%wb_part, " INPUT ", %u, %u;\n", IR_SITE_TENSOR,
                   TENSOR_OFFSETS, IR_SITE_TENSOR, TENSOR_OFFSETS, i * bits, bits);
    }
}

static void write_tensor(const struct ptx_walk *walk, const struct ptx_site *site,
                         struct ptx_text *out)
{
    ptx_printf(out, "\t.reg .b64 %%wb_tensor_map;\n\t.reg .b32 %%wb_part;\n");
    for (unsigned word = 0; word < TENSOR_WORDS; word++)
        ptx_printf(out, "\t.reg .b32 " INPUT ";\n\tmov.b32 " INPUT ", 0;\n", IR_SITE_TENSOR, word,
                   IR_SITE_TENSOR, word);
    write_integer(walk, site->tensor_map, "%wb_tensor_map", 64, out);
    ptx_printf(out, "\tmov.b64 {" INPUT ", " INPUT "}, %%wb_tensor_map;\n", IR_SITE_TENSOR,
               TENSOR_MAP_LOW, IR_SITE_TENSOR, TENSOR_MAP_HIGH);
    for (unsigned i = 0; i < site->shape.tensor_rank; i++) {
        write_integer(walk, ptx_part(&walk->instruction, site->coordinates, i), "%wb_part", 32,
                      out);
        ptx_printf(out, "\tmov.b32 " INPUT ", %%wb_part;\n", IR_SITE_TENSOR,
                   TENSOR_COORDINATES + i);
    }
    if (site_has_tensor_word(site->shape, TENSOR_OFFSETS))
        write_tensor_offsets(walk, site, out);
}

static void write_taken(const struct ptx_instruction *instruction, struct ptx_text *out)
{
    ptx_printf(out, "\t.reg .b32 " INPUT ";\n", IR_SITE_TAKEN, 0);
    if (instruction->guard.length)
        ptx_printf(out, "\tselp.u32 " INPUT ", %d, %d, %.*s;\n", IR_SITE_TAKEN, 0,
                   !instruction->guard_negated, instruction->guard_negated,
                   PTX_SPAN(instruction->guard));
    else
        ptx_printf(out, "\tmov.u32 " INPUT ", 1;\n", IR_SITE_TAKEN, 0);
}

void ptx_write_site_inputs(const struct ptx_walk *walk, const struct ptx_site *site,
                           uint32_t wanted, struct ptx_text *out)
{
    if (wanted & (1u << IR_SITE_ADDRESS | 1u << IR_SITE_SPACE))
        write_address(walk, site, out);
    if (wanted & 1u << IR_SITE_SIZE && site->size) {
        ptx_printf(out, "\t.reg .b32 %%wb_size, " INPUT ";\n", IR_SITE_SIZE, 0);
        write_integer(walk, site->size, "%wb_size", 32, out);
        ptx_printf(out, "\tmov.b32 " INPUT ", %%wb_size;\n", IR_SITE_SIZE, 0);
    }
    if (wanted & 1u << IR_SITE_VALUE && site->value)
        write_value(walk, site, out);
    if (wanted & 1u << IR_SITE_TENSOR && site_has_tensor_word(site->shape, TENSOR_MAP_LOW))
        write_tensor(walk, site, out);
    if (wanted & 1u << IR_SITE_TAKEN)
        write_taken(&walk->instruction, out);
}
