/* One value, decoded by its type: on one line, or against another. */
#pragma once

#include <stdio.h>

#include "loader/type.h"

enum value_style { STYLE_TEXT, STYLE_JSON };

void value_print(FILE *out, enum value_style style, const struct value_type *type,
                 const uint8_t *bytes);

/* As memcmp, but numbers go by value, and arrays and structs part by part. */
int value_compare(const struct value_type *type, const uint8_t *a, const uint8_t *b);
