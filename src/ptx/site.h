/* Which instructions are sites, and the text that works out a site's inputs. */
#pragma once

#include "abi/site.h"
#include "ptx/walk.h"

enum { PTX_MAX_SITES = 2 /* of one instruction */ };

/* A wmma tile is lines of bytes, which the warp's lanes share out in order. */
struct ptx_tile {
    uint32_t lines, line_bytes, element_bits;
    const struct ptx_operand *stride; /* in elements; NULL if the lines lie end to end */
};

/* Its operands, NULL where it has none, last until the walk goes on. */
struct ptx_site {
    struct site_shape shape;
    const char *opcode;
    const char *problem; /* why it cannot be probed; then only the class counts */
    const struct ptx_operand *address;
    bool address_is_generic; /* whatever the shape's space */
    const struct ptx_operand *value;
    unsigned element_bits;           /* of the value */
    const struct ptx_operand *size;  /* if it varies */
    const struct ptx_operand *skips; /* a predicate: lanes where it holds make no access */
    bool skips_empty;                /* nor do those whose size is 0 */
    unsigned lanes;                  /* if not 0, only so many of the first make it */
    struct ptx_tile tile;
    const struct ptx_operand *tensor_map, *coordinates, *tensor_offsets;
};

/* Gives a tensor copy's site its operands and the rest of its shape, whose access is set. */
void ptx_read_tensor_site(const struct ptx_walk *walk, struct ptx_site *site);

/* The sites of the walk's instruction. Returns how many. */
unsigned ptx_find_sites(const struct ptx_walk *walk, struct ptx_site sites[PTX_MAX_SITES]);

/* Narrows PTX_ENABLED to the lanes in which a probe runs before the site. It needs a scope of its
 * own, as does the next. */
void ptx_write_site_lanes(const struct ptx_walk *walk, const struct ptx_site *site,
                          struct ptx_text *out);

/* Declares and sets the inputs from IR_SITE_ADDRESS on. wanted has a bit for each enum ir_special.
 */
void ptx_write_site_inputs(const struct ptx_walk *walk, const struct ptx_site *site,
                           uint32_t wanted, struct ptx_text *out);
