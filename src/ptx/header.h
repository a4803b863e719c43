/* Recognises PTX text and names its kernels, without parsing all of it. */
#pragma once

#include "ptx/lex.h"

struct ptx_header {
    unsigned major, minor; /* of the language */
    unsigned arch;
    char variant; /* 'a', 'f' or 0 */
};

/* Whether the text starts with .version and .target. Reads no further than it must. */
bool ptx_read_header(const char *text, size_t limit, struct ptx_header *out);

/* Finds the next kernel that is defined. False after the last. */
bool ptx_next_kernel(struct ptx_lexer *lexer, struct ptx_span *name);
