/* The numbers in options. */
#pragma once

#include "abi/launch.h"

/* False unless the text is a decimal number in the range. */
bool parse_number(const char *text, long least, long most, long *out);

/* A size such as 4096, 64K, 512M or 2GiB, in powers of 1,024 and within the range. It says what is
 * wrong. */
bool parse_bytes(const char *option, const char *text, uint64_t least, uint64_t most,
                 uint64_t *out);

/* --grid and --block, as X[,Y[,Z]] within CUDA's limits. These say what is wrong. */
bool parse_grid(const char *text, struct launch *launch);
bool parse_block(const char *text, struct launch *launch);
