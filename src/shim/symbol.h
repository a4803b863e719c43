/* libbpf turns a uprobe's function into an offset in a file; this turns it back. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

/* The symbol of the CUDA call that begins there. Any other place is refused. */
int symbol_find_call(const char *path, uint64_t offset, struct arena *arena, const char **out,
                     struct error *error);
