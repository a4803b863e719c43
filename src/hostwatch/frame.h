/* The thread that a signal interrupted, and the other things that only x86-64 has. */
#pragma once

#include <ucontext.h>

#include "hostwatch/x86.h"

enum { X86_RSP = 4 };

struct x86_registers frame_registers(const ucontext_t *context);
void *frame_saved_state(const ucontext_t *context);

/* Whether it traps after each instruction. */
bool frame_is_stepping(const ucontext_t *context);
void frame_set_stepping(ucontext_t *context, bool stepping);

/* Does rounds of the forward `rep movs` or `rep stos` at which it stands. */
void frame_repeat_string(ucontext_t *context, const struct x86_instruction *instruction,
                         uint64_t rounds);

/* Calls a function on the interrupted stack, if the handler is on another: the program chose the
 * size of that for its own handler. */
void frame_call_on_own_stack(ucontext_t *context, void (*function)(void *), void *argument);
