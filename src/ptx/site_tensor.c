/* Reads cp.async.bulk.tensor and cp.reduce.async.bulk.tensor. */
#include "ptx/site.h"

static unsigned named_rank(const struct ptx_instruction *instruction)
{
    static const char *const names[SITE_MAX_RANK] = {".1d", ".2d", ".3d", ".4d", ".5d"};
    unsigned rank = SITE_MAX_RANK;

    while (rank && !ptx_has(instruction, names[rank - 1]))
        rank--;
    return rank;
}

static enum site_tensor_mode named_mode(const struct ptx_instruction *instruction)
{
    enum site_tensor_mode mode = SITE_TILED;

    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        struct ptx_span modifier = instruction->modifiers[i];

        if (ptx_is_among(modifier, ".im2col .im2col_no_offs"))
            mode = SITE_IM2COL;
        else if (!strncmp(modifier.at, ".im2col", strlen(".im2col")) ||
                 !strncmp(modifier.at, ".tile::", strlen(".tile::")))
            return SITE_OTHER_MODE;
    }
    return mode;
}

static bool is_list_of(const struct ptx_instruction *instruction, const struct ptx_operand *list,
                       unsigned count)
{
    return list && list->kind == PTX_VECTOR && ptx_part(instruction, list, count - 1) &&
           !ptx_part(instruction, list, count);
}

static bool take_operands(const struct ptx_walk *walk, struct ptx_site *site)
{
    const struct ptx_instruction *instruction = &walk->instruction;
    const struct ptx_operand *tensor = ptx_operand(instruction, site->shape.access == SITE_READ);

    if (!tensor || tensor->kind != PTX_ADDRESS)
        return false;
    site->tensor_map = ptx_part(instruction, tensor, 0);
    site->coordinates = ptx_part(instruction, tensor, 1);
    site->tensor_offsets = ptx_operand(instruction, 3);

    const struct ptx_variable *map =
        site->tensor_map ? ptx_walk_variable(walk, site->tensor_map) : NULL;

    return map && map->space == PTX_REG_SPACE && map->bits == 64 &&
           is_list_of(instruction, site->coordinates, site->shape.tensor_rank) &&
           (!site_has_tensor_word(site->shape, TENSOR_OFFSETS) ||
            is_list_of(instruction, site->tensor_offsets, site->shape.tensor_rank - 2));
}

void ptx_read_tensor_site(const struct ptx_walk *walk, struct ptx_site *site)
{
    const struct ptx_instruction *instruction = &walk->instruction;

    site->shape =
        site_tensor_shape(site->shape.access, named_rank(instruction), named_mode(instruction));
    if (site_shape_number(site->shape) != SITE_SHAPES && !take_operands(walk, site))
        site->shape.tensor_mode = SITE_OTHER_MODE;
}
