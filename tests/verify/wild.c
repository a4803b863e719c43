/* r0 to r7 hold numbers, r8 a pointer and r9 a count of the backward jumps taken. */
#include "verify/wild.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "abi/helper.h"
#include "base/util.h"
#include "bpf/asm.h"
#include "random/generate.h"

enum { NUMBERS = 8, DATA_BYTES = 64, FUNCTIONS = 3, WILD_MAPS = 4, FROZEN = 3 };
enum { SLOT_POINTER = -72, SLOT_SINK = -80, SLOT_LATE = -88 };

struct writer {
    uint64_t state;
    FILE *text;
    unsigned function, statement, statement_count;
};

#define PICK(writer, ...)                                   \
    __extension__({                                         \
        static const char *const choices[] = {__VA_ARGS__}; \
        choices[below(writer, ARRAY_COUNT(choices))];       \
    })

static unsigned below(struct writer *writer, unsigned limit)
{
    return random_below(&writer->state, limit);
}

static bool one_in(struct writer *writer, unsigned count)
{
    return !below(writer, count);
}

uint64_t wild_number(uint64_t *state)
{
    static const unsigned powers[] = {3, 5, 7, 8, 15, 16, 31, 31, 32, 32, 63};
    uint64_t small = random_below(state, 9);

    switch (random_below(state, 8)) {
    case 0:
        return random_next(state);
    case 1:
        return -small;
    case 2:
    case 3:
        return (UINT64_C(1) << powers[random_below(state, ARRAY_COUNT(powers))]) + small / 3 - 1;
    case 4:
        return random_below(state, 70);
    default:
        return small;
    }
}

/* Writes lines. Each of these stands for a fresh random choice, made from left to right:
 * R a number's register, I an immediate, O either, W "32" or nothing, Z a size, D an offset into
 * the stack's data, P a small offset, and F a later statement's label. */
static void __attribute__((format(printf, 2, 3)))
emit(struct writer *writer, const char *format, ...)
{
    char line[256];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    for (const char *next = line; *next; next++) {
        int kind = *next == 'O' ? "RI"[below(writer, 2)] : *next;
        unsigned ahead = writer->statement_count - writer->statement;

        if (kind == 'R')
            fprintf(writer->text, "r%u", below(writer, NUMBERS));
        else if (kind == 'I')
            fprintf(writer->text, "%d", (int32_t)wild_number(&writer->state));
        else if (kind == 'W')
            fputs(PICK(writer, "", "32"), writer->text);
        else if (kind == 'Z')
            fputs(PICK(writer, "dw", "dw", "w", "w", "h", "b"), writer->text);
        else if (kind == 'D')
            fprintf(writer->text, "-%u", 8 + (below(writer, 32) & (one_in(writer, 6) ? ~0u : ~3u)));
        else if (kind == 'P')
            fprintf(writer->text, "+%u",
                    one_in(writer, 8) ? below(writer, 34) : 8 * below(writer, 2));
        else if (kind == 'F')
            fprintf(writer->text, "f%us%u", writer->function,
                    writer->statement + 1 +
                        below(writer, one_in(writer, 4) ? ahead : min_u64(ahead, 4)));
        else
            fputc(kind, writer->text);
    }
    fputc('\n', writer->text);
}

static const char *condition(struct writer *writer)
{
    return PICK(writer, "jeq", "jne", "jgt", "jge", "jlt", "jle", "jsgt", "jsge", "jslt", "jsle",
                "jset");
}

static void refill_arguments(struct writer *writer)
{
    for (unsigned reg = 1; reg <= 5; reg++)
        emit(writer,
             one_in(writer, 2)   ? "ldxZ r%u, [r10D]"
             : one_in(writer, 2) ? "movW r%u, r6"
                                 : "mov r%u, I",
             reg);
}

static void emit_arithmetic(struct writer *writer)
{
    if (one_in(writer, 8))
        emit(writer, "%s",
             PICK(writer, "negW R", "movsx864 R, R", "movsx3264 R, R", "movsx1632 R, R", "be16 R",
                  "bswap64 R", "le16 R", "le32 R", "lddw R, 0x100000000"));
    else
        emit(writer, "%sW R, O",
             PICK(writer, "mov", "mov", "mov", "add", "add", "sub", "mul", "div", "sdiv", "mod",
                  "smod", "and", "and", "or", "xor", "lsh", "rsh", "arsh"));
}

static void emit_branch(struct writer *writer)
{
    emit(writer, "%sW R, O, F", condition(writer));
    if (one_in(writer, 5))
        emit(writer, "ja F");
}

static void emit_jump_back(struct writer *writer)
{
    unsigned target = below(writer, writer->statement + 1);

    if (!one_in(writer, 20))
        emit(writer, "add r9, 1\njgt r9, %u, F", 1 + below(writer, 5));
    emit(writer, "%sW R, O, f%us%u", condition(writer), writer->function, target);
}

static void emit_stack_access(struct writer *writer)
{
    emit(writer, "%s",
         PICK(writer, "stxZ [r10D], R", "stxZ [r10D], R", "stZ [r10D], I", "ldxZ R, [r10D]",
              "ldxZ R, [r10D]", "ldxsb R, [r10D]", "ldxsw R, [r10D]", "lock fetch addW [r10-16], R",
              "lock cmpxchgW [r10-8], R", "lock xchgW [r10-24], R"));
}

static void emit_indexed_access(struct writer *writer)
{
    unsigned reg = below(writer, NUMBERS);

    emit(writer, "and r%u, %s\nadd r%u, r10", reg, PICK(writer, "8", "24", "12", "3"), reg);
    emit(writer, one_in(writer, 3) ? "ldxZ R, [r%u-32]" : "stxZ [r%u-32], R", reg);
    emit(writer, "ldxZ r%u, [r10D]\nlock add [r10%d], r%u", reg, SLOT_SINK, reg);
}

/* A copy whose distance from its original depends on the path. */
static void emit_linked_tests(struct writer *writer)
{
    unsigned copy = below(writer, NUMBERS), original = below(writer, NUMBERS);

    emit(writer, "movW r%u, r%u\njset R, 1, +1\naddW r%u, I", copy, original, copy);
    if (one_in(writer, 2))
        emit(writer, "lsh r%u, 32\n%s r%u, 32", copy, PICK(writer, "rsh", "arsh", "add"), copy);
    emit(writer, "%sW r%u, I, F", condition(writer), copy);
    emit(writer, "%sW r%u, I, F", condition(writer), original);
}

/* The same seed gives the same operations, each at a width of its own. */
static void emit_derivation(struct writer *writer, unsigned reg, uint64_t seed)
{
    struct writer chooser = {.state = seed};

    for (unsigned left = 1 + below(&chooser, 3); left; left--) {
        const char *op = PICK(&chooser, "add", "add", "sub", "and", "and", "or", "xor", "mul");
        unsigned count = one_in(&chooser, 2) ? 8u << below(&chooser, 3) : below(&chooser, 5);

        if (one_in(&chooser, 8))
            emit(writer, "%s r%u, r%u", PICK(&chooser, "movsx832", "movsx1664", "mov32", "addW"),
                 reg, reg);
        else if (one_in(&chooser, 6))
            emit(writer, "lshW r%u, %u\n%sW r%u, %u", reg, count, PICK(&chooser, "rsh", "arsh"),
                 reg, count);
        else if (one_in(&chooser, 5))
            emit(writer, "%sW r%u, %u", PICK(&chooser, "lsh", "rsh", "arsh"), reg, count);
        else
            emit(writer, "%sW r%u, %d", op, reg, (int32_t)wild_number(&chooser.state));
    }
}

static void emit_remainder(struct writer *writer)
{
    unsigned dividend = below(writer, NUMBERS), quotient = (dividend + 1) % NUMBERS;
    unsigned divisor = below(writer, 12);

    emit(writer, "movW r%u, r%u\ndivW r%u, %u", quotient, dividend, quotient, divisor);
    emit(writer, "mulW r%u, %u\nsubW r%u, r%u", quotient, divisor ^ one_in(writer, 8), dividend,
         quotient);
    emit(writer, "jgeW r%u, %u, F", dividend, divisor);
}

/* Two results of one number, maybe made on either of two paths. One is tested, and then the other
 * is tested, or used through a pointer that was formed before. */
static void emit_related_numbers(struct writer *writer)
{
    unsigned tested = below(writer, NUMBERS),
             used = (tested + 1 + below(writer, NUMBERS - 1)) % NUMBERS;
    unsigned function = writer->function, statement = writer->statement;
    uint64_t seed = random_next(&writer->state);
    bool points = one_in(writer, 2);

    emit(writer, "%s r%u, r%s\nmovW r%u, r%u", PICK(writer, "movW", "addW"), used,
         PICK(writer, "6", "7"), tested, used);
    if (one_in(writer, 2)) {
        emit(writer, "%sW R, O, f%ue%u", condition(writer), function, statement);
        emit_derivation(writer, tested, seed + one_in(writer, 3));
        emit(writer, "ja f%uj%u\nf%ue%u:", function, statement, function, statement);
    }
    emit_derivation(writer, tested, seed);
    emit(writer, "f%uj%u:", function, statement);
    emit_derivation(writer, used, seed + below(writer, 2));
    if (points)
        emit(writer, "andW r%u, 31\nadd r%u, r10", used, used);
    emit(writer, "%sW r%u, I, +%u", condition(writer), tested, 1 + points);
    if (points)
        emit(writer, "ldxb r%u, [r%u-64]\nstxb [r%u-32], r%u\nsub r%u, r10", tested, used, used,
             tested, used);
    else
        emit(writer, "%sW r%u, I, F", condition(writer), used);
}

/* One number is compared with one constant twice, and may be changed in between. */
static void emit_repeated_test(struct writer *writer)
{
    unsigned reg = below(writer, NUMBERS);
    int32_t constant = (int32_t)wild_number(&writer->state);

    emit(writer, "jneW r%u, %d, +1\naddW R, O", reg, constant);
    emit(writer, "jeqW r%u, %d, +1\nmovW R, O", reg, constant);
    emit(writer, "%sW r%u, %d, F", PICK(writer, "jeq", "jne"), reg, constant);
}

/* A slot that only some paths write. */
static void emit_late_slot(struct writer *writer)
{
    if (one_in(writer, 2))
        emit(writer, "%sW R, O, +1\nstxdw [r10%d], R", condition(writer), SLOT_LATE);
    if (one_in(writer, 10))
        emit(writer, "ldxZ R, [r10%d]", SLOT_LATE);
}

static void emit_lookup(struct writer *writer)
{
    if (one_in(writer, 2))
        emit(writer, "andW r6, %u", below(writer, 8));
    emit(writer, "stxw [r10-40], r6\nldmap r1, %u", below(writer, FROZEN));
    emit(writer, "mov r2, r10\nadd r2, -40\ncall 1");
    refill_arguments(writer);
    if (one_in(writer, 3))
        emit(writer, "mov r8, r0\nmov r0, 0\njeq r8, 0, F");
    else
        emit(writer, "mov r1, r0\njeq r0, 0, +1\nmov r8, r1\nmov r0, I\nmov r1, O");
}

static void emit_pointer(struct writer *writer)
{
    unsigned index = below(writer, NUMBERS);

    switch (below(writer, 8)) {
    case 0:
        emit(writer, "mov r8, r10\nadd r8, -%u", 32 + 8 * below(writer, 5));
        break;
    case 1:
        emit(writer, "ldmapval r8, %u, %u", one_in(writer, 8) ? FROZEN : 0, 8 * below(writer, 3));
        break;
    case 2:
        emit(writer, one_in(writer, 2) ? "stxdw [r10%d], r8" : "ldxdw r8, [r10%d]", SLOT_POINTER);
        break;
    case 3:
        emit(writer, "andW r%u, %u\nadd r8, r%u", index, 8 * below(writer, 3) + below(writer, 2),
             index);
        break;
    case 4:
        emit(writer, "%s r%u, %u, F\nadd r8, r%u",
             PICK(writer, "jgt", "jge", "jgt", "jsgt", "jgt32"), index, below(writer, 20), index);
        break;
    case 5:
        emit(writer, "ldxdw r%u, [r10%d]\n%s r8, r%u, F\nsub r%u, r8", index, SLOT_POINTER,
             condition(writer), index, index);
        break;
    default:
        emit_lookup(writer);
    }
}

static void emit_pointer_access(struct writer *writer)
{
    emit(writer, "%s",
         PICK(writer, "ldxZ R, [r8P]", "ldxZ R, [r8P]", "ldxZ R, [r8P]", "stxZ [r8P], R",
              "stxZ [r8P], R", "lock addW [r8+0], R", "lock fetch addW [r8+8], R",
              "lock fetch orW [r8+0], R"));
}

static void emit_helper(struct writer *writer)
{
    unsigned triple = HELPER_BLOCK_INDEX + below(writer, 3);

    switch (below(writer, 8)) {
    case 0:
        emit(writer, "mov r1, r10\nadd r1, D\nmov r2, %s\nmov r3, r10\nadd r3, D\ncall %u",
             PICK(writer, "r8", "r1"), triple);
        break;
    case 1:
        emit(writer, "ldmap r1, 1\nmov r2, r10\nadd r2, D\nmov r3, r8\nmov r4, 0\ncall 2");
        break;
    case 2:
        emit(writer, "andW r1, 1\ncall 601");
        break;
    default:
        emit(writer, "call %s", PICK(writer, "511", "511", "502", "502", "509", "510", "600"));
    }
    refill_arguments(writer);
}

static void emit_call(struct writer *writer)
{
    if (writer->function + 1 == FUNCTIONS)
        return;
    emit(writer, "mov r5, r8\ncall local f%u", writer->function + 1);
    refill_arguments(writer);
}

/* The verifier says of an atomic's operand whether it is uniform, so this exposes any register. */
static void emit_exposure(struct writer *writer)
{
    emit(writer, "lock add [r10%d], R\nlock add [r10%d], R", SLOT_SINK, SLOT_SINK);
}

static void emit_function(struct writer *writer)
{
    static void (*const statements[])(struct writer *) = {
        emit_arithmetic,      emit_arithmetic,   emit_arithmetic,   emit_arithmetic,
        emit_branch,          emit_branch,       emit_branch,       emit_jump_back,
        emit_stack_access,    emit_stack_access, emit_pointer,      emit_pointer_access,
        emit_helper,          emit_exposure,     emit_exposure,     emit_call,
        emit_indexed_access,  emit_linked_tests, emit_late_slot,    emit_related_numbers,
        emit_related_numbers, emit_remainder,    emit_repeated_test};

    writer->statement_count = 2 + below(writer, writer->function ? 10 : 40);
    emit(writer, "f%u:", writer->function);
    if (writer->function)
        emit(writer, "mov r8, r5\nmov r6, r1\nmov r7, r2\nmov r0, r3");
    else
        emit(writer, "ldmapval r8, 0, 0\ncall %s\nmov r6, r0\ncall 502\nmov r7, r0",
             PICK(writer, "511", "511", "510"));
    emit(writer, "mov r9, 0\nstxdw [r10%d], r8\nstdw [r10%d], 0", SLOT_POINTER, SLOT_SINK);
    for (int offset = -8; offset >= -DATA_BYTES; offset -= 8)
        if (!one_in(writer, 100))
            emit(writer, "%s [r10%d], %s", "stxdw", offset, PICK(writer, "r6", "r7", "r7", "r9"));
    refill_arguments(writer);
    for (writer->statement = 0; writer->statement < writer->statement_count; writer->statement++) {
        emit(writer, "f%us%u:", writer->function, writer->statement);
        statements[below(writer, ARRAY_COUNT(statements))](writer);
    }
    emit(writer, "f%us%u:", writer->function, writer->statement);
    for (unsigned reg = 0; reg < NUMBERS; reg++)
        if (one_in(writer, 2))
            emit(writer, "lock add [r10%d], r%u", SLOT_SINK, reg);
    emit(writer, "exit");
}

static const uint8_t *wild_bytes(struct arena *arena, uint64_t *state, size_t size)
{
    uint64_t *words = arena_alloc(arena, size / 8 + 1, sizeof *words);

    for (size_t i = 0; words && i <= size / 8; i++)
        words[i] = wild_number(state);
    return (const uint8_t *)words;
}

static int write_trial(struct arena *arena, uint64_t state, struct trial *out, struct error *error)
{
    static const struct kernel_arg args[] = {{0, 8}, {8, 12}};
    struct map maps[WILD_MAPS] = {
        {"globals", MAP_ARRAY, 4, 48, 1, .frozen = false},
        {"longs", MAP_ARRAY, 4, 24, 4, .frozen = false},
        {"packed", MAP_GPU_ARRAY, 4, 28, 6, .frozen = false},
        [FROZEN] = {"constants", MAP_ARRAY, 4, 48, 1, .read_only = true, .frozen = true}};
    struct writer writer = {random_next(&state), NULL, 0, 0, 0};
    char *text = NULL;
    size_t size;

    for (unsigned i = 0; i < WILD_MAPS; i++)
        maps[i].initial = wild_bytes(arena, &state, map_bytes(&maps[i]));
    *out = (struct trial){arena, .probe = {.name = "wild"},
                          .maps = {arena_copy(arena, maps, sizeof maps), .count = WILD_MAPS},
                          .launch = {{3, 2, 2},
                                     {1 + below(&writer, 64), 4, 2},
                                     1 + below(&writer, 9),
                                     wild_bytes(arena, &state, 24),
                                     args,
                                     .arg_count = ARRAY_COUNT(args)}};
    writer.text = open_memstream(&text, &size);
    if (!writer.text)
        return error_no_memory(error);
    for (; writer.function < FUNCTIONS; writer.function++)
        emit_function(&writer);
    const char *kept = fclose(writer.text) ? NULL : arena_strdup(arena, text);

    free(text);
    if (!kept || !out->maps.maps || !out->launch.parameters)
        return error_no_memory(error);
    return ebpf_assemble(arena, "wild", kept, &out->probe.program, error);
}

static void mutate(struct ebpf_slot *slot, uint64_t *state)
{
    uint64_t number = wild_number(state);

    switch (random_below(state, 5)) {
    case 0:
        slot->dst = number % EBPF_REGISTERS;
        break;
    case 1:
        slot->src = slot->src ? number % EBPF_REGISTERS : 0;
        break;
    case 2:
        slot->offset += slot->offset ? (int)(number % 17) - 8 : 0;
        break;
    case 3:
        slot->opcode ^= 0x10 << number % 4;
        break;
    default:
        slot->imm = slot->imm ? (int32_t)(slot->imm + number) : 0;
    }
}

int wild_trial(struct arena *arena, uint64_t seed, struct trial *out, struct error *error)
{
    struct ebpf_program *program = &out->probe.program;
    const char *text;

    if (seed % 5 == 3)
        return wild_events_trial(arena, seed, true, out, error);
    if (seed % 10)
        return write_trial(arena, seed, out, error);
    int status = random_trial(arena, seed, out, &text, error);

    if (status)
        return status;
    struct ebpf_slot *slots =
        arena_copy(arena, program->slots, program->slot_count * sizeof *slots);

    if (!slots)
        return error_no_memory(error);
    for (uint64_t count = random_below(&seed, 5); count; count--)
        mutate(&slots[random_below(&seed, program->slot_count)], &seed);
    program->slots = slots;
    return 0;
}
