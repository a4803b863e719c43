#include "abi/site.h"

static const uint8_t sizes[SITE_SIZES] = {0, 1, 2, 4, 8, 16, SITE_MAX_SIZE, SITE_SIZE_VARIES};

enum site_scope site_scope_in(struct site_shape shape, enum site_scope named)
{
    if (named && (shape.space == SITE_GLOBAL || shape.space == SITE_GENERIC))
        return named;
    return shape.access == SITE_UPDATE ? SITE_BLOCK_SCOPE : SITE_NO_SCOPE;
}

static bool is_possible(struct site_shape shape)
{
    if (shape.site_class >= SITE_CLASSES || shape.space >= SITE_SPACES ||
        shape.access >= SITE_ACCESSES || shape.has_value > 1 || shape.scope >= SITE_SCOPES)
        return false;
    if (shape.scope && shape.scope != site_scope_in(shape, shape.scope))
        return false;
    if (!(SITE_MEMORY_CLASSES >> shape.site_class & 1))
        return !shape.space && !shape.access && !shape.size && !shape.has_value;
    if (shape.site_class == SITE_BULK)
        return !shape.has_value;
    return shape.space && shape.access && shape.size &&
           (shape.site_class == SITE_ATOMIC) == (shape.access == SITE_UPDATE) &&
           !(shape.has_value && (shape.access == SITE_READ || shape.size == SITE_SIZE_VARIES));
}

unsigned site_shape_number(struct site_shape shape)
{
    unsigned size = 0;

    while (size < SITE_SIZES && sizes[size] != shape.size)
        size++;
    if (size == SITE_SIZES || !is_possible(shape))
        return SITE_SHAPES;
    unsigned number = shape.scope * SITE_CLASSES + shape.site_class;

    number = (number * SITE_SPACES + shape.space) * SITE_ACCESSES + shape.access;
    return (number * SITE_SIZES + size) * 2 + shape.has_value;
}

static unsigned take_digit(unsigned *number, unsigned base)
{
    unsigned digit = *number % base;

    *number /= base;
    return digit;
}

bool site_shape_of_number(unsigned number, struct site_shape *out)
{
    out->has_value = take_digit(&number, 2);
    out->size = sizes[take_digit(&number, SITE_SIZES)];
    out->access = take_digit(&number, SITE_ACCESSES);
    out->space = take_digit(&number, SITE_SPACES);
    out->site_class = take_digit(&number, SITE_CLASSES);
    out->scope = take_digit(&number, SITE_SCOPES);
    return !number && is_possible(*out);
}

const char *site_class_name(enum site_class site_class)
{
    static const char *const names[] = {"memory", "atomic", "bulk", "barrier", "mma", "branch"};

    return site_class < SITE_CLASSES ? names[site_class] : "";
}

const char *site_space_name(enum site_space space)
{
    static const char *const names[] = {"", "global", "shared", "local", "generic"};

    return space < SITE_SPACES ? names[space] : "";
}

const char *site_access_name(enum site_access access)
{
    static const char *const names[] = {"", "read", "write", "atomic"};

    return access < SITE_ACCESSES ? names[access] : "";
}

const char *site_scope_name(enum site_scope scope)
{
    static const char *const names[] = {"", "block", "device", "system"};

    return scope < SITE_SCOPES ? names[scope] : "";
}
