/* Its code is one piece, which begins and ends with private functions. A few others of those run
 * at start and exit, and the linker puts them among the program's. */
#include "checker/static_runtime.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

struct symbols {
    const Elf64_Sym *items;
    size_t count;
    const char *names; /* they end with a NUL */
    size_t name_bytes;
};

static bool holds_table(size_t file_size, uint64_t offset, uint64_t size)
{
    return offset % sizeof(uint64_t) == 0 && range_fits(offset, size, file_size);
}

static struct symbols symbols_of(const char *file, size_t size)
{
    const Elf64_Ehdr *header = (const void *)file;

    if (size < sizeof *header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        !holds_table(size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return (struct symbols){0};
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);

    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];

        if (holds_table(size, table->sh_offset, table->sh_size) && names->sh_size &&
            range_fits(names->sh_offset, names->sh_size, size) &&
            !file[names->sh_offset + names->sh_size - 1])
            return (struct symbols){(const void *)(file + table->sh_offset),
                                    table->sh_size / sizeof(Elf64_Sym), file + names->sh_offset,
                                    names->sh_size};
    }
    return (struct symbols){0};
}

/* NULL unless the symbol is a function that the file defines. */
static const char *function_name(const struct symbols *symbols, size_t index)
{
    const Elf64_Sym *symbol = &symbols->items[index];

    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
                   symbol->st_name < symbols->name_bytes
               ? symbols->names + symbol->st_name
               : NULL;
}

static bool begins_with(const char *name, const char *prefix)
{
    return !strncmp(name, prefix, strlen(prefix));
}

static bool is_private(const char *name)
{
    return begins_with(name, "libcudart_static_") || begins_with(name, "__cudart");
}

/* What lies between the program's own functions on either side of a public one. */
static struct extent find_gap(const struct symbols *symbols)
{
    struct extent gap = {0, UINT64_MAX};
    uint64_t inside = 0;

    for (size_t i = 0; !inside && i < symbols->count; i++) {
        const char *name = function_name(symbols, i);

        if (name && !strcmp(name, "cudaGetLastError"))
            inside = symbols->items[i].st_value;
    }
    for (size_t i = 0; inside && i < symbols->count; i++) {
        const char *name = function_name(symbols, i);
        uint64_t address = symbols->items[i].st_value;

        if (!name || is_private(name) || begins_with(name, "cuda") || begins_with(name, "__cuda"))
            continue;
        if (address < inside)
            gap.start = max_u64(gap.start, address);
        else
            gap.end = min_u64(gap.end, address);
    }
    return inside ? gap : (struct extent){0};
}

static struct extent find_code(const struct symbols *symbols)
{
    struct extent gap = find_gap(symbols), code = {UINT64_MAX, 0};

    for (size_t i = 0; gap.end && i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->items[i];
        const char *name = function_name(symbols, i);

        if (name && is_private(name) && extent_holds(gap, symbol->st_value))
            code = (struct extent){min_u64(code.start, symbol->st_value),
                                   max_u64(code.end, symbol->st_value + symbol->st_size)};
    }
    return code.end ? code : (struct extent){0};
}

struct extent static_runtime_find(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;

    if (fd < 0)
        return (struct extent){0};
    size_t size = fstat(fd, &facts) ? 0 : facts.st_size;
    void *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

    close(fd);
    if (file == MAP_FAILED)
        return (struct extent){0};
    struct symbols symbols = symbols_of(file, size);
    struct extent code = find_code(&symbols);

    munmap(file, size);
    return code;
}
