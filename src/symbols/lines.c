#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/arena.h"
#include "symbols/ranges.h"

enum { MAX_NESTING = 256 };

struct unit {
    Dwarf_Die lines, entries; /* they differ with -gsplit-dwarf */
    bool is_indexed;
    VEC(Dwarf_Die) functions;
    struct code_ranges function_ranges;
};

struct debug_lines {
    Dwarf *dwarf;
    VEC(struct unit) units;
    struct code_ranges unit_ranges; /* clang leaves .debug_aranges out */
    struct arena arena;
};

static void add_ranges(struct code_ranges *ranges, Dwarf_Die *entry, uint64_t item)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        code_ranges_add(ranges, (struct code_range){start, end, item});
}

struct debug_lines *debug_lines_open(Elf *elf)
{
    struct debug_lines *lines = calloc(1, sizeof *lines);
    struct unit unit = {0};
    uint8_t type;

    if (!lines)
        return NULL;
    lines->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    for (Dwarf_CU *at = NULL; lines->dwarf && !dwarf_get_units(lines->dwarf, at, &at, NULL, &type,
                                                               &unit.lines, &unit.entries);) {
        if (type != DW_UT_skeleton || !unit.entries.addr)
            unit.entries = unit.lines;
        if ((type == DW_UT_compile || type == DW_UT_skeleton) && vec_push(&lines->units, unit))
            add_ranges(&lines->unit_ranges, &unit.lines, lines->units.count - 1);
    }
    if (lines->units.count)
        return lines;
    debug_lines_close(lines);
    return NULL;
}

void debug_lines_close(struct debug_lines *lines)
{
    if (!lines)
        return;
    vec_for_each (unit, &lines->units) {
        vec_free(&unit->functions);
        vec_free(&unit->function_ranges.list);
    }
    vec_free(&lines->units);
    vec_free(&lines->unit_ranges.list);
    arena_free(&lines->arena);
    dwarf_end(lines->dwarf);
    free(lines);
}

/* A lambda's code is described inside the function around it, but lies elsewhere. */
static void index_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die entry;

    if (depth == MAX_NESTING || dwarf_child(parent, &entry))
        return;
    do {
        if (dwarf_tag(&entry) == DW_TAG_subprogram &&
            (dwarf_hasattr(&entry, DW_AT_low_pc) || dwarf_hasattr(&entry, DW_AT_ranges)) &&
            vec_push(&unit->functions, entry))
            add_ranges(&unit->function_ranges, &entry, unit->functions.count - 1);
        index_functions(unit, &entry, depth + 1);
    } while (!dwarf_siblingof(&entry, &entry));
}

/* Replaces the scope with the block or inlined call in it that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die entry;

    if (dwarf_child(scope, &entry))
        return false;
    do {
        if (dwarf_tag(&entry) != DW_TAG_subprogram && dwarf_haspc(&entry, address) > 0) {
            *scope = entry;
            return true;
        }
    } while (!dwarf_siblingof(&entry, &entry));
    return false;
}

/* The function, then each call that was inlined into the one before. */
static size_t find_calls(struct unit *unit, uint64_t address, Dwarf_Die calls[SYMBOLS_MAX_FRAMES])
{
    size_t count = 0;

    if (!unit->is_indexed)
        index_functions(unit, &unit->entries, 0);
    unit->is_indexed = true;
    const struct code_range *range = code_ranges_find(&unit->function_ranges, address);

    if (!range)
        return 0;
    Dwarf_Die scope = calls[count++] = unit->functions.items[range->item];

    while (count < SYMBOLS_MAX_FRAMES && enter_scope(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            calls[count++] = scope;
    return count;
}

static const char *read_text(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static const char *name_function(Dwarf_Die *entry)
{
    const char *name = read_text(entry, DW_AT_linkage_name);

    if (!name)
        name = read_text(entry, DW_AT_MIPS_linkage_name);
    return name ? name : read_text(entry, DW_AT_name);
}

static void set_line(struct debug_lines *lines, struct unit *unit, struct symbol_frame *frame,
                     const char *file, uint64_t line)
{
    const char *folder = read_text(&unit->lines, DW_AT_comp_dir);

    if (!file || !line)
        return;
    while (!strncmp(file, "./", 2))
        file += 2;
    bool is_relative = *file != '/' && folder && *folder == '/';

    frame->file = is_relative ? arena_printf(&lines->arena, "%s/%s", folder, file) : file;
    frame->line = frame->file ? line : 0;
}

static void set_call_line(struct debug_lines *lines, struct unit *unit, struct symbol_frame *caller,
                          Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;

    if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) &&
        !dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) &&
        !dwarf_getsrcfiles(&unit->lines, &files, NULL))
        set_line(lines, unit, caller, dwarf_filesrc(files, file, NULL, NULL), line);
}

size_t debug_lines_describe(struct debug_lines *lines, uint64_t address,
                            struct symbol_frame frames[SYMBOLS_MAX_FRAMES])
{
    const struct code_range *range = code_ranges_find(&lines->unit_ranges, address);
    Dwarf_Die calls[SYMBOLS_MAX_FRAMES];
    int number;

    if (!range)
        return 0;
    struct unit *unit = &lines->units.items[range->item];
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    size_t count = find_calls(unit, address, calls);

    frames[0] = (struct symbol_frame){0};
    for (size_t i = 0; i < count; i++) {
        frames[i] = (struct symbol_frame){.function = name_function(&calls[count - 1 - i])};
        if (i)
            set_call_line(lines, unit, &frames[i], &calls[count - i]);
    }
    if (line && !dwarf_lineno(line, &number) && number > 0)
        set_line(lines, unit, frames, dwarf_linesrc(line, NULL, NULL), number);
    return count ? count : 1;
}
