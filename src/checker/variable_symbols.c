#include "checker/variable_symbols.h"

#include "base/util.h"
#include "splice/cubin.h"

enum { SYMBOL_IS_MANAGED = 4, SYMBOL_TYPE_CUDA_OBJECT = 13, MAX_ALIGNMENT = 4096 };

/* Two that hold a whole address, and two for the halves in an instruction's second word. */
enum { RELOCATION_64 = 2, RELOCATION_GENERIC_64 = 4, RELOCATION_LOW = 56, RELOCATION_HIGH = 57 };

#define MAX_VARIABLE_BYTES (UINT64_C(1) << 40)

struct relocations {
    Elf64_Shdr header, target;
    size_t entry_bytes, count;
};

/* Empty unless the section holds relocations of something that is loaded. */
static struct relocations relocations_in(const struct cubin *cubin, uint32_t section)
{
    struct relocations table = {.header = cubin_section(cubin, section)};

    if ((table.header.sh_type != SHT_RELA && table.header.sh_type != SHT_REL) ||
        table.header.sh_info >= cubin->section_count)
        return table;
    table.target = cubin_section(cubin, table.header.sh_info);
    table.entry_bytes = table.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    if (table.target.sh_flags & SHF_ALLOC)
        table.count = table.header.sh_size / table.entry_bytes;
    return table;
}

static Elf64_Rela relocation_at(const struct cubin *cubin, const struct relocations *table,
                                size_t index)
{
    Elf64_Rela entry = {0};

    memcpy(&entry, cubin->data + table->header.sh_offset + index * table->entry_bytes,
           table->entry_bytes);
    return entry;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;

    return (a->symbol > b->symbol) - (a->symbol < b->symbol);
}

static struct variable *variable_of(const struct variable_list *list, Elf64_Rela entry)
{
    struct variable key = {.symbol = ELF64_R_SYM(entry.r_info)};

    return list->all.count
               ? bsearch(&key, list->all.items, list->all.count, sizeof key, compare_symbols)
               : NULL;
}

static bool is_variable(const struct cubin *cubin, Elf64_Sym symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol.st_info);

    return (type == STT_OBJECT || type == SYMBOL_TYPE_CUDA_OBJECT) && symbol.st_size &&
           symbol.st_size <= MAX_VARIABLE_BYTES && symbol.st_shndx < cubin->section_count &&
           !strncmp(cubin_section_name(cubin, symbol.st_shndx), ".nv.global",
                    strlen(".nv.global")) &&
           range_fits(symbol.st_value, symbol.st_size,
                      cubin_section(cubin, symbol.st_shndx).sh_size);
}

static bool is_understood(const struct relocations *table, Elf64_Rela entry)
{
    unsigned type = ELF64_R_TYPE(entry.r_info);

    return (type == RELOCATION_64 || type == RELOCATION_GENERIC_64 || type == RELOCATION_LOW ||
            type == RELOCATION_HIGH) &&
           cubin_section_has_bytes(&table->target) &&
           range_fits(entry.r_offset, sizeof(uint64_t), table->target.sh_size);
}

static void review_relocation(struct variable_list *list, const struct cubin *cubin,
                              const struct relocations *table, Elf64_Rela entry)
{
    struct variable *named = variable_of(list, entry);

    if (named) {
        named->is_reached = true;
        named->is_movable &= is_understood(table, entry);
    }
    if (!(table->target.sh_flags & SHF_WRITE))
        return;
    vec_for_each (variable, &list->all) {
        if (!variable->is_movable)
            continue;
        Elf64_Sym symbol = cubin_symbol(cubin, variable->symbol);

        variable->is_movable = symbol.st_shndx != table->header.sh_info ||
                               entry.r_offset - symbol.st_value >= symbol.st_size;
    }
}

/* A variable needs no more alignment than its section has. */
static void lay_out(struct variable_list *list, const struct cubin *cubin)
{
    vec_for_each (variable, &list->all) {
        Elf64_Shdr section = cubin_section(cubin, cubin_symbol(cubin, variable->symbol).st_shndx);

        variable->is_movable &= section.sh_addralign <= MAX_ALIGNMENT;
        if (!variable->is_movable)
            continue;
        variable->offset = round_up(list->movable_bytes, max_u64(section.sh_addralign, 1));
        list->movable_bytes = variable->offset + variable->size;
    }
}

int variable_list_read(struct variable_list *list, struct bytes image, struct error *error)
{
    struct cubin cubin;
    int status = cubin_open(image.data, image.size, &cubin, error);

    *list = (struct variable_list){0};
    if (status)
        return status;
    for (uint32_t i = 0; i < cubin.symbol_count; i++) {
        Elf64_Sym symbol = cubin_symbol(&cubin, i);
        bool is_managed = symbol.st_other & SYMBOL_IS_MANAGED;

        if (!is_variable(&cubin, symbol))
            continue;
        struct variable variable = {.name =
                                        arena_strdup(&list->names, cubin_symbol_name(&cubin, i)),
                                    .size = symbol.st_size,
                                    .symbol = i,
                                    .is_managed = is_managed,
                                    .is_movable = is_managed};

        if (!variable.name || !vec_push(&list->all, variable))
            return error_no_memory(error);
    }
    for (uint32_t section = 0; list->all.count && section < cubin.section_count; section++) {
        struct relocations table = relocations_in(&cubin, section);

        for (size_t i = 0; i < table.count; i++)
            review_relocation(list, &cubin, &table, relocation_at(&cubin, &table, i));
    }
    lay_out(list, &cubin);
    return 0;
}

void variable_list_free(struct variable_list *list)
{
    vec_free(&list->all);
    arena_free(&list->names);
}

/* Without an addend in the table, it is what the place holds. */
static void relocate(uint8_t *place, Elf64_Rela entry, bool has_addend, uint64_t address)
{
    unsigned type = ELF64_R_TYPE(entry.r_info);
    bool is_half = type == RELOCATION_LOW || type == RELOCATION_HIGH;
    size_t size = is_half ? sizeof(uint32_t) : sizeof(uint64_t);
    uint64_t addend = entry.r_addend;

    place += sizeof(uint64_t) - size;
    if (!has_addend)
        memcpy(&addend, place, size);
    uint64_t value = (address + addend) >> (type == RELOCATION_HIGH ? 32 : 0);

    memcpy(place, &value, size);
}

static void apply_table(const struct variable_list *list, const struct cubin *cubin,
                        uint32_t section, uint8_t *image, uint64_t store)
{
    struct relocations table = relocations_in(cubin, section);
    size_t kept = 0;

    for (size_t i = 0; i < table.count; i++) {
        Elf64_Rela entry = relocation_at(cubin, &table, i);
        const struct variable *variable = variable_of(list, entry);

        if (variable && variable->is_movable)
            relocate(image + table.target.sh_offset + entry.r_offset, entry,
                     table.header.sh_type == SHT_RELA, store + variable->offset);
        else
            memcpy(image + table.header.sh_offset + kept++ * table.entry_bytes, &entry,
                   table.entry_bytes);
    }
    if (kept == table.count)
        return;
    table.header.sh_size = kept * table.entry_bytes;
    memcpy(image + cubin->header.e_shoff + section * sizeof table.header, &table.header,
           sizeof table.header);
}

void variable_list_move(const struct variable_list *list, struct bytes image, uint8_t *store)
{
    struct cubin cubin;

    if (cubin_open(image.data, image.size, &cubin, NULL))
        return;
    vec_for_each (variable, &list->all) {
        Elf64_Sym symbol = cubin_symbol(&cubin, variable->symbol);
        Elf64_Shdr section = cubin_section(&cubin, symbol.st_shndx);

        if (!variable->is_movable)
            continue;
        if (cubin_section_has_bytes(&section))
            memcpy(store + variable->offset, image.data + section.sh_offset + symbol.st_value,
                   variable->size);
        symbol.st_other &= ~SYMBOL_IS_MANAGED;
        memcpy(image.data + (cubin.symbols - cubin.data) + variable->symbol * sizeof symbol,
               &symbol, sizeof symbol);
    }
    for (uint32_t section = 0; section < cubin.section_count; section++)
        apply_table(list, &cubin, section, image.data, (uintptr_t)store);
}
