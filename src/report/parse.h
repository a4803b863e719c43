/* Values that a user typed: what value_print writes in either style, and C's initialisers. */
#pragma once

#include "base/error.h"
#include "loader/type.h"

/* Fills type->size bytes. As in C, members and elements that are left out are zero. */
int value_parse(const struct value_type *type, const char *text, uint8_t *bytes,
                struct error *error);
