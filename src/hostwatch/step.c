#include "hostwatch/step.h"

#include <errno.h>

#include "hostwatch/frame.h"
#include "hostwatch/keys.h"
#include "hostwatch/pages.h"
#include "hostwatch/peek.h"
#include "hostwatch/signals.h"
#include "hostwatch/system.h"

void (*step_observer)(const struct hostwatch_fault *fault);

#if defined(__x86_64__)

/* Each element of a gather can lie across two pages. */
enum { MAX_OPEN_PAGES = 34 };

/* No other signal comes during a step, so a thread has one at most. */
static HOSTWATCH_LOCAL struct step {
    bool is_pending, was_stepping, is_bulk;
    uint64_t instruction, signals;
    uint64_t count_after; /* rcx after the rounds of a string that were observed */
    uint64_t first_page;
    unsigned open_count;
    uint64_t open_pages[MAX_OPEN_PAGES];
} step;

struct visit {
    int number;
    const siginfo_t *info;
    ucontext_t *context;
    bool is_ours;
};

bool step_is_pending(void)
{
    return step.is_pending;
}

static void close_pages(const struct step *ended)
{
    guard_take();
    pages_find(ended->first_page)->visitors--;
    for (unsigned i = 0; pages.method == HOSTWATCH_MPROTECT && i < ended->open_count; i++)
        pages_remove_pass((struct page_span){ended->open_pages[i], ended->open_pages[i] + 1});
    guard_give();
}

/* The first round has shown that the pages are there, so the others cannot fault for good. */
static void finish_string(const struct step *ended, ucontext_t *context)
{
    struct x86_registers registers = frame_registers(context);
    struct x86_instruction instruction;

    if (registers.instruction != ended->instruction ||
        registers.general[X86_RCX] <= ended->count_after ||
        !x86_decode((const uint8_t *)ended->instruction, &instruction))
        return;
    struct hostwatch_pass pass = hostwatch_pass_anywhere();

    frame_repeat_string(context, &instruction, registers.general[X86_RCX] - ended->count_after);
    hostwatch_pass_end(&pass);
}

static void finish(ucontext_t *context, bool has_run)
{
    struct step ended = step;

    step.is_pending = false;
    if (has_run && ended.is_bulk)
        finish_string(&ended, context);
    close_pages(&ended);
    frame_set_stepping(context, ended.was_stepping);
    signals_into_set(&context->uc_sigmask, ended.signals);
    if (pages.method == HOSTWATCH_KEYS)
        keys_set_saved(frame_saved_state(context), false);
}

static bool has_opened(uint64_t number)
{
    for (unsigned i = 0; i < step.open_count; i++)
        if (step.open_pages[i] == number)
            return true;
    return false;
}

/* Where a step cannot be made, the page is given up, and the instruction runs all the same. */
static void open_page(ucontext_t *context, uint64_t number)
{
    bool has_keys = pages.method == HOSTWATCH_KEYS;

    if (step.open_count == (has_keys ? 1 : MAX_OPEN_PAGES) ||
        (has_keys && !keys_set_saved(frame_saved_state(context), true))) {
        hostwatch_spare(number * X86_PAGE, 1, HOSTWATCH_UNSAFE);
        return;
    }
    step.open_pages[step.open_count++] = number;
    if (!has_keys) {
        guard_take();
        pages_add_pass((struct page_span){number, number + 1});
        guard_give();
    }
}

/* A fault at bytes that the decoder did not name shows that it has missed something. */
static bool explains(const struct x86_accesses *accesses, uint64_t address)
{
    for (unsigned i = 0; i < accesses->count; i++) {
        struct page_span span = pages_of(accesses->list[i].address, accesses->list[i].size);

        if (address / X86_PAGE >= span.first && address / X86_PAGE < span.end)
            return true;
    }
    return !accesses->count;
}

static void begin(ucontext_t *context, uint64_t address, bool is_contended)
{
    struct x86_registers registers = frame_registers(context);
    struct x86_instruction instruction;
    struct hostwatch_fault fault = {registers.instruction, registers.general[X86_RSP], address,
                                    .is_contended = is_contended};

    fault.is_decoded = x86_decode((const uint8_t *)registers.instruction, &instruction) &&
                       x86_find_accesses(&instruction, &registers, &fault.accesses) &&
                       explains(&fault.accesses, address);
    uint64_t rounds = fault.is_decoded ? x86_bulk_rounds(&instruction, &registers) : 1;

    if (!fault.is_decoded)
        fault.accesses.count = 0;
    fault.is_vector = instruction.is_vector;
    fault.is_locked = instruction.is_locked;
    step_observer(&fault); /* it may make steps of its own */
    step = (struct step){.is_pending = true,
                         .was_stepping = frame_is_stepping(context),
                         .is_bulk = rounds > 1,
                         .instruction = registers.instruction,
                         .signals = signals_of_set(&context->uc_sigmask),
                         .count_after = registers.general[X86_RCX] - rounds,
                         .first_page = address / X86_PAGE};
    frame_set_stepping(context, true);
    signals_into_set(&context->uc_sigmask, step.signals | signals_asynchronous());
    open_page(context, step.first_page);
}

/* gVisor may call a protected page unmapped. */
bool step_can_come_from_watch(const siginfo_t *info)
{
    if (keys_for(HOSTWATCH_ACCESSES))
        return info->si_code == SEGV_PKUERR;
    return info->si_code == SEGV_ACCERR || info->si_code == SEGV_MAPERR;
}

enum cause { CAUSE_PROGRAM, CAUSE_WATCH, CAUSE_ENDED_WATCH };

/* Needs the guard. A watch may have ended since the fault. If the instruction faults again with no
 * protection changed in between, the fault is the program's own. */
static enum cause find_cause(const siginfo_t *info, const struct page *page)
{
    static HOSTWATCH_LOCAL uint64_t changes_seen;
    bool has_keys = keys_for(HOSTWATCH_ACCESSES);

    if (!page || !page->was_protected || !step_can_come_from_watch(info))
        return CAUSE_PROGRAM;
    if (page->wanted &&
        (has_keys || !step.is_pending || !has_opened((uintptr_t)info->si_addr / X86_PAGE)))
        return CAUSE_WATCH;
    if (page->wanted || changes_seen == pages.changes)
        return CAUSE_PROGRAM;
    changes_seen = pages.changes;
    return CAUSE_ENDED_WATCH;
}

static bool take_fault(const siginfo_t *info, ucontext_t *context)
{
    uint64_t address = (uintptr_t)info->si_addr;
    struct page *page = pages_find(address / X86_PAGE);
    bool is_contended = false;

    /* The program's handler for another signal of that instruction has jumped out of the step. */
    if (step.is_pending && !frame_is_stepping(context)) {
        step.is_pending = false;
        close_pages(&step);
    }
    guard_take();
    enum cause cause = find_cause(info, page);

    if (cause == CAUSE_WATCH && !step.is_pending)
        is_contended = page->visitors++ && pages.method == HOSTWATCH_MPROTECT;
    guard_give();
    if (cause == CAUSE_WATCH && step.is_pending)
        open_page(context, address / X86_PAGE);
    else if (cause == CAUSE_WATCH)
        begin(context, address, is_contended);
    else if (cause == CAUSE_PROGRAM && step.is_pending && info->si_code > 0)
        finish(context, false);
    return cause != CAUSE_PROGRAM;
}

static void take_signal(void *argument)
{
    struct visit *visit = argument;
    int saved_errno = errno;

    if (visit->number == SIGSEGV) {
        visit->is_ours = take_fault(visit->info, visit->context);
    } else {
        visit->is_ours = !step.was_stepping;
        finish(visit->context, true);
    }
    errno = saved_errno;
}

/* The interrupted stack may have overflowed, so only a signal that can be ours goes there. */
static bool can_be_ours(int number, const siginfo_t *info, const ucontext_t *context)
{
    const struct page *page = pages_find((uintptr_t)info->si_addr / X86_PAGE);

    if (info->si_code <= 0)
        return false;
    return (step.is_pending && frame_is_stepping(context)) ||
           (number == SIGSEGV && page && page->was_protected);
}

void step_handle(int number, siginfo_t *info, void *context)
{
    struct visit visit = {number, info, context, false};

    if (can_be_ours(number, info, context))
        frame_call_on_own_stack(context, take_signal, &visit);
    if (!visit.is_ours && !peek_recover(info, context))
        signals_forward(number, info, context);
}

#endif
