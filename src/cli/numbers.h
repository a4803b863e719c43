/* The numbers in options. */
#pragma once

#include "abi/launch.h"

/* False unless the text is a decimal number in the range. */
bool parse_number(const char *text, long least, long most, long *out);

/* --grid and --block, as X[,Y[,Z]] within CUDA's limits. These say what is wrong. */
bool parse_grid(const char *text, struct launch *launch);
bool parse_block(const char *text, struct launch *launch);
