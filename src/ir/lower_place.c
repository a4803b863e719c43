/* One pointer may lead to the stack in some lanes and to any kind of map in others. */
#include "ir/lower.h"

enum ir_space lower_space_at(const struct lowering *lowering, struct place place)
{
    if (place.facts->stack)
        return IR_LOCAL;
    return place.facts->maps
               ? lower_space_of(&lowering->maps->maps[__builtin_ctzll(place.facts->maps)])
               : IR_MAPS;
}

static void add_part(struct place_parts *parts, struct place whole, enum ir_space space,
                     uint64_t maps)
{
    struct place_part *part = &parts->items[parts->count++];

    *part = (struct place_part){space, *whole.facts, .place = whole};
    part->facts.stack = space == IR_LOCAL;
    part->facts.maps = maps;
    part->place.facts = &part->facts;
}

static struct ir_operand lies_outside(struct lowering *lowering, struct ir_wide address,
                                      enum ir_space space, bool maps_are_split)
{
    struct ir_builder *builder = &lowering->builder;
    enum address_space expected = space == IR_LOCAL   ? SPACE_STACK
                                  : space == IR_RINGS ? SPACE_RINGS
                                                      : SPACE_MAPS;
    struct ir_operand outside = ir_with(builder, IR_XOR, address.high, expected);

    if (expected != SPACE_MAPS || !maps_are_split)
        return outside;
    return ir_or_where(builder, outside,
                       ir_test(address.low, space == IR_HOST ? IR_GE : IR_LT,
                               ir_constant(lowering->maps->host_bytes)));
}

void lower_split(struct lowering *lowering, struct place place, uint64_t in_copies,
                 struct place_parts *parts)
{
    uint64_t maps_in[IR_SPACES] = {[IR_MAPS] = in_copies};

    for (uint64_t rest = place.facts->maps & ~in_copies; rest; rest &= rest - 1)
        maps_in[lower_space_of(&lowering->maps->maps[__builtin_ctzll(rest)])] |= rest & -rest;
    parts->count = 0;
    if (place.facts->stack)
        add_part(parts, place, IR_LOCAL, 0);
    for (enum ir_space space = 0; space < IR_SPACES; space++)
        if (maps_in[space])
            add_part(parts, place, space, maps_in[space]);
    for (struct place_part *part = parts->items;
         parts->count > 1 && part < parts->items + parts->count; part++) {
        part->elsewhere = lies_outside(lowering, place.address, part->space,
                                       maps_in[IR_MAPS] && maps_in[IR_HOST]);
        part->place.unless = ir_binary(&lowering->builder, IR_OR, place.unless, part->elsewhere);
    }
}

struct ir_wide lower_join_part(struct lowering *lowering, const struct place_parts *parts,
                               unsigned index, struct ir_wide from_part, struct ir_wide so_far)
{
    if (!index)
        return from_part;
    return ir_select_wide(&lowering->builder,
                          ir_test(parts->items[index].elsewhere, IR_EQ, ir_constant(0)), from_part,
                          so_far);
}
