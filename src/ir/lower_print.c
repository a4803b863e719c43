/* bpf_printk and bpf_puts: records as in abi/format.h, sent to the ring for text. */
#include <string.h>

#include "abi/format.h"
#include "abi/helper.h"
#include "ir/lower_ring_batch.h"

enum { WORD_BYTES = 8, FORMAT_ARGUMENT = 0, VALUES_ARGUMENT = 2 };

static struct ir_wide value_of(const struct call *call, unsigned index)
{
    struct place array = call_pointee(call, VALUES_ARGUMENT);

    if (call->step->helper == HELPER_PUTS)
        return call_argument(call, 0);
    if (call->step->helper == HELPER_TRACE_PRINTK)
        return call_argument(call, VALUES_ARGUMENT + index);
    array.skip = index * WORD_BYTES;
    return lower_load(call->lowering, array, WORD_BYTES);
}

static uint32_t room_for(const struct verified_string *string)
{
    return string->constant ? strnlen(string->constant, FORMAT_STRING_BYTES) : string->size;
}

static uint32_t record_bytes(const struct verified_format *format)
{
    uint32_t bytes = round_up(strlen(format->text) + 1, WORD_BYTES);

    for (uint32_t i = 0; i < format->argument_count; i++)
        bytes += WORD_BYTES + round_up(room_for(&format->strings[i]), WORD_BYTES);
    return bytes;
}

static void write_constant(struct lowering *lowering, struct place to, const char *text,
                           uint32_t size)
{
    for (uint32_t done = 0; done < size; done += WORD_BYTES, to.skip += WORD_BYTES) {
        uint64_t word = 0;

        memcpy(&word, text + done, min_u64(WORD_BYTES, size - done));
        lower_store(lowering, to, WORD_BYTES, ir_wide_constant(word));
    }
}

static void copy_up_to_nul(struct lowering *lowering, struct place to, struct place from,
                           const struct verified_string *string)
{
    for (; from.skip < string->size; from.skip++, to.skip++) {
        from.unless = from.skip < string->sure_size ? ir_constant(0) : to.unless;
        struct ir_wide byte = lower_load(lowering, from, 1);

        lower_store(lowering, to, 1, byte);
        to.unless =
            ir_or_where(&lowering->builder, to.unless, ir_test(byte.low, IR_EQ, ir_constant(0)));
    }
}

static void write_string(struct lowering *lowering, struct place to, struct ir_wide pointer,
                         const struct verified_string *string)
{
    struct place from = {&string->pointer, .address = pointer};

    if (string->constant)
        write_constant(lowering, to, string->constant, room_for(string));
    else if (string->sure_size == string->size)
        lower_copy(lowering, to, from, string->size);
    else
        copy_up_to_nul(lowering, to, from, string);
}

static struct ir_wide print(const struct call *call, const struct verified_format *format)
{
    struct lowering *lowering = call->lowering;
    uint32_t format_bytes = strlen(format->text) + 1;
    struct batch batch;

    batch_begin(&batch, lowering, map_set_find_own(lowering->maps, ROLE_PRINTS),
                ir_constant(record_bytes(format)));
    struct place to = batch.record;

    write_constant(lowering, to, format->text, format_bytes);
    to.skip = round_up(format_bytes, WORD_BYTES);
    for (uint32_t i = 0; i < format->argument_count; i++) {
        const struct verified_string *string = &format->strings[i];
        struct ir_wide value = value_of(call, i);

        lower_store(lowering, to, WORD_BYTES,
                    string->size ? ir_wide_constant(room_for(string)) : value);
        to.skip += WORD_BYTES;
        if (string->size)
            write_string(lowering, to, value, string);
        to.skip += round_up(room_for(string), WORD_BYTES);
    }
    return batch_end(&batch);
}

/* Not 0 in the lanes that have another format. */
static struct ir_operand differs(const struct call *call, const struct verified_format *format)
{
    struct place text = call_pointee(call, FORMAT_ARGUMENT);

    for (uint32_t i = 0; i < format->mark_count; i++) {
        text.skip = format->marks[i];
        struct ir_operand byte = lower_load(call->lowering, text, 1).low;

        text.unless =
            ir_or_where(call->builder, text.unless,
                        ir_test(byte, IR_NE, ir_constant((uint8_t)format->text[text.skip])));
    }
    return text.unless;
}

struct ir_wide lower_print(const struct call *call)
{
    struct ir_builder *builder = call->builder;
    const struct verified_step *step = call->step;

    if (step->format_count == 1)
        return print(call, step->formats);

    struct ir_variable status = ir_variable(builder, ir_constant(0));
    for (uint32_t i = 0; i < step->format_count; i++) {
        struct ir_branch branch =
            ir_if(builder, ir_test(differs(call, &step->formats[i]), IR_EQ, ir_constant(0)));

        ir_assign(builder, status, print(call, &step->formats[i]).low);
        ir_end_if(builder, &branch);
    }
    return ir_sign_extend(builder, ir_widen(ir_read(builder, status)), 4);
}
