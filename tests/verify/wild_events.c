/* Programs that use records, prints and a hash map soundly, until some of their lines are dropped,
 * repeated or swapped. r6 and r7 hold a record or NULL, r8 random bits and r9 a string. */
#include <stdarg.h>
#include <string.h>

#include "base/util.h"
#include "bpf/asm.h"
#include "verify/wild.h"

enum { GLOBALS, TEXTS, SMALL_RING, LARGE_RING, TABLE, EVENT_MAPS };
enum { MAX_LINES = 1024, LINE_BYTES = 40, TEXT_STEP = 8 };

/* Formats at multiples of TEXT_STEP, and then a string that ends with its map. */
static const char texts[43] = "a %s\0\0\0\0a %d\0\0\0\0a %s.\0\0\0b\0\0\0\0\0\0\0a\0longer\0z";

struct writer {
    uint64_t state;
    char lines[MAX_LINES][LINE_BYTES];
    unsigned count, labels;
    /* Strings near the end of the globals have no NUL, and cut others that go to the same call. */
    unsigned string_starts;
};

static unsigned below(struct writer *writer, unsigned limit)
{
    return random_below(&writer->state, limit);
}

static void __attribute__((format(printf, 2, 3)))
emit(struct writer *writer, const char *format, ...)
{
    char text[256], *rest = text;
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *line; writer->count < MAX_LINES && (line = strsep(&rest, "\n"));)
        snprintf(writer->lines[writer->count++], LINE_BYTES, "%s", line);
}

/* Some lanes skip to the label. */
static unsigned emit_maybe(struct writer *writer)
{
    emit(writer, "jset r8, %u, l%u", 1u << below(writer, 12), writer->labels);
    return writer->labels++;
}

static unsigned emit_if_held(struct writer *writer, unsigned reg)
{
    emit(writer, "jeq r%u, 0, l%u", reg, writer->labels);
    return writer->labels++;
}

static void emit_release(struct writer *writer, unsigned reg)
{
    unsigned end = emit_if_held(writer, reg);

    emit(writer, "mov r1, r%u\ncall %u\nmov r%u, 0\nl%u:", reg, 132 + below(writer, 2), reg, end);
}

static void emit_reserve(struct writer *writer, unsigned reg)
{
    emit_release(writer, reg);
    emit(writer, "ldmap r1, %u\nmov r2, 16", SMALL_RING + below(writer, 2));
    unsigned end = emit_maybe(writer);

    emit(writer, "ldmap r1, %u\nmov r2, %u\nl%u:", LARGE_RING, 13 + below(writer, 20), end);
    emit(writer, "call 131\nmov r%u, r0", reg);
}

static void emit_fill(struct writer *writer, unsigned reg)
{
    unsigned end = emit_if_held(writer, reg);

    emit(writer, "mov r1, r8\nand r1, %u\nadd r1, r%u", below(writer, 8), reg);
    emit(writer, "stxdw [r10-8], r1\nldxdw r2, [r10-8]\nstxw [r2+%u], r8\nl%u:", below(writer, 3),
         end);
}

static void emit_swap(struct writer *writer, unsigned reg)
{
    emit(writer, "mov r1, r%u\nmov r%u, r%u\nmov r%u, r1", reg, reg, reg ^ 1, reg ^ 1);
}

static void emit_output(struct writer *writer, unsigned reg)
{
    emit(writer, "ldmap r1, %u\nmov r2, r10\nadd r2, -%u\nmov r3, r8\nand r3, %u\ncall 130",
         SMALL_RING + reg % 2, 16 + 8 * below(writer, 4), below(writer, 17));
}

static void emit_string(struct writer *writer, unsigned reg)
{
    if (reg % 2)
        emit(writer, "ldmapval r9, %u, %u", TEXTS, below(writer, sizeof texts));
    else if (below(writer, 2))
        emit(writer, "ldmapval r9, %u, %u", GLOBALS, below(writer, writer->string_starts));
    else
        emit(writer, "stxdw [r10-32], r8\nstb [r10-%u], 0\nmov r9, r10\nadd r9, -%u",
             20 + below(writer, 8), 32 - below(writer, 4));
}

static void emit_format(struct writer *writer, bool on_stack)
{
    unsigned offset = TEXT_STEP * below(writer, 5);

    emit(writer, "ldmapval r1, %u, %u", TEXTS, offset);
    if (on_stack)
        emit(writer, "ldxdw r1, [r1]\nstxdw [r10-48], r1\nmov r1, r10\nadd r1, -48");
}

static void emit_print(struct writer *writer, unsigned reg)
{
    emit_format(writer, reg % 2);
    for (unsigned more = below(writer, 3); more; more--) {
        unsigned end = emit_maybe(writer);

        emit_format(writer, reg % 2);
        emit(writer, "l%u:", end);
    }
    if (below(writer, 2))
        emit(writer, "mov r2, 8\nmov r3, r9\ncall 6");
    else
        emit(writer,
             "mov r2, 8\nstxdw [r10-56], r9\nmov r3, r10\nadd r3, -56\nmov r4, 8\ncall 177");
}

static void emit_count(struct writer *writer, unsigned reg)
{
    emit(writer,
         "mov r1, r8\nand r1, 3\nstxdw [r10-16], r1\nldmap r1, %u\nmov r2, r10\nadd r2, -16",
         TABLE);
    if (reg % 2) {
        emit(writer, "mov r3, r2\nmov r4, 1\ncall %u", below(writer, 4) ? 2 : 3);
        return;
    }
    emit(writer, "call 1");
    unsigned end = emit_if_held(writer, 0);

    emit(writer, "%s\nl%u:", below(writer, 4) ? "lock add [r0], r8" : "ldxdw r0, [r0]", end);
}

static void emit_program(struct writer *writer)
{
    static void (*const statements[])(struct writer *, unsigned) = {
        emit_reserve, emit_reserve, emit_fill,   emit_fill,  emit_release,
        emit_swap,    emit_output,  emit_string, emit_print, emit_count};

    emit(writer, "call 511\nmov r8, r0\nmul r8, %u\nadd r8, %u", 1 + below(writer, 1 << 24),
         below(writer, 1 << 24));
    emit(writer, "mov r6, 0\nmov r7, 0\nldmapval r9, %u, 0", TEXTS);
    for (unsigned left = 2 + below(writer, 9); left; left--) {
        bool is_optional = !below(writer, 3);
        unsigned end = is_optional ? emit_maybe(writer) : 0;

        statements[below(writer, ARRAY_COUNT(statements))](writer, 6 + below(writer, 2));
        if (is_optional)
            emit(writer, "l%u:", end);
    }
    emit_release(writer, 6);
    emit_release(writer, 7);
}

/* Labels stay, so that the result assembles. */
static void damage(struct writer *writer)
{
    char *line = writer->lines[below(writer, writer->count)], other[LINE_BYTES];
    char *source = writer->lines[below(writer, writer->count)];

    if (strchr(line, ':') || strchr(source, ':'))
        return;
    memcpy(other, line, LINE_BYTES);
    memmove(line, source, LINE_BYTES);
    if (below(writer, 2))
        *line = '\0';
    else if (below(writer, 2))
        memcpy(source, other, LINE_BYTES);
}

int wild_events_trial(struct arena *arena, uint64_t seed, bool damaged, struct trial *out,
                      struct error *error)
{
    static const uint8_t globals[16] = "unended\1\2\0\3\4\5\6\7\7";
    const struct map maps[MAX_MAPS] = {
        [GLOBALS] = {"globals", MAP_ARRAY, 4, sizeof globals, 1, .initial = globals},
        [TEXTS] = {"texts", MAP_ARRAY, 4, sizeof texts, 1, .read_only = true, .frozen = true,
                   .initial = (const uint8_t *)texts},
        [SMALL_RING] = {"small", MAP_GPU_RING, 4, 16, 16, .thread_count = 64},
        [LARGE_RING] = {"large", MAP_RINGBUF, .max_entries = 1 << 15},
        [TABLE] = {"table", MAP_GPU_HASH, 8, 8, .max_entries = 3}};
    struct writer *writer = arena_alloc(arena, 1, sizeof *writer);
    char *text = arena_alloc(arena, MAX_LINES + 1, LINE_BYTES), *end = text;

    *out = (struct trial){arena, .probe = {.name = "wild"},
                          .maps = {arena_copy(arena, maps, sizeof maps), .count = EVENT_MAPS},
                          .launch = {{2, 1, 1}, {32, 1, 1}, .kernel_id = 1}};
    if (!writer || !text || !out->maps.maps)
        return error_no_memory(error);
    writer->state = seed;
    writer->string_starts = damaged ? sizeof globals : 3;
    emit_program(writer);
    for (unsigned left = damaged ? below(writer, 4) : 0; left; left--)
        damage(writer);
    for (unsigned i = 0; i < writer->count; i++)
        end = stpcpy(stpcpy(end, writer->lines[i]), "\n");
    stpcpy(end, "exit\n");
    return ebpf_assemble(arena, "wild", text, &out->probe.program, error);
}
