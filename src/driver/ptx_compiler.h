/* The driver's PTX compiler, called through the nvPTXCompiler interface that its library exports.
 * Unlike the driver's linker it needs no context, but it has no cache. */
#pragma once

#include "base/file.h"

/* Compiles a whole program for sm_ARCH, with the variant ('a', 'f' or 0) that its .target has.
 * Fails with -ENOENT if the library cannot be used. */
int ptx_compile(unsigned arch, char variant, const char *ptx, size_t length, struct bytes *cubin,
                struct error *error);
