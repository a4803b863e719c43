#include "sass/stub.h"

#include <string.h>

#include "base/util.h"
#include "sass/drain.h"
#include "sass/encode.h"
#include "sass/timing.h"

#define EXIT_MODIFIERS_LOW SASS_FIELD(16, 64)
#define EXIT_MODIFIERS_MIDDLE SASS_FIELD(80, 7)
#define EXIT_MODIFIERS_HIGH SASS_FIELD(91, 14)
#define CONTROL SASS_FIELD(105, 17)

enum { WORDS_IN_A_LINE = 8 };

struct sass_word sass_control_word(enum sass_op op, int64_t distance, uint8_t wait_mask)
{
    struct sass_insn insn = {op, .offset = (int32_t)distance};

    insn.control =
        (struct sass_control){sass_ops[op].stall, SASS_NO_BARRIER, SASS_NO_BARRIER, wait_mask};
    return sass_encode(&insn);
}

static void apply_patch(struct sass_word *word, const struct sass_patch *patch,
                        const struct sass_site *site)
{
    struct kernel_arg arg = {0};

    if (patch->arg_index < site->arg_count)
        arg = site->args[patch->arg_index];
    if (patch->kind == PATCH_MAPS_SLOT)
        sass_set(word, SASS_CONSTANT_OFFSET, site->maps_slot);
    else if (patch->kind == PATCH_KERNEL_ID_SLOT)
        sass_set(word, SASS_CONSTANT_OFFSET, site->kernel_id_slot);
    else
        sass_set(word, SASS_IMMEDIATE, patch->kind == PATCH_ARG_SIZE ? arg.size : arg.offset);
}

struct sass_word *sass_append_probe(sass_text *text, const struct sass_probe *probe,
                                    const struct sass_site *site)
{
    struct sass_word *copy = vec_extend(text, probe->text.count);

    if (!copy)
        return NULL;
    memcpy(copy, probe->text.items, probe->text.count * sizeof *copy);
    vec_for_each (patch, &probe->patches)
        apply_patch(&copy[patch->at], patch, site);
    return copy;
}

/* A probe without effects compiles to nothing, and then the site can stay as it is. */
static bool has_code(const struct sass_site *site)
{
    for (size_t i = 0; i < site->probe_count; i++)
        if (site->probes[i]->text.count)
            return true;
    return false;
}

/* Each probe starts by waiting for whatever came before it, unless that is just the load of a
 * stack pointer which it does not use. */
static bool append_probes(sass_text *text, const struct sass_site *site, bool only_stack_pending)
{
    for (size_t i = 0; i < site->probe_count; i++) {
        const struct sass_probe *probe = site->probes[i];

        if (!probe->text.count)
            continue;
        struct sass_word *copy = sass_append_probe(text, probe, site);
        if (!copy)
            return false;
        if (!only_stack_pending || probe->local_bytes)
            sass_set(copy, SASS_WAIT_MASK, SASS_ALL_BARRIERS);
        only_stack_pending = false;
    }
    return true;
}

/* The branch keeps the EXIT's conditions and timing: the lanes that stay may count on its stall
 * and waits to cover an earlier instruction. */
static void redirect_exit(sass_text *text, size_t at, size_t stub)
{
    struct sass_word exit = text->items[at],
                     branch = sass_control_word(SASS_BRA, (int64_t)(stub - at), 0);

    sass_set(&branch, SASS_GUARD, sass_get(exit, SASS_GUARD));
    sass_set(&branch, SASS_PREDICATE_IN, sass_get(exit, SASS_PREDICATE_IN));
    sass_set(&branch, CONTROL, sass_get(exit, CONTROL));
    if (sass_get(exit, SASS_STALL) < sass_ops[SASS_BRA].stall)
        sass_set_stall(&branch, sass_ops[SASS_BRA].stall);
    text->items[at] = branch;
    /* An operand kept for reuse must not reach the stub in place of its own. */
    if (at)
        sass_set(&text->items[at - 1], SASS_REUSE, 0);
}

static bool is_exit(struct sass_word word)
{
    return sass_get(word, SASS_OPCODE) == SASS_OPCODE_EXIT;
}

int sass_attach_exit(sass_text *text, const struct sass_site *site, struct error *error)
{
    size_t stub = text->count, exits = 0;

    if (!has_code(site))
        return 0;
    for (size_t at = 0; at < stub; at++) {
        struct sass_word word = text->items[at];

        if (!is_exit(word))
            continue;
        exits++;
        if (sass_get(word, EXIT_MODIFIERS_LOW) || sass_get(word, EXIT_MODIFIERS_MIDDLE) ||
            sass_get(word, EXIT_MODIFIERS_HIGH))
            return error_set(error, ENOTSUP, "the EXIT at offset 0x%zx has unknown modifiers",
                             at * sizeof word);
    }
    if (!exits)
        return 0;
    if (!sass_append_drain(text, sass_find_stragglers(text, stub)) ||
        !append_probes(text, site, false) || !vec_push(text, sass_control_word(SASS_EXIT, 0, 0)))
        return error_no_memory(error);
    for (size_t at = 0; at < stub; at++)
        if (is_exit(text->items[at]))
            redirect_exit(text, at, stub);
    return 0;
}

bool sass_loads_stack_pointer(struct sass_word word)
{
    struct sass_insn insn = sass_load_stack_pointer();
    struct sass_word load = sass_encode(&insn);

    sass_set(&word, CONTROL, sass_get(load, CONTROL));
    return word.low == load.low && word.high == load.high;
}

int sass_attach_entry(sass_text *text, const struct sass_site *site, struct error *error)
{
    struct sass_insn load = sass_load_stack_pointer();
    size_t stub = text->count;

    if (!has_code(site) && !site->settles_stack_pointer)
        return 0;
    /* The original often has no barrier. With one, it can overlap the first probe. */
    load.control =
        (struct sass_control){CYCLES_TO_SET_BARRIER, SASS_BARRIERS - 1, SASS_NO_BARRIER, 0};
    if (!stub || !sass_loads_stack_pointer(text->items[0]))
        return error_set(error, ENOTSUP,
                         "it does not begin by loading the stack pointer, as compiled kernels do");
    if (!vec_push(text, sass_encode(&load)) || !append_probes(text, site, true) ||
        !vec_push(text, sass_control_word(SASS_BRA, 1 - (int64_t)text->count, SASS_ALL_BARRIERS)))
        return error_no_memory(error);
    text->items[0] = sass_control_word(SASS_BRA, (int64_t)stub, 0);
    return 0;
}

int sass_finish(sass_text *text, struct error *error)
{
    size_t padding = round_up(text->count + 1, WORDS_IN_A_LINE) + WORDS_IN_A_LINE - text->count;
    struct sass_word *tail = vec_extend(text, padding);

    if (!tail)
        return error_no_memory(error);
    for (size_t i = 0; i < padding; i++) {
        tail[i] = sass_control_word(i ? SASS_NOP : SASS_BRA, 0, 0);
        sass_set_stall(&tail[i], 0);
    }
    return 0;
}
