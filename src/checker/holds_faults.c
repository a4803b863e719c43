#include "checker/holds_faults.h"

#include <link.h>
#include <string.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/crashes.h"
#include "checker/host_log.h"
#include "checker/libc_next.h"
#include "checker/places.h"
#include "hostwatch/signals.h"
#include "hostwatch/system.h"

enum { SLOTS = 1024, WAKE_EVERY = 128, POLLS_COUNTED_AS_ONE = 64, DOUBT_SHIFT = 60 };

/* Addresses with their doubts, or 0. */
static _Atomic uint64_t slots[SLOTS];
static _Atomic uint64_t noted, overwritten;
static _Atomic bool has_news;

static struct {
    uint64_t start, size;
} libc_code;

static void note(uint64_t address, enum doubt doubt)
{
    uint64_t number = noted++, entry = address | (uint64_t)doubt << DOUBT_SHIFT;
    _Atomic uint64_t *slot = &slots[number % SLOTS];
    uint64_t old = *slot;

    /* A doubt is never overwritten by none. */
    if (old)
        overwritten++;
    if (doubt || !(old >> DOUBT_SHIFT))
        *slot = entry;
    has_news = true;
    if (number % WAKE_EVERY == WAKE_EVERY - 1)
        checker_wake();
}

void faults_take(void (*count)(uint64_t address, uint64_t accesses, enum doubt doubt))
{
    if (!has_news || !atomic_exchange(&has_news, false))
        return;
    uint64_t weight = 1 + atomic_exchange(&overwritten, 0) / SLOTS;

    for (unsigned i = 0; i < SLOTS; i++) {
        uint64_t entry = slots[i] ? atomic_exchange(&slots[i], 0) : 0;

        if (entry)
            count(entry % (UINT64_C(1) << DOUBT_SHIFT), weight, entry >> DOUBT_SHIFT);
    }
}

static bool is_programs_access(void)
{
    if (thread_depth_inside || !checker_is_running())
        return false;
    struct host_thread *thread = thread_self();

    return !thread || thread->in_function || (thread->is_applications && !agent_is_inside());
}

/* Waiting for room in the log must not be where the thread is cancelled. */
static void begin_logging(struct checker_visit *visit)
{
    visit->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    thread_depth_inside++;
}

void faults_log_call(uint64_t start, uint64_t size, bool writes, bool is_atomic)
{
    uint64_t first = hostwatch_first_seen(start, size, writes);
    struct checker_visit visit;

    if (!first || !is_programs_access())
        return;
    /* A handler may jump out of the call, or touch watched memory itself. */
    uint64_t signals = system_mask_signals(SIG_BLOCK, signals_asynchronous());

    begin_logging(&visit);
    if (hostwatch_has_admitted(start, size))
        host_log_add((struct host_access){start, size, place_of_call(), writes, is_atomic});
    note(first, DOUBT_NONE);
    checker_leave(&visit);
    system_mask_signals(SIG_SETMASK, signals);
}

/* A thread that polls a flag is waiting anyway, so its faults cost the program little. */
static bool is_another_poll(const struct hostwatch_fault *fault)
{
    static __thread struct {
        uint64_t instruction, address, repeats;
    } last __attribute__((tls_model("initial-exec")));

    if (last.instruction == fault->instruction && last.address == fault->address)
        return ++last.repeats % POLLS_COUNTED_AS_ONE;
    last.instruction = fault->instruction;
    last.address = fault->address;
    return false;
}

/* A neighbour may be the allocator's or the unwinder's own data, so it gets no call stack. */
static void log_accesses(const struct hostwatch_fault *fault)
{
    for (unsigned i = 0; i < fault->accesses.count; i++) {
        struct x86_access access = fault->accesses.list[i];

        if (hostwatch_has_admitted(access.address, access.size))
            host_log_add(
                (struct host_access){access.address, access.size,
                                     place_of_fault(fault->instruction, fault->stack_pointer),
                                     access.writes, access.is_atomic});
    }
}

static void observe(const struct hostwatch_fault *fault)
{
    const struct x86_accesses *accesses = &fault->accesses;
    bool is_in_libc = fault->instruction - libc_code.start < libc_code.size;
    enum doubt doubt = !fault->is_decoded    ? DOUBT_UNDECODED
                       : fault->is_contended ? DOUBT_CONTENDED
                                             : DOUBT_NONE;
    struct checker_visit visit;

    /* A lock that no hook has seen. The C library aborts if waiting for it fails with EFAULT. */
    if (is_in_libc && fault->is_locked)
        hostwatch_spare(fault->address, 1, HOSTWATCH_UNSAFE);
    if (!is_programs_access())
        return;
    begin_logging(&visit);
    /* Its string functions load whole vectors around the bytes that they were asked to read. */
    if (is_in_libc && fault->is_vector && accesses->count && !accesses->list[0].writes)
        doubt = DOUBT_INEXACT;
    else
        log_accesses(fault);
    if (doubt || !is_another_poll(fault))
        note(fault->address, doubt);
    checker_leave(&visit);
}

static int find_libc(struct dl_phdr_info *library, size_t size, void *unused)
{
    const char *name = strrchr(library->dlpi_name, '/');

    (void)size, (void)unused;
    for (unsigned i = 0; name && !strcmp(name, "/libc.so.6") && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_LOAD && library->dlpi_phdr[i].p_flags & PF_X) {
            libc_code.start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            libc_code.size = library->dlpi_phdr[i].p_memsz;
        }
    return libc_code.size != 0;
}

enum hostwatch_method faults_start(void)
{
    static struct libc_function real_sigaction = {.name = "sigaction"};
    const char *keys = secure_getenv("WARPBEE_PROTECTION_KEYS");

    dl_iterate_phdr(find_libc, NULL);
    return hostwatch_start((struct hostwatch_setup){observe, libc_find(&real_sigaction),
                                                    .may_use_keys = !keys || strcmp(keys, "0") != 0,
                                                    .before_death = crashes_settle});
}
