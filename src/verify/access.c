/* What must hold for a use of memory. */
#include <inttypes.h>
#include <stdio.h>

#include "base/util.h"
#include "verify/context.h"

static const char check_index[] =
    "check the index against the array's length just before this, or mask it";

static int refuse_number(const struct value *value, const char *what, struct fault *fault)
{
    static const struct {
        const char *text, *advice;
    } losses[] = {
        [LOSS_NONE] = {"a number, not a pointer",
                       "a probe reaches only its stack, its context, globals and map values"},
        [LOSS_UNCHECKED] = {"a pointer that was changed before its NULL check",
                            "write 'if (!value) return 0;' right after the lookup"},
        [LOSS_ARITHMETIC] = {"a pointer that arithmetic turned into a number",
                             "only add to and subtract from a pointer, in 64 bits"},
        [LOSS_PATHS] = {"something that is a pointer into one region on only some paths",
                        "make the access in each branch, before the paths meet"},
        [LOSS_RETURN] = {"a pointer into the stack of a function that has returned",
                         "declare the variable in the caller"},
        [LOSS_RELEASED] = {"a record that was submitted or discarded",
                           "fill the record first, and submit it last"},
    };

    if (value_is_null(value))
        return refuse(fault, "memory", "check the pointer, and the key of its lookup",
                      "%s goes through a NULL pointer", what);
    return refuse(fault, "memory", losses[value->loss].advice, "%s goes through %s", what,
                  losses[value->loss].text);
}

/* The region is [start, start + size); offsets are shown counted from origin. */
static int require_within(const struct access *access, int64_t start, uint32_t size, int64_t origin,
                          const char *what, const char *region, const char *name,
                          struct fault *fault)
{
    const struct bounds *offset = &access->pointer.number.wide;
    char where[64] = "an offset with no bound";

    if (offset->smin >= start && offset->smax <= start + size - access->size)
        return 0;
    if (offset->smin == offset->smax)
        snprintf(where, sizeof where, "offset %" PRId64, (int64_t)(offset->umin - origin));
    else if (offset->smin > INT64_MIN / 2 && offset->smax < INT64_MAX / 2)
        snprintf(where, sizeof where, "offsets %" PRId64 " to %" PRId64, offset->smin - origin,
                 offset->smax - origin);
    return refuse(fault, "memory",
                  offset->smin == offset->smax ? "stay within the declared type" : check_index,
                  "%s of %u byte%s at %s is outside the %u-byte %s%.*s", what, access->size,
                  access->size == 1 ? "" : "s", where, size, region, MAP_NAME_BYTES, name);
}

static int require_written(const struct state *state, const struct access *access, int64_t top,
                           const char *what, struct fault *fault)
{
    const struct scalar *offset = &access->pointer.number;
    uint32_t first = offset->wide.umin, last = offset->wide.umax;
    uint64_t step = offset->unknown & -offset->unknown;
    /* Padding between the elements of an array is not read. */
    uint32_t size = step > access->size ? access->size : last - first + access->size;

    for (uint64_t at = first; at <= last; at += max_u64(step, size)) {
        uint32_t missing = stack_first_unwritten(&state->stack, at, size);

        while (access->padding && size == access->size && missing < at + size &&
               access->padding[missing - at])
            missing = stack_first_unwritten(&state->stack, missing + 1, at + size - missing - 1);
        if (missing < at + size)
            return refuse(fault, "memory",
                          "give the variable a value on every path; clear a struct and its "
                          "padding with __builtin_memset",
                          "%s reads the stack at offset %" PRId64 ", which may be uninitialised",
                          what, missing - top);
    }
    return 0;
}

static int require_stack(const struct state *state, struct access *access, const char *what,
                         struct fault *fault)
{
    int64_t start = access->pointer.frame * EBPF_FRAME_BYTES, top = start + EBPF_FRAME_BYTES;

    if (require_within(access, start, EBPF_FRAME_BYTES, top, what, "stack frame", "", fault))
        return REFUSED;
    uint32_t first = access->pointer.number.wide.umin;
    uint32_t end = access->pointer.number.wide.umax + access->size;

    access->has_unwritten = (access->may_be_unwritten || access->padding) &&
                            stack_first_unwritten(&state->stack, first, end - first) < end;
    return access->writes || access->may_be_unwritten
               ? 0
               : require_written(state, access, top, what, fault);
}

static int require_map_value(const struct map_set *maps, struct access *access, const char *what,
                             struct fault *fault)
{
    for (uint64_t mask = access->pointer.maps; mask; mask &= mask - 1) {
        const struct map *map = maps_first(maps, mask);
        /* Only an array is sure to have no other values before this one. */
        uint32_t alignment = map_kind_of(map->type) == KIND_ARRAY
                                 ? map_value_alignment(map)
                                 : (map->value_size | 8) & -(map->value_size | 8);

        if (access->pointer.nullable)
            return refuse(fault, "memory", "write 'if (!value) return 0;' after the lookup",
                          "%s uses the result of a lookup in %.*s, which may be NULL", what,
                          MAP_NAME_BYTES, map->name);
        if (access->writes && (map->read_only || map->frozen))
            return refuse(fault, "memory", "keep what changes in a variable that is not const",
                          "%s changes %.*s, which is read-only", what, MAP_NAME_BYTES, map->name);
        if (require_within(access, 0, map->value_size, 0, what, "value of ", map->name, fault))
            return REFUSED;
        access->alignment = min_u64(access->alignment, alignment);
    }
    return 0;
}

static int require_record(const struct state *state, const struct access *access, const char *what,
                          struct fault *fault)
{
    const struct record *record = &state->records[access->pointer.frame];

    if (record->status != RECORD_HELD)
        return refuse(fault, "memory", "write 'if (!record) return 0;' after reserving",
                      "%s uses a reserved record, which may be NULL", what);
    return require_within(access, 0, record->size_min, 0, what, "record", "", fault);
}

uint32_t access_region_end(const struct machine *machine, const struct state *state,
                           const struct value *pointer)
{
    uint32_t end = UINT32_MAX;

    if (pointer->kind == VALUE_STACK)
        return (pointer->frame + 1) * EBPF_FRAME_BYTES;
    if (pointer->kind == VALUE_CONTEXT)
        return context_bytes(machine->probe);
    if (pointer->kind == VALUE_RECORD)
        return state->records[pointer->frame].size_min;
    for (uint64_t mask = pointer->maps; mask; mask &= mask - 1)
        end = min_u64(end, maps_first(machine->maps, mask)->value_size);
    return end;
}

int access_require(const struct machine *machine, const struct state *state, struct access *access,
                   const char *what, struct fault *fault)
{
    uint64_t bits = access->pointer.number.ones | access->pointer.number.unknown | 8;

    access->alignment = bits & -bits;
    switch (access->pointer.kind) {
    case VALUE_STACK:
        return require_stack(state, access, what, fault);
    case VALUE_MAP_VALUE:
        return require_map_value(machine->maps, access, what, fault);
    case VALUE_CONTEXT:
        if (access->writes)
            return refuse(fault, "memory", "copy the field into a variable",
                          "%s changes the context, which is read-only", what);
        if (require_within(access, 0, context_bytes(machine->probe), 0, what, "context", "", fault))
            return REFUSED;
        return context_require_known(machine->probe, access, what, fault);
    case VALUE_RECORD:
        return require_record(state, access, what, fault);
    case VALUE_MAP:
        return refuse(fault, "memory", "get a value with bpf_map_lookup_elem",
                      "%s goes through a map, not one of its values", what);
    default:
        return refuse_number(&access->pointer, what, fault);
    }
}
