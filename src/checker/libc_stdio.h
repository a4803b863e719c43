/* The C library's streams, which read and write the program's memory by calls of their own. */
#pragma once

#include <stdbool.h>

/* Has every stream's reads and writes go through hooks. False if this C library's differ. */
bool libc_guard_streams(void);
