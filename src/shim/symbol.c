#include "shim/symbol.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "abi/host_call.h"

static bool begins_at(Elf *elf, const GElf_Sym *symbol, uint64_t offset)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr home;

    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
           gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) &&
           symbol->st_value - home.sh_addr + home.sh_offset == offset;
}

/* A function may have several names. The error is that of the last which was refused. */
static const char *search_table(Elf *elf, Elf_Scn *section, uint64_t offset, struct error *error)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    uint32_t call;

    if (!gelf_getshdr(section, &header) ||
        (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);

    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = begins_at(elf, &symbol, offset)
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;

        if (name && !host_call_find(PROBE_UPROBE, name, &call, error))
            return name;
    }
    return NULL;
}

int symbol_find_call(const char *path, uint64_t offset, struct arena *arena, const char **out,
                     struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return error_set(error, ENOENT, "cannot put a uprobe in %.300s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const char *name = NULL;

    error_format(error,
                 "cannot put a uprobe at offset %#" PRIx64 " of %.300s: no function begins there, "
                 "and warpbee serves uprobes only on CUDA's calls",
                 offset, path);
    for (Elf_Scn *section = NULL; elf && !name && (section = elf_nextscn(elf, section));)
        name = search_table(elf, section, offset, error);
    *out = name ? arena_strdup(arena, name) : NULL;
    elf_end(elf);
    close(fd);
    if (!name)
        return -ENOTSUP;
    return *out ? 0 : error_no_memory(error);
}
