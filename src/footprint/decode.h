/* From a launch's records to the bytes that it touched. */
#pragma once

#include "footprint/ring.h"
#include "race/access.h"
#include "race/bytes.h"

/* Of one form in one launch: 96 MiB. */
enum { FOOTPRINT_MAX_RUNS = 1 << 22 };

/* The accesses of one form. */
struct footprint_part {
    uint32_t form; /* a key's high word, without the chunk */
    uint32_t site; /* one of the sites that made them */
    bool writes;
    enum race_scope scope;
    struct race_bytes bytes;
    const struct tile_group *tiles; /* of tensor copies, in place of bytes */
    size_t tile_count;
};

static inline uint32_t form_size_bits(uint32_t form)
{
    return form >> KEY_SIZE_SHIFT & KEY_TILES;
}

/* It may change the part's bytes, which are freed afterwards. */
typedef void footprint_visitor(void *context, struct footprint_part *part);

/* With by_site, slots that different sites claimed go into different parts. A form with too many
 * runs gives -E2BIG, tiles that shared a slot -EILSEQ, and want of memory -ENOMEM. The rest is
 * visited all the same. */
int footprint_decode(const footprint_records *records, bool by_site, footprint_visitor *visit,
                     void *context);
