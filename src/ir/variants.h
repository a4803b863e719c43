/* A probe at sites is compiled for each shape, with what the shape tells as constants. */
#pragma once

#include "abi/site.h"
#include "ir/ir.h"

struct ir_variants {
    struct ir_program *programs; /* all different, and none empty */
    uint32_t count;
    uint16_t *of_shape; /* by site_shape_number: 1 more than an index, or 0; NULL if count is 0 */
};

/* The program for such a site, or NULL if the probe does nothing there: the class is not one of
 * its own, or its filter rules the shape out. Its index in programs can key a cache. */
static inline const struct ir_program *ir_variant_for(const struct ir_variants *variants,
                                                      struct site_shape shape)
{
    unsigned number = site_shape_number(shape);

    if (!variants->count || number == SITE_SHAPES || !variants->of_shape[number])
        return NULL;
    return &variants->programs[variants->of_shape[number] - 1];
}
