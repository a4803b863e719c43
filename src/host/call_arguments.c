/* Arguments: a kernel's, and those that a uprobe finds in its registers. */
#include <string.h>

#include "abi/helper.h"
#include "base/util.h"
#include "host/call.h"

enum { EXTRA_END, EXTRA_BUFFER, EXTRA_BUFFER_BYTES, MAX_EXTRAS = 8 };

/* Words of struct pt_regs. */
enum { R9 = 8, R8, RAX, RCX, RDX, RSI, RDI, RSP = 19, REGISTER_ARGS = 6 };

static const uint8_t *find_in_buffer(void *const *extra, size_t offset, size_t size)
{
    const uint8_t *buffer = NULL;
    const size_t *bytes = NULL;

    for (size_t i = 0; i < MAX_EXTRAS && (uintptr_t)extra[i] != EXTRA_END; i += 2) {
        if ((uintptr_t)extra[i] == EXTRA_BUFFER)
            buffer = extra[i + 1];
        else if ((uintptr_t)extra[i] == EXTRA_BUFFER_BYTES)
            bytes = extra[i + 1];
    }
    return buffer && bytes && range_fits(offset, size, *bytes) ? buffer + offset : NULL;
}

const uint8_t *call_kernel_argument(const struct driver *driver, const struct host_event *event,
                                    uint32_t index, size_t *size)
{
    const uint8_t *bytes = NULL;
    size_t offset;

    if (event->kernel && index < MAX_KERNEL_ARGS && (event->parameters || event->extra) &&
        driver_find_parameter(driver, event->kernel, index, &offset, size))
        bytes = event->parameters ? event->parameters[index]
                                  : find_in_buffer(event->extra, offset, *size);
    if (!bytes)
        *size = 0;
    return bytes;
}

/* A dim3 by value takes two registers. */
static void put_launch(const struct host_event *event, uint64_t *words)
{
    const struct host_context *context = &event->context;
    const uint64_t launch[] = {
        (uintptr_t)event->kernel, context->grid[0] | (uint64_t)context->grid[1] << 32,
        context->grid[2],         context->block[0] | (uint64_t)context->block[1] << 32,
        context->block[2],        (uintptr_t)event->parameters,
        context->bytes,           context->stream};

    memcpy(words, launch, sizeof launch);
}

static void put_copy(const struct host_context *context, uint64_t *words)
{
    const uint64_t copy[] = {context->address, context->source, context->bytes, context->kind,
                             context->stream};

    memcpy(words, copy, sizeof copy);
}

void call_make_frame(const struct cuda_call *call, const struct host_event *event,
                     enum host_signature signature, struct uprobe_frame *out)
{
    static const uint8_t places[REGISTER_ARGS] = {RDI, RSI, RDX, RCX, R8, R9};

    *out = (struct uprobe_frame){0};
    if (signature == SIGNATURE_LAUNCH)
        put_launch(event, out->words);
    else if (signature == SIGNATURE_COPY)
        put_copy(&event->context, out->words);
    else
        memcpy(out->words, call->args, sizeof out->words);
    for (unsigned i = 0; i < REGISTER_ARGS; i++)
        out->registers[places[i]] = out->words[i];
    /* The stack holds a return address, which is unknown, and then the seventh argument. */
    out->words[REGISTER_ARGS - 1] = 0;
    out->registers[RSP] = (uintptr_t)&out->words[REGISTER_ARGS - 1];
    out->registers[RAX] = call->result;
}
