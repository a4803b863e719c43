/* Names and source lines for the host's code, from ELF symbols and DWARF. Debug information may be
 * in the file, or in one that its build id or .gnu_debuglink names. Nothing is downloaded. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { SYMBOLS_MAX_FRAMES = 64 };

/* The texts last as long as their file. Each may be NULL. */
struct symbol_frame {
    const char *function; /* mangled, where that form is known */
    const char *file;
    uint32_t line;
};

struct symbol_file;

int symbol_file_open(const char *path, struct symbol_file **out, struct error *error);
void symbol_file_close(struct symbol_file *file);

/* The address that addr2line and objdump know an offset in the file by. */
uint64_t symbol_file_address(const struct symbol_file *file, uint64_t offset);

/* The function that holds the address, after those that were inlined into it there. Gives at least
 * one frame. */
size_t symbol_file_describe(struct symbol_file *file, uint64_t address,
                            struct symbol_frame frames[SYMBOLS_MAX_FRAMES]);
