#include "abi/site.h"

static const uint8_t sizes[SITE_SIZES] = {0, 1, 2, 4, 8, 16, SITE_MAX_SIZE, SITE_SIZE_VARIES};

static bool is_possible(struct site_shape shape)
{
    if (shape.site_class >= SITE_CLASSES || shape.space >= SITE_SPACES ||
        shape.access >= SITE_ACCESSES || shape.has_value > 1)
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
    unsigned number = (shape.site_class * SITE_SPACES + shape.space) * SITE_ACCESSES + shape.access;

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
