#include "splice/line_program.h"

enum { FIRST_VERSION = 2, LAST_VERSION = 4, ADDRESS_BYTES = 8 };

enum opcode {
    OPCODE_EXTENDED,
    OPCODE_COPY,
    OPCODE_ADVANCE_ADDRESS,
    OPCODE_ADVANCE_LINE,
    OPCODE_SET_FILE,
    OPCODE_ADVANCE_CONSTANT = 8,
    OPCODE_ADVANCE_FIXED,
};

enum extended_opcode { END_SEQUENCE = 1, SET_ADDRESS, INLINED_CALL = 0x90 };

/* Reading past the end gives zeroes, and sets failed. */
struct cursor {
    const uint8_t *data;
    size_t at, end;
    bool failed;
};

/* The next bytes, as a cursor of their own. */
static struct cursor take_part(struct cursor *cursor, uint64_t size)
{
    size_t start = cursor->at;

    cursor->failed |= size > cursor->end - start;
    cursor->at = cursor->failed ? cursor->end : start + size;
    return (struct cursor){cursor->data, start, cursor->at, cursor->failed};
}

static uint32_t take_fixed(struct cursor *cursor, size_t size)
{
    struct cursor part = take_part(cursor, size);
    uint32_t value = 0;

    if (!part.failed)
        memcpy(&value, part.data + part.at, size);
    return value;
}

/* LEB128. */
static uint64_t take_number(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = take_fixed(cursor, 1);

        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~UINT64_C(0x7f) << shift : value;
    }
    cursor->failed = true;
    return 0;
}

static const char *take_text(struct cursor *cursor)
{
    const char *text = (const char *)cursor->data + cursor->at;

    return take_part(cursor, strnlen(text, cursor->end - cursor->at) + 1).failed ? "" : text;
}

static int damaged(struct error *error)
{
    return error_set(error, EINVAL, "the line table is damaged");
}

/* False when memory runs out. */
static bool take_files(struct cursor *header, struct line_unit *unit)
{
    VEC(const char *) directories = {0};
    bool fits = vec_push(&directories, "");

    for (const char *name; fits && *(name = take_text(header));)
        fits = vec_push(&directories, name);
    for (const char *name; fits && *(name = take_text(header));) {
        uint64_t directory = take_number(header, false);

        take_number(header, false); /* its time */
        take_number(header, false); /* its size */
        header->failed |= directory >= directories.count;
        fits = header->failed ||
               vec_push(&unit->files, (struct line_file){directories.items[directory], name});
    }
    vec_free(&directories);
    return fits;
}

static int read_header(struct cursor *header, unsigned version, struct line_unit *unit,
                       struct error *error)
{
    unit->address_step = take_fixed(header, 1);
    /* Operations in an instruction, from version 4; and whether rows start as statements. */
    take_part(header, version < 4 ? 1 : 2);
    unit->line_base = (int8_t)take_fixed(header, 1);
    unit->line_range = take_fixed(header, 1);
    unit->opcode_base = take_fixed(header, 1);
    if (!unit->line_range || !unit->opcode_base)
        return damaged(error);
    unit->operand_counts = header->data + take_part(header, unit->opcode_base - 1).at;
    if (!take_files(header, unit))
        return error_no_memory(error);
    return header->failed ? damaged(error) : 0;
}

int line_unit_read(const uint8_t *section, size_t size, size_t at, struct line_unit *out,
                   struct error *error)
{
    struct cursor rest = {section, at, .end = size};
    struct cursor unit = take_part(&rest, take_fixed(&rest, 4));
    unsigned version = take_fixed(&unit, 2);

    *out = (struct line_unit){.section = section, .end = unit.end};
    if (unit.failed)
        return damaged(error);
    if (version < FIRST_VERSION || version > LAST_VERSION)
        return error_set(error, ENOTSUP, "the line table has DWARF version %u; %d to %d are known",
                         version, FIRST_VERSION, LAST_VERSION);
    struct cursor header = take_part(&unit, take_fixed(&unit, 4));
    int status = read_header(&header, version, out, error);

    out->program = unit.at;
    if (status)
        line_unit_free(out);
    return status;
}

void line_unit_free(struct line_unit *unit)
{
    vec_free(&unit->files);
}

/* Each of these returns whether the row is complete. */
static bool run_extended(struct cursor *program, struct line_row *row)
{
    struct cursor operands = take_part(program, take_number(program, false));
    unsigned opcode = take_fixed(&operands, 1);

    if (opcode == SET_ADDRESS) {
        row->anchor = take_part(&operands, ADDRESS_BYTES).at;
        row->address = 0;
    } else if (opcode == INLINED_CALL) {
        row->caller = take_number(&operands, false);
    }
    program->failed |= operands.failed;
    return row->ends_sequence = opcode == END_SEQUENCE;
}

static uint64_t special_advance(const struct line_unit *unit, unsigned opcode)
{
    return (uint64_t)(opcode - unit->opcode_base) / unit->line_range * unit->address_step;
}

static bool run_opcode(const struct line_unit *unit, struct cursor *program, struct line_row *row)
{
    unsigned opcode = take_fixed(program, 1);

    if (opcode >= unit->opcode_base) {
        row->address += special_advance(unit, opcode);
        row->line += unit->line_base + (opcode - unit->opcode_base) % unit->line_range;
        return true;
    }
    switch (opcode) {
    case OPCODE_EXTENDED:
        return run_extended(program, row);
    case OPCODE_COPY:
        return true;
    case OPCODE_ADVANCE_ADDRESS:
        row->address += take_number(program, false) * unit->address_step;
        break;
    case OPCODE_ADVANCE_LINE:
        row->line += take_number(program, true);
        break;
    case OPCODE_SET_FILE:
        row->file = take_number(program, false);
        break;
    case OPCODE_ADVANCE_CONSTANT:
        row->address += special_advance(unit, UINT8_MAX);
        break;
    case OPCODE_ADVANCE_FIXED:
        row->address += take_fixed(program, 2);
        break;
    default:
        for (unsigned i = 0; i < unit->operand_counts[opcode - 1]; i++)
            take_number(program, false);
    }
    return false;
}

int line_row_next(const struct line_unit *unit, size_t *at, struct line_row *row,
                  struct error *error)
{
    struct cursor program = {unit->section, *at, .end = unit->end};

    while (!run_opcode(unit, &program, row) && !program.failed)
        continue;
    *at = program.at;
    return program.failed ? damaged(error) : 0;
}
