/* Source lines and inlined calls from DWARF. A unit's functions are indexed at its first use. */
#pragma once

#include <libelf.h>

#include "symbols/symbols.h"

struct debug_lines;

/* NULL if the file has no DWARF. It must outlast the result. */
struct debug_lines *debug_lines_open(Elf *elf);
void debug_lines_close(struct debug_lines *lines);

/* As symbol_file_describe, but gives 0 frames for an address outside every unit. */
size_t debug_lines_describe(struct debug_lines *lines, uint64_t address,
                            struct symbol_frame frames[SYMBOLS_MAX_FRAMES]);
