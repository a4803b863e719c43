#pragma once

#include "loader/type.h"

/* For each byte of a value, whether C may leave it unwritten in a complete one. NULL when memory
 * runs out. */
const bool *padding_of(struct arena *arena, const struct value_type *type);
