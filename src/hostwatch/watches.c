/* Admissions, watches and passes, as counts on pages. */
#include "base/util.h"
#include "hostwatch/keys.h"
#include "hostwatch/page_bytes.h"
#include "hostwatch/system.h"

struct hostwatch_bounds hostwatch_admitted, hostwatch_watched;
static uint64_t watch_count;

static void widen(struct hostwatch_bounds *bounds, struct page_span span)
{
    uint64_t start = span.first * X86_PAGE;

    bounds->start = bounds->end ? min_u64(bounds->start, start) : start;
    bounds->end = max_u64(bounds->end, span.end * X86_PAGE);
}

static struct page_span pages_within(const struct hostwatch_bounds *bounds, uint64_t start,
                                     uint64_t size)
{
    struct page_span span = pages_of(start, size);

    return (struct page_span){max_u64(span.first, bounds->start / X86_PAGE),
                              min_u64(span.end, bounds->end / X86_PAGE)};
}

bool hostwatch_admit(uint64_t start, uint64_t size, bool read_only)
{
    struct page_span span = pages_of(start, size);
    uint64_t signals = guard_enter();
    bool is_admitted = pages.method && pages_make(span);

    if (is_admitted) {
        widen(&hostwatch_admitted, span);
        pages_for_each (page, span) {
            uint64_t address = rest.first * X86_PAGE;

            if (address >= start && address + X86_PAGE <= start + size)
                page->holds_signal_stack = false;
            page_mark_bytes(page, rest.first, start, size, true);
            if (!page->admissions++)
                page->is_read_only = read_only;
        }
    }
    guard_leave(signals);
    return is_admitted;
}

void hostwatch_dismiss(uint64_t start, uint64_t size)
{
    uint64_t signals = guard_enter();

    pages_for_each (page, pages_of(start, size)) {
        page_mark_bytes(page, rest.first, start, size, false);
        page->is_spared &= --page->admissions != 0;
    }
    pages_apply(pages_of(start, size));
    guard_leave(signals);
}

bool hostwatch_add(uint64_t start, uint64_t size, enum hostwatch_level level)
{
    struct page_span span = pages_of(start, size);
    uint64_t signals = guard_enter();
    bool is_whole = true;

    watch_count++;
    widen(&hostwatch_watched, span);
    pages_for_each (page, span)
        page->watches[level - HOSTWATCH_WRITES]++;
    pages_apply(span);
    pages_for_each (page, span)
        is_whole &= !page->is_spared && !page->holds_signal_stack;
    guard_leave(signals);
    return is_whole;
}

void hostwatch_remove(uint64_t start, uint64_t size, enum hostwatch_level level)
{
    uint64_t signals = guard_enter();

    pages_for_each (page, pages_of(start, size))
        page->watches[level - HOSTWATCH_WRITES]--;
    pages_apply(pages_of(start, size));
    if (!--watch_count)
        hostwatch_watched.end = 0;
    guard_leave(signals);
}

void hostwatch_spare(uint64_t start, uint64_t size, enum hostwatch_reason reason)
{
    struct page_span span = pages_of(start, size);
    uint64_t signals = guard_enter();
    bool was_watched = false;

    if (reason == HOSTWATCH_SIGNAL_STACK)
        pages_make(span);
    pages_for_each (page, span) {
        was_watched |= page->wanted;
        if (reason == HOSTWATCH_SIGNAL_STACK)
            page->holds_signal_stack = true;
        else if (page->admissions)
            page->is_spared = true;
    }
    pages.lapses += was_watched && reason != HOSTWATCH_UNMAPPING;
    pages_apply(span);
    guard_leave(signals);
}

uint64_t hostwatch_take_lapses(void)
{
    return atomic_exchange(&pages.lapses, 0);
}

uint64_t hostwatch_first_seen(uint64_t start, uint64_t size, bool writes)
{
    pages_for_each (page, pages_within(&hostwatch_watched, start, size))
        if (page->wanted >= (writes ? HOSTWATCH_WRITES : HOSTWATCH_ACCESSES))
            return max_u64(start, rest.first * X86_PAGE);
    return 0;
}

/* From the first admitted page to the last. */
static struct page_span find_admitted(uint64_t start, uint64_t size)
{
    struct page_span found = {0, 0};

    pages_for_each (page, pages_within(&hostwatch_admitted, start, size))
        if (page->admissions)
            found = (struct page_span){found.end ? found.first : rest.first, rest.first + 1};
    return found;
}

bool hostwatch_has_admitted(uint64_t start, uint64_t size)
{
    pages_for_each (page, pages_within(&hostwatch_admitted, start, size))
        if (page_has_bytes(page, rest.first, start, size))
            return true;
    return false;
}

struct hostwatch_pass hostwatch_pass_anywhere(void)
{
    if (pages.method != HOSTWATCH_KEYS)
        return (struct hostwatch_pass){0};
    return (struct hostwatch_pass){.rights = keys_open(), .method = HOSTWATCH_KEYS};
}

/* The thread's passes under mprotect, as far as they fit. A signal handler starts without the
 * rights to keys, so jumping out of one ends a pass under those. */
static HOSTWATCH_LOCAL struct {
    uint32_t used; /* a bit for each */
    struct page_span spans[8];
} records;

static uint32_t record_pass(struct page_span span)
{
    uint32_t index = __builtin_ctz(~records.used);

    if (index == ARRAY_COUNT(records.spans))
        return 0;
    records.spans[index] = span;
    records.used |= 1U << index;
    return index + 1;
}

static void close_recorded(uint32_t index)
{
    if (records.used >> index & 1)
        pages_remove_pass(records.spans[index]);
    records.used &= ~(1U << index);
}

void hostwatch_close_abandoned(void)
{
    if (!records.used)
        return;
    uint64_t signals = guard_enter();

    for (uint32_t index = 0; index < ARRAY_COUNT(records.spans); index++)
        close_recorded(index);
    guard_leave(signals);
}

struct hostwatch_pass hostwatch_pass_open(uint64_t start, uint64_t size)
{
    struct page_span span = find_admitted(start, size);

    if (!span.end)
        return (struct hostwatch_pass){0};
    if (pages.method != HOSTWATCH_MPROTECT)
        return hostwatch_pass_anywhere();
    uint64_t signals = guard_enter();
    uint32_t record = record_pass(span);

    pages_add_pass(span);
    guard_leave(signals);
    return (struct hostwatch_pass){span.first * X86_PAGE, (span.end - span.first) * X86_PAGE,
                                   .record = record, .method = HOSTWATCH_MPROTECT};
}

void hostwatch_pass_close(const struct hostwatch_pass *pass)
{
    if (pass->method == HOSTWATCH_KEYS) {
        keys_restore(pass->rights);
        return;
    }
    uint64_t signals = guard_enter();

    if (pass->record)
        close_recorded(pass->record - 1);
    else
        pages_remove_pass(pages_of(pass->start, pass->size));
    guard_leave(signals);
}
