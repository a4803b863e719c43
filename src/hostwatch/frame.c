#include "hostwatch/frame.h"

#include <signal.h>

#include "hostwatch/system.h"

#if defined(__x86_64__)

enum { TRAP_FLAG = 0x100, DIRECTION_FLAG = 0x400, RED_ZONE = 128 };

struct x86_registers frame_registers(const ucontext_t *context)
{
    static const uint8_t slots[X86_REGISTERS] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const greg_t *saved = context->uc_mcontext.gregs;
    struct x86_registers registers = {.instruction = saved[REG_RIP],
                                      .counts_down = saved[REG_EFL] & DIRECTION_FLAG,
                                      .saved_state = frame_saved_state(context)};

    for (unsigned i = 0; i < X86_REGISTERS; i++)
        registers.general[i] = saved[slots[i]];
    __asm__("mov %%fs:0, %0" : "=r"(registers.thread_block));
    return registers;
}

void *frame_saved_state(const ucontext_t *context)
{
    return context->uc_mcontext.fpregs;
}

bool frame_is_stepping(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_EFL] & TRAP_FLAG;
}

void frame_set_stepping(ucontext_t *context, bool stepping)
{
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];

    *flags = (*flags & ~TRAP_FLAG) | (stepping ? TRAP_FLAG : 0);
}

#define REPEAT(instruction)                                  \
    __asm__ volatile("rep " instruction                      \
                     : "+D"(to), "+S"(from), "+c"(remaining) \
                     : "a"(saved[REG_RAX])                   \
                     : "memory")
#define REPEAT_FOR(bytes, suffix)              \
    if (instruction->size == (bytes) && moves) \
        REPEAT("movs" suffix);                 \
    else if (instruction->size == (bytes))     \
    REPEAT("stos" suffix)

void frame_repeat_string(ucontext_t *context, const struct x86_instruction *instruction,
                         uint64_t rounds)
{
    greg_t *saved = context->uc_mcontext.gregs;
    greg_t to = saved[REG_RDI], from = saved[REG_RSI], remaining = (greg_t)rounds;
    bool moves = instruction->shape == X86_MOVE_STRING;

    REPEAT_FOR(1, "b");
    REPEAT_FOR(2, "w");
    REPEAT_FOR(4, "l");
    REPEAT_FOR(8, "q");
    saved[REG_RDI] = to;
    saved[REG_RSI] = from;
    saved[REG_RCX] -= (greg_t)rounds;
}

/* The frame pointer leads an unwinder back to the first stack. */
void frame_switch_stack(void *argument, void (*function)(void *), uint64_t top);
__asm__(".pushsection .text\n"
        ".type frame_switch_stack, @function\n"
        "frame_switch_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_rel_offset %rbp, 0\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size frame_switch_stack, . - frame_switch_stack\n"
        ".popsection\n");

struct excursion {
    void (*function)(void *);
    void *argument;
};

/* A further fault would start at the top of the signal stack, over the frames that are there. */
static void run_without_signal_stack(void *argument)
{
    const struct excursion *excursion = argument;
    stack_t none = {.ss_flags = SS_DISABLE}, before = none;

    system_call(SYS_sigaltstack, (uintptr_t)&none, (uintptr_t)&before, 0, 0);
    excursion->function(excursion->argument);
    system_call(SYS_sigaltstack, (uintptr_t)&before, 0, 0, 0);
}

static bool lies_on(const stack_t *stack, uint64_t address)
{
    return address - (uintptr_t)stack->ss_sp < stack->ss_size;
}

void frame_call_on_own_stack(ucontext_t *context, void (*function)(void *), void *argument)
{
    uint64_t interrupted = context->uc_mcontext.gregs[REG_RSP];

    if (lies_on(&context->uc_stack, (uintptr_t)context) &&
        !lies_on(&context->uc_stack, interrupted))
        frame_switch_stack(&(struct excursion){function, argument}, run_without_signal_stack,
                           (interrupted - RED_ZONE) & ~UINT64_C(15));
    else
        function(argument);
}

#endif
