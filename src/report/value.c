#include "report/value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "abi/map_bytes.h"
#include "report/escape.h"

/* Text lists only the non-zero elements of longer arrays. */
enum { DENSE_ELEMENTS = 8 };

typedef unsigned __int128 wide_integer;

struct printer {
    FILE *out;
    bool json, raw;
};

static void print_value(const struct printer *printer, const struct value_type *type,
                        const uint8_t *bytes);

static void print_name(const struct printer *printer, const char *name)
{
    if (printer->raw)
        fputs(name, printer->out);
    else
        (printer->json ? escape_json : escape_text)(printer->out, name);
}

wide_integer value_load_bits(const uint8_t *bytes, unsigned shift, unsigned bits, bool is_signed)
{
    unsigned unused = sizeof(wide_integer) * 8 - bits;
    wide_integer value = 0;

    memcpy(&value, bytes, (shift + bits + 7) / 8);
    value = value >> shift << unused;
    return is_signed ? (wide_integer)((__int128)value >> unused) : value >> unused;
}

void value_store_bits(uint8_t *bytes, unsigned shift, unsigned bits, uint64_t value)
{
    wide_integer stored = 0, mask = (((wide_integer)1 << bits) - 1) << shift;
    size_t size = (shift + bits + 7) / 8;

    memcpy(&stored, bytes, size);
    stored = (stored & ~mask) | ((wide_integer)value << shift & mask);
    memcpy(bytes, &stored, size);
}

bool value_is_extreme(const struct value_type *type)
{
    return type->kind == VALUE_INTEGER && type->size == sizeof(uint64_t) &&
           value_extreme_mask(type->meaning.role, true);
}

bool value_read_integer(const struct value_member *member, const uint8_t *bytes, __int128 *out)
{
    const struct value_type *type = member->type;
    uint64_t mask = value_is_extreme(type) && !member->bits
                        ? value_extreme_mask(type->meaning.role, type->is_signed)
                        : 0;

    *out = (__int128)value_load_bits(bytes + member->offset, member->bits ? member->shift : 0,
                                     member->bits ? member->bits : type->size * 8, type->is_signed);
    if (!mask || !*out)
        return !mask;
    uint64_t word = (uint64_t)*out ^ mask;

    *out = type->is_signed ? (__int128)(int64_t)word : (__int128)word;
    return true;
}

static void print_decimal(FILE *out, wide_integer value)
{
    if (value >= 10)
        print_decimal(out, value / 10);
    fputc('0' + (int)(value % 10), out);
}

static void print_integer(const struct printer *printer, const struct value_member *member,
                          const uint8_t *bytes)
{
    const struct value_type *type = member->type;
    __int128 number;

    if (!value_read_integer(member, bytes, &number)) {
        fputs(printer->json ? "null" : "none", printer->out);
        return;
    }
    wide_integer value = (wide_integer)number;

    if (type->kind == VALUE_BOOL) {
        fputs(value ? "true" : "false", printer->out);
        return;
    }
    for (uint32_t i = 0; i < type->count; i++) {
        if (type->enumerators[i].value == (uint64_t)value) {
            print_name(printer, type->enumerators[i].name);
            return;
        }
    }
    if (type->is_signed && (__int128)value < 0) {
        fputc('-', printer->out);
        value = -value;
    }
    print_decimal(printer->out, value);
}

/* With the fewest digits, from the type's usual number on, that read back as the same value. */
static void print_float(const struct printer *printer, const uint8_t *bytes, uint32_t size)
{
    bool is_single = size == sizeof(float);
    union {
        float single;
        double twice;
    } stored;
    char text[40];

    memcpy(&stored, bytes, size);
    double value = is_single ? stored.single : stored.twice;

    if (!isfinite(value)) {
        print_name(printer, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if ((is_single ? strtof(text, NULL) : strtod(text, NULL)) == value)
            break;
    }
    fputs(text, printer->out);
}

static void print_string(const struct printer *printer, const uint8_t *bytes, size_t size)
{
    while (size && !bytes[size - 1])
        size--;
    fputc('"', printer->out);
    (printer->json ? escape_json_bytes : escape_quoted_bytes)(printer->out, (const char *)bytes,
                                                              size);
    fputc('"', printer->out);
}

static void print_bytes(const struct printer *printer, const uint8_t *bytes, size_t size)
{
    fputc(printer->json ? '"' : '<', printer->out);
    for (size_t i = 0; i < size; i++)
        fprintf(printer->out, i ? " %02x" : "%02x", bytes[i]);
    fputc(printer->json ? '"' : '>', printer->out);
}

static void print_array(const struct printer *printer, const struct value_type *type,
                        const uint8_t *bytes)
{
    bool sparse = !printer->json && type->count > DENSE_ELEMENTS;
    const char *separator = "";

    fputc(sparse ? '{' : '[', printer->out);
    for (uint32_t i = 0; i < type->count; i++, bytes += type->element->size) {
        if (sparse && bytes_are_zero(bytes, type->element->size))
            continue;
        fputs(separator, printer->out);
        separator = ", ";
        if (sparse)
            fprintf(printer->out, "[%u] = ", i);
        print_value(printer, type->element, bytes);
    }
    fputc(sparse ? '}' : ']', printer->out);
}

static void print_member(const struct printer *printer, const struct value_member *member,
                         const uint8_t *bytes)
{
    if (member->bits)
        print_integer(printer, member, bytes);
    else
        print_value(printer, member->type, bytes + member->offset);
}

static void print_members(const struct printer *printer, const struct value_type *type,
                          const uint8_t *bytes, const char **separator)
{
    for (uint32_t i = 0; i < type->count; i++) {
        const struct value_member *member = &type->members[i];

        if (!*member->name) {
            print_members(printer, member->type, bytes + member->offset, separator);
            continue;
        }
        fputs(*separator, printer->out);
        *separator = ", ";
        print_name(printer, member->name);
        fputs(printer->json ? ": " : " = ", printer->out);
        print_member(printer, member, bytes);
    }
}

static void print_value(const struct printer *printer, const struct value_type *type,
                        const uint8_t *bytes)
{
    const char *separator = "";

    switch (type->kind) {
    case VALUE_INTEGER:
    case VALUE_BOOL:
        print_integer(printer, &(struct value_member){.type = type}, bytes);
        break;
    case VALUE_FLOAT:
        print_float(printer, bytes, type->size);
        break;
    case VALUE_STRING:
        print_string(printer, bytes, type->size);
        break;
    case VALUE_ARRAY:
        print_array(printer, type, bytes);
        break;
    case VALUE_STRUCT:
    case VALUE_UNION:
        fputc('{', printer->out);
        print_members(printer, type, bytes, &separator);
        fputc('}', printer->out);
        break;
    case VALUE_BYTES:
        print_bytes(printer, bytes, type->size);
        break;
    }
}

void value_print(FILE *out, enum value_style style, const struct value_type *type,
                 const uint8_t *bytes)
{
    value_print_member(out, style, &(struct value_member){.type = type}, bytes);
}

void value_print_member(FILE *out, enum value_style style, const struct value_member *member,
                        const uint8_t *bytes)
{
    print_member(&(struct printer){out, style == STYLE_JSON, style == STYLE_RAW}, member, bytes);
}

static int compare_integers(const uint8_t *a, const uint8_t *b, unsigned shift, unsigned bits,
                            bool is_signed)
{
    wide_integer sign = is_signed ? (wide_integer)1 << 127 : 0;
    wide_integer left = value_load_bits(a, shift, bits, is_signed) ^ sign;
    wide_integer right = value_load_bits(b, shift, bits, is_signed) ^ sign;

    return (left > right) - (left < right);
}

static int compare_members(const struct value_member *member, const uint8_t *a, const uint8_t *b)
{
    a += member->offset;
    b += member->offset;
    if (member->bits)
        return compare_integers(a, b, member->shift, member->bits, member->type->is_signed);
    return value_compare(member->type, a, b);
}

int value_compare(const struct value_type *type, const uint8_t *a, const uint8_t *b)
{
    int order = 0;

    if (type->kind == VALUE_INTEGER)
        return compare_integers(a, b, 0, type->size * 8, type->is_signed);
    for (uint32_t i = 0; !order && type->kind == VALUE_STRUCT && i < type->count; i++)
        order = compare_members(&type->members[i], a, b);
    for (uint32_t at = 0; !order && type->kind == VALUE_ARRAY && at < type->size;
         at += type->element->size)
        order = value_compare(type->element, a + at, b + at);
    return order ? order : memcmp(a, b, type->size);
}
