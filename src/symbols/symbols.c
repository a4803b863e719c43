#include "symbols/symbols.h"

#include <gelf.h>

#include "symbols/elf_file.h"
#include "symbols/lines.h"
#include "symbols/ranges.h"

struct symbol_file {
    struct elf_file code, debug;
    struct debug_lines *lines; /* or NULL */
    VEC(const char *) names;
    struct code_ranges functions;
};

/* A table has its global names last, so those win over local aliases. */
static void add_table(struct symbol_file *file, Elf *elf, Elf_Data *table, size_t texts)
{
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, texts, symbol.st_name);

        if (name && *name && vec_push(&file->names, name))
            code_ranges_add(&file->functions,
                            (struct code_range){symbol.st_value, symbol.st_value + symbol.st_size,
                                                file->names.count - 1});
    }
}

static bool add_symbols(struct symbol_file *file, Elf *elf, unsigned type)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            add_table(file, elf, elf_getdata(section, NULL), header.sh_link);
    return file->names.count;
}

int symbol_file_open(const char *path, struct symbol_file **out, struct error *error)
{
    struct symbol_file *file = calloc(1, sizeof *file);
    int status = file ? elf_file_open(path, &file->code, error) : error_no_memory(error);

    if (status) {
        free(file);
        return status;
    }
    file->lines = debug_lines_open(file->code.elf);
    if (!file->lines)
        file->debug = elf_file_open_debug(&file->code, path);
    if (file->debug.elf)
        file->lines = debug_lines_open(file->debug.elf);
    if (!add_symbols(file, file->code.elf, SHT_SYMTAB) &&
        !add_symbols(file, file->debug.elf, SHT_SYMTAB))
        add_symbols(file, file->code.elf, SHT_DYNSYM);
    *out = file;
    return 0;
}

void symbol_file_close(struct symbol_file *file)
{
    if (!file)
        return;
    debug_lines_close(file->lines);
    elf_file_close(&file->debug);
    elf_file_close(&file->code);
    vec_free(&file->names);
    vec_free(&file->functions.list);
    free(file);
}

uint64_t symbol_file_address(const struct symbol_file *file, uint64_t offset)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(file->code.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    return offset;
}

static bool is_mangled(const char *name)
{
    return name && !strncmp(name, "_Z", 2);
}

size_t symbol_file_describe(struct symbol_file *file, uint64_t address,
                            struct symbol_frame frames[SYMBOLS_MAX_FRAMES])
{
    size_t count = file->lines ? debug_lines_describe(file->lines, address, frames) : 0;
    const struct code_range *range = code_ranges_find(&file->functions, address);
    const char *symbol = range ? file->names.items[range->item] : NULL;

    if (!count)
        frames[count++] = (struct symbol_frame){0};
    struct symbol_frame *outermost = &frames[count - 1];

    /* GCC gives a static function only its bare name in DWARF. */
    if (!outermost->function || (is_mangled(symbol) && !is_mangled(outermost->function)))
        outermost->function = symbol;
    return count;
}
