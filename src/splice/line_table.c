#include "splice/line_table.h"

#include "base/util.h"

/* A relocation: the address that the table states at a position is a place in a section. */
struct anchor {
    uint64_t position, address;
    uint32_t section;
};

struct sequence {
    uint32_t section, unit;
    size_t start;
};

struct line_table {
    struct bytes bytes;
    VEC(struct anchor) anchors; /* by position */
    /* The index, which the first search makes. */
    bool is_indexed;
    VEC(struct line_unit) units;
    VEC(struct sequence) sequences;
    int status;
    struct error problem;
};

static int compare_anchors(const void *a, const void *b)
{
    uint64_t left = ((const struct anchor *)a)->position;
    uint64_t right = ((const struct anchor *)b)->position;

    return (left > right) - (left < right);
}

/* False when memory runs out. A relocation that makes no sense leaves its sequence unused. */
static bool add_anchors(struct line_table *table, const struct cubin *cubin,
                        const Elf64_Shdr *section)
{
    size_t step = section->sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);

    for (uint64_t at = 0; range_fits(at, step, section->sh_size); at += step) {
        Elf64_Rela relocation;

        memcpy(&relocation, cubin->data + section->sh_offset + at, step);
        if (ELF64_R_SYM(relocation.r_info) >= cubin->symbol_count ||
            !range_fits(relocation.r_offset, sizeof relocation.r_addend, table->bytes.size))
            continue;
        if (section->sh_type == SHT_REL)
            memcpy(&relocation.r_addend, table->bytes.data + relocation.r_offset,
                   sizeof relocation.r_addend);
        Elf64_Sym symbol = cubin_symbol(cubin, ELF64_R_SYM(relocation.r_info));
        struct anchor anchor = {relocation.r_offset, symbol.st_value + relocation.r_addend,
                                symbol.st_shndx};

        if (!vec_push(&table->anchors, anchor))
            return false;
    }
    return true;
}

static bool fill_table(struct line_table *table, const struct cubin *cubin, uint32_t index)
{
    Elf64_Shdr lines = cubin_section(cubin, index);
    uint32_t seen_types = 0;

    table->bytes = (struct bytes){malloc(lines.sh_size), lines.sh_size};
    if (!table->bytes.data)
        return false;
    memcpy(table->bytes.data, cubin->data + lines.sh_offset, lines.sh_size);
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        Elf64_Shdr section = cubin_section(cubin, i);

        if ((section.sh_type != SHT_REL && section.sh_type != SHT_RELA) ||
            section.sh_info != index || seen_types >> section.sh_type & 1)
            continue;
        seen_types |= 1u << section.sh_type;
        if (!add_anchors(table, cubin, &section))
            return false;
    }
    return true;
}

int line_table_copy(const struct cubin *cubin, const char *name, struct line_table **out,
                    struct error *error)
{
    uint32_t index = cubin_find_section(cubin, name);
    Elf64_Shdr section = cubin_section(cubin, index);

    *out = NULL;
    if (!cubin_section_has_bytes(&section) || !section.sh_size)
        return 0;
    struct line_table *table = calloc(1, sizeof *table);

    if (!table || !fill_table(table, cubin, index)) {
        line_table_free(table);
        return error_no_memory(error);
    }
    *out = table;
    return 0;
}

void line_table_free(struct line_table *table)
{
    if (!table)
        return;
    vec_for_each (unit, &table->units)
        line_unit_free(unit);
    vec_free(&table->units);
    vec_free(&table->sequences);
    vec_free(&table->anchors);
    free(table->bytes.data);
    free(table);
}

/* NULL for the code of a function that the linker dropped. */
static const struct anchor *find_anchor(const struct line_table *table, const struct line_row *row)
{
    if (!table->anchors.count || !row->anchor)
        return NULL;
    return bsearch(&(struct anchor){.position = row->anchor}, table->anchors.items,
                   table->anchors.count, sizeof(struct anchor), compare_anchors);
}

static int index_sequences(struct line_table *table, const struct line_unit *unit)
{
    for (size_t at = unit->program; at < unit->end;) {
        struct sequence sequence = {.unit = unit - table->units.items, .start = at};
        struct line_row row = LINE_SEQUENCE_START;

        while (!row.ends_sequence)
            if (line_row_next(unit, &at, &row, &table->problem))
                return -EINVAL;
        const struct anchor *anchor = find_anchor(table, &row);

        sequence.section = anchor ? anchor->section : 0;
        if (sequence.section && !vec_push(&table->sequences, sequence))
            return error_no_memory(&table->problem);
    }
    return 0;
}

static int make_index(struct line_table *table)
{
    int status = 0;

    if (table->anchors.count)
        qsort(table->anchors.items, table->anchors.count, sizeof(struct anchor), compare_anchors);
    for (size_t at = 0; !status && at < table->bytes.size;) {
        struct line_unit *unit = vec_extend(&table->units, 1);

        if (!unit)
            return error_no_memory(&table->problem);
        status = line_unit_read(table->bytes.data, table->bytes.size, at, unit, &table->problem);
        if (!status)
            status = index_sequences(table, unit);
        at = unit->end;
    }
    return status;
}

static struct line_place place_of(const struct line_unit *unit, const struct line_row *row)
{
    bool has_file = row->file && row->file <= unit->files.count;

    return (struct line_place){has_file ? &unit->files.items[row->file - 1] : NULL, row->line};
}

/* False when memory runs out. */
static bool add_spans(const struct line_table *table, const struct sequence *sequence,
                      line_spans *spans)
{
    const struct line_unit *unit = &table->units.items[sequence->unit];
    struct line_row row = LINE_SEQUENCE_START;
    size_t first = spans->count, at = sequence->start;

    while (!row.ends_sequence && !line_row_next(unit, &at, &row, NULL)) {
        const struct anchor *anchor = find_anchor(table, &row);
        bool is_ours = anchor && anchor->section == sequence->section;
        size_t earlier = spans->count - first;
        struct line_span span = {.section = sequence->section,
                                 .start = is_ours ? anchor->address + row.address : UINT64_MAX,
                                 .innermost = place_of(unit, &row)};

        if (earlier && is_ours)
            spans->items[spans->count - 1].end = span.start;
        if (row.caller && row.caller <= earlier) {
            const struct line_span *call = &spans->items[first + row.caller - 1];

            span.outermost = call->outermost.line ? call->outermost : call->innermost;
        }
        if (!vec_push(spans, span))
            return false;
    }
    return true;
}

/* The rows of the calls that lead to an instruction share its address, and hold for nothing. */
static void drop_empty_spans(line_spans *spans)
{
    size_t kept = 0;

    vec_for_each (span, spans)
        if (span->start < span->end)
            spans->items[kept++] = *span;
    spans->count = kept;
}

int line_table_read(struct line_table *table, uint32_t section, line_spans *spans,
                    struct error *error)
{
    spans->count = 0;
    if (!table->is_indexed)
        table->status = make_index(table);
    table->is_indexed = true;
    if (table->status)
        return error_set(error, -table->status, "%s", table->problem.text);
    vec_for_each (sequence, &table->sequences)
        if ((!section || sequence->section == section) && !add_spans(table, sequence, spans))
            return error_no_memory(error);
    drop_empty_spans(spans);
    return 0;
}
