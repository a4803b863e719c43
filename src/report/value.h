/* One value, decoded by its type: on one line, or against another. */
#pragma once

#include <stdio.h>

#include "loader/type.h"

/* STYLE_RAW is text whose names are left for the caller to escape. */
enum value_style { STYLE_TEXT, STYLE_JSON, STYLE_RAW };

void value_print(FILE *out, enum value_style style, const struct value_type *type,
                 const uint8_t *bytes);

/* The same for a member of the record at bytes, which may be a bitfield. */
void value_print_member(FILE *out, enum value_style style, const struct value_member *member,
                        const uint8_t *bytes);

/* The bits that start at shift. A store takes at most 64, and keeps their neighbours. */
unsigned __int128 value_load_bits(const uint8_t *bytes, unsigned shift, unsigned bits,
                                  bool is_signed);
void value_store_bits(uint8_t *bytes, unsigned shift, unsigned bits, uint64_t value);

/* Whether it is a maximum or a minimum, which is stored under a mask. */
bool value_is_extreme(const struct value_type *type);

/* The number that an integer member of the record at bytes stands for. False, and 0, if it is a
 * maximum or minimum of nothing. */
bool value_read_integer(const struct value_member *member, const uint8_t *bytes, __int128 *out);

/* As memcmp, but numbers go by value, and arrays and structs part by part. */
int value_compare(const struct value_type *type, const uint8_t *a, const uint8_t *b);
