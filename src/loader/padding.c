#include "loader/padding.h"

#include <string.h>

static void clear_fields(bool *padding, const struct value_type *type);

static void clear_member(bool *padding, const struct value_member *member)
{
    if (member->bits)
        memset(padding + member->offset, false, (member->shift + member->bits + 7) / 8);
    else
        clear_fields(padding + member->offset, member->type);
}

static void clear_fields(bool *padding, const struct value_type *type)
{
    switch (type->kind) {
    case VALUE_ARRAY:
        for (size_t i = 0; i < type->count; i++)
            clear_fields(padding + i * type->element->size, type->element);
        break;
    case VALUE_STRUCT:
        for (uint32_t i = 0; i < type->count; i++)
            clear_member(padding, &type->members[i]);
        break;
    case VALUE_UNION: /* any one member completes it */
        break;
    default:
        memset(padding, false, type->size);
    }
}

const bool *padding_of(struct arena *arena, const struct value_type *type)
{
    bool *padding = arena_alloc(arena, type->size + 1, sizeof *padding);

    if (padding) {
        memset(padding, true, type->size);
        clear_fields(padding, type);
    }
    return padding;
}
