/* A value's JSON back to its bytes, with the merged report's ids. */
#pragma once

#include "merge/ids.h"

struct value_reader {
    struct document *document;
    struct ids *ids;
    const char *name; /* of the map or global, for errors */
};

/* Padding is left as it is. */
void value_read(const struct value_reader *reader, const struct value_type *type,
                const struct node *node, uint8_t *bytes);
