#include "hostwatch/peek.h"

#include "hostwatch/pages.h"

bool hostwatch_peek_is_safe(void)
{
    return pages.method != HOSTWATCH_OFF;
}

#if defined(__x86_64__)

__attribute__((visibility("hidden"))) extern const char peek_load[], peek_return[];

__asm__(".pushsection .text\n"
        ".globl hostwatch_peek\n"
        ".hidden hostwatch_peek\n"
        ".type hostwatch_peek, @function\n"
        "hostwatch_peek:\n"
        ".cfi_startproc\n"
        "    xorl %eax, %eax\n"
        "peek_load:\n"
        "    movq (%rdi), %rax\n"
        "peek_return:\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size hostwatch_peek, . - hostwatch_peek\n"
        ".popsection");

bool peek_recover(const siginfo_t *info, ucontext_t *context)
{
    greg_t *instruction = &context->uc_mcontext.gregs[REG_RIP];

    if (info->si_signo != SIGSEGV || info->si_code <= 0 || *instruction != (greg_t)peek_load)
        return false;
    *instruction = (greg_t)peek_return;
    return true;
}

#else

__attribute__((no_sanitize("address", "alignment"))) uint64_t hostwatch_peek(uint64_t address)
{
    return *(const volatile uint64_t *)address;
}

#endif
