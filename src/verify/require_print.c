/* What must hold for a print: its format is known, and its arguments are what the format says. */
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "verify/step.h"

enum { FIRST_VALUE_REGISTER = 3, VALUE_REGISTERS = 3, VALUE_ARRAY = 2 };

static struct value load_from(const struct check *check, struct value pointer, uint64_t offset,
                              unsigned size)
{
    pointer.number = scalar_apply(EBPF_ADD, &pointer.number, offset);
    return memory_load(check->machine, check->state, &pointer, size);
}

static int read_format(const struct check *check, char *text)
{
    struct value size = register_of(check, 2);

    for (uint32_t at = 0; at < size.number.wide.umin; at++) {
        if (at == FORMAT_MAX_BYTES)
            return refuse(check->fault, "limit", "print it in parts",
                          "the format is longer than %d bytes", FORMAT_MAX_BYTES - 1);

        struct value byte = load_from(check, register_of(check, 1), at, 1);

        if (!value_is_constant(&byte))
            return refuse(check->fault, "helper",
                          "pass a string literal, and print what varies with %s",
                          "the format of %s is not a constant", check->operation->helper->name);
        text[at] = (char)byte.number.ones;
        if (!text[at])
            return 0;
    }
    return refuse(check->fault, "helper", "pass sizeof the format, which counts its NUL",
                  "the format of %s does not end within its size", check->operation->helper->name);
}

/* Past the last place where the text may start, the bytes that can be read. */
static uint32_t readable_bytes(const struct check *check, const struct value *pointer)
{
    uint32_t start = pointer->number.wide.umax;
    uint32_t room = access_region_end(check->machine, check->state, pointer) - start;

    room = min_u64(room, FORMAT_STRING_BYTES);
    return pointer->kind == VALUE_STACK
               ? stack_first_unwritten(&check->state->stack, start, room) - start
               : room;
}

static const char *constant_text(const struct check *check, const struct value *pointer)
{
    const struct map *map = maps_single_value(check->machine->maps, pointer->maps);

    if (!map || !map->frozen || !map->initial || !scalar_is_constant(&pointer->number))
        return NULL;
    const char *text = (const char *)map->initial + pointer->number.ones;

    return memchr(text, 0, map->value_size - pointer->number.ones) ? text : NULL;
}

static int require_string(const struct check *check, struct value pointer, unsigned index)
{
    struct string *string = &check->operation->print.strings[index];
    const struct bounds *start = &pointer.number.wide;
    struct value last = pointer;
    uint32_t length = 0;
    char what[64];

    snprintf(what, sizeof what, "the %%s for value %u", index + 1);
    *string = (struct string){.access = {pointer, .size = 1}};
    if (access_require(check->machine, check->state, &string->access, what, check->fault))
        return REFUSED;
    string->constant = constant_text(check, &pointer);
    string->sure_size = readable_bytes(check, &pointer);
    last.number = scalar_constant(start->umax);
    while (length < string->sure_size && !string->has_nul) {
        struct value byte = load_from(check, last, length++, 1);

        string->has_nul = value_is_null(&byte);
    }
    string->access.size =
        string->has_nul ? min_u64(start->umax - start->umin + length, FORMAT_STRING_BYTES) : length;
    /* Text from an earlier start may end at bytes that were never written. */
    if (pointer.kind == VALUE_STACK &&
        stack_first_unwritten(&check->state->stack, start->umin, start->umax - start->umin) <
            start->umax)
        return refuse(check->fault, "memory", "clear the whole table of strings first",
                      "%s may read bytes of the stack that are uninitialised", what);
    return 0;
}

static int require_values(const struct check *check, const struct format_facts *shape)
{
    const struct operation *operation = check->operation;
    bool in_array = operation->helper->id == HELPER_TRACE_VPRINTK;
    uint32_t given = in_array ? operation->size_min / 8 : 0;

    while (!in_array && given < VALUE_REGISTERS &&
           register_of(check, FIRST_VALUE_REGISTER + given).kind != VALUE_UNSET)
        given++;
    if (shape->argument_count > given)
        return refuse(check->fault, "helper", "pass a value for each conversion",
                      "the format asks for %u value%s, and %s gets %u", shape->argument_count,
                      shape->argument_count == 1 ? "" : "s", operation->helper->name, given);
    for (uint32_t i = 0; i < shape->argument_count; i++) {
        check->operation->print.strings[i].access.size = 0;
        if ((shape->strings >> i & 1) &&
            require_string(check,
                           in_array ? load_from(check, operation->accesses[VALUE_ARRAY].pointer,
                                                8 * (uint64_t)i, 8)
                                    : register_of(check, FIRST_VALUE_REGISTER + i),
                           i))
            return REFUSED;
    }
    return 0;
}

int require_print(const struct check *check)
{
    struct print *print = &check->operation->print;
    struct format_facts shape;
    struct error error;

    if (check->operation->helper->id == HELPER_PUTS) {
        *print = (struct print){.format = "%s", .argument_count = 1};
        return require_string(check, register_of(check, 1), 0);
    }
    if (read_format(check, print->format))
        return REFUSED;
    if (format_check(print->format, sizeof print->format, &shape, &error))
        return refuse(check->fault, "helper", "see the conversions in docs/events.md", "%s",
                      error.text);
    print->argument_count = shape.argument_count;
    return require_values(check, &shape);
}
