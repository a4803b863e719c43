/* Decodes the memory instructions whose address is in a thread's registers. */
#pragma once

#include "sass/analysis.h"

struct sass_access {
    uint8_t space, access; /* enum site_space, enum site_access */
    uint8_t scope;         /* enum site_scope, as far as the instruction names one */
    uint8_t size;          /* in each lane */
    uint8_t rows;          /* of a matrix access, else 0 */
    uint8_t result, result_count;
    uint8_t data, data_count; /* what is stored, or an atomic's operand */
    uint8_t compared;         /* as many registers as the data; SASS_RZ if it is no CAS */
    uint8_t base_count;       /* registers read from the address's base on */
    struct sass_address address;
    struct sass_address destination; /* in shared memory, of LDGSTS */
    const char *oddity;              /* why the address is not to be trusted, or NULL */
};

/* For operations of LAYOUT_ACCESS. False if the form or the size is not known. */
bool sass_read_access(struct sass_word word, struct sass_access *out);

/* For the same. Whether it is an atomic or a reduction. */
bool sass_access_updates(struct sass_word word);
