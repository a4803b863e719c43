/* ELF files, and the separate ones that hold their debug information. */
#pragma once

#include <libelf.h>

#include "base/error.h"

/* Zeroed, it is closed. */
struct elf_file {
    Elf *elf;
    int fd;
};

/* Refuses anything but a plain file. */
int elf_file_open(const char *path, struct elf_file *out, struct error *error);
void elf_file_close(struct elf_file *file);

/* Looks where gdb does. The result is closed if nothing there belongs to this build. */
struct elf_file elf_file_open_debug(const struct elf_file *file, const char *path);
