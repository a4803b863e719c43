/* Checks what the verifier said of a print against what a thread passes to it. */
#include <string.h>

#include "abi/helper.h"
#include "verify/audit.h"

/* -1 if the thread may not read it. */
static int byte_at(struct thread *thread, uint64_t address)
{
    uint8_t *byte;

    return thread_memory(thread, address, 1, EBPF_READ, &byte, NULL) ? -1 : *byte;
}

static bool is_text(struct thread *thread, uint64_t address, const char *text)
{
    for (size_t i = 0; i <= strlen(text); i++)
        if (byte_at(thread, address + i) != (uint8_t)text[i])
            return false;
    return true;
}

/* 1 if the marks agree, 0 if not, and -1 if testing them reads what it may not. */
static int test_marks(struct thread *thread, const struct verified_format *format)
{
    for (uint32_t i = 0; i < format->mark_count; i++) {
        int byte = byte_at(thread, thread->state->registers[1] + format->marks[i]);

        if (byte != (uint8_t)format->text[format->marks[i]])
            return byte < 0 ? -1 : 0;
    }
    return 1;
}

static bool string_is_as_said(struct thread *thread, const struct verified_string *string,
                              uint64_t address)
{
    const struct pointer_facts *facts = &string->pointer;
    uint32_t offset = (uint32_t)address;
    bool ended = false;

    if (address >> 32 == SPACE_STACK &&
        !(facts->stack && facts->stack_min <= offset && offset <= facts->stack_max))
        return false;
    for (uint32_t i = 0; i < string->size && (i < string->sure_size || !ended); i++) {
        int byte = byte_at(thread, address + i);

        if (byte < 0)
            return false;
        ended |= !byte;
    }
    return string->size && (!string->constant || is_text(thread, address, string->constant));
}

static uint64_t value_of(struct thread *thread, uint32_t helper, uint32_t index)
{
    const uint64_t *registers = thread->state->registers;
    uint64_t value = 0;

    if (helper != HELPER_TRACE_VPRINTK)
        return registers[helper == HELPER_PUTS ? 1 : 3 + index];
    for (unsigned i = 0; i < 8; i++)
        value |= (uint64_t)(uint8_t)byte_at(thread, registers[3] + 8 * index + i) << 8 * i;
    return value;
}

bool audit_print(struct thread *thread, const struct verified_step *step)
{
    const struct verified_format *chosen = NULL;
    struct format_facts facts;

    for (uint32_t i = 0; i < step->format_count; i++) {
        int agrees = test_marks(thread, &step->formats[i]);

        if (agrees < 0 || (agrees && chosen))
            return false;
        chosen = agrees ? &step->formats[i] : chosen;
    }
    if (!chosen || format_check(chosen->text, FORMAT_MAX_BYTES, &facts, NULL) ||
        facts.argument_count != chosen->argument_count ||
        (step->helper != HELPER_PUTS &&
         !is_text(thread, thread->state->registers[1], chosen->text)))
        return false;
    for (uint32_t i = 0; i < facts.argument_count; i++)
        if ((facts.strings >> i & 1) &&
            !string_is_as_said(thread, &chosen->strings[i], value_of(thread, step->helper, i)))
            return false;
    return true;
}
