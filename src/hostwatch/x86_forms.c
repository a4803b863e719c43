#include "hostwatch/x86_tables.h"

/* Families of opcodes that treat memory alike have rows for one member. */
static unsigned listed_opcode(enum x86_map map, unsigned opcode, unsigned prefix)
{
    unsigned row = opcode >> 4, column = opcode & 15;

    if (map == MAP_PLAIN && opcode < 0x38)
        return opcode & 7;
    if (map == MAP_0F38 && column <= 5 && (row == 3 || (row == 1 && prefix == P_F3)))
        return 0x20 | column;
    if (map == MAP_0F38 && column >= 6 && (row == 0xa || row == 0xb))
        return 0x90 | column;
    if (map == MAP_0F3A && column >= 8 && (row == 6 || row == 7))
        return 0x68 | (column & 3);
    return opcode;
}

const struct x86_form *x86_find_form(enum x86_map map, unsigned opcode, unsigned prefix,
                                     unsigned extension, unsigned excluded)
{
    static const struct x86_table *const tables[MAP_COUNT] = {&x86_table_plain, &x86_table_0f,
                                                              &x86_table_0f38, &x86_table_0f3a};
    const struct x86_table *table = tables[map];

    opcode = listed_opcode(map, opcode, prefix);
    for (const struct x86_form *form = table->forms; form < table->forms + table->count; form++)
        if (opcode >= form->first && opcode <= form->last && form->prefixes & prefix &&
            !(form->flags & excluded) && (!form->extensions || form->extensions >> extension & 1))
            return form;
    return NULL;
}
