#include "hostwatch/pages.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/util.h"
#include "hostwatch/keys.h"
#include "hostwatch/system.h"

/* Addresses have 47 bits. A leaf describes 1 GiB, and only the parts in use take memory. */
enum { LEAF_PAGES = 1 << 18, LEAVES = 1 << 17 };

struct pages pages;
static struct page *_Atomic leaves[LEAVES];

struct page_span pages_of(uint64_t start, uint64_t size)
{
    uint64_t limit = (uint64_t)LEAVES * LEAF_PAGES * X86_PAGE;

    if (!size || start >= limit)
        return (struct page_span){0, 0};
    return (struct page_span){start / X86_PAGE,
                              (start + min_u64(size, limit - start) - 1) / X86_PAGE + 1};
}

struct page *pages_find(uint64_t number)
{
    struct page *leaf = number / LEAF_PAGES < LEAVES ? leaves[number / LEAF_PAGES] : NULL;

    return leaf ? &leaf[number % LEAF_PAGES] : NULL;
}

bool pages_make(struct page_span span)
{
    for (uint64_t leaf = span.first / LEAF_PAGES; leaf * LEAF_PAGES < span.end; leaf++) {
        if (!pages_find(leaf * LEAF_PAGES))
            leaves[leaf] = system_map(LEAF_PAGES * sizeof(struct page));
        if (!pages_find(leaf * LEAF_PAGES))
            return false;
    }
    return span.first < span.end;
}

struct page *pages_next(struct page_span *span)
{
    for (; span->first < span->end; span->first = round_up(span->first + 1, LEAF_PAGES)) {
        struct page *page = pages_find(span->first);

        if (page)
            return page;
    }
    return NULL;
}

static enum hostwatch_level level_wanted(const struct page *page)
{
    if (page->is_spared || page->holds_signal_stack || !page->admissions ||
        pages.method == HOSTWATCH_OFF)
        return HOSTWATCH_NOTHING;
    if (page->watches[1])
        return HOSTWATCH_ACCESSES;
    return page->watches[0] && !page->is_read_only ? HOSTWATCH_WRITES : HOSTWATCH_NOTHING;
}

static enum hostwatch_level level_due(const struct page *page)
{
    return page->passes ? HOSTWATCH_NOTHING : page->wanted;
}

static long set_rights(struct page_span span, enum hostwatch_level level)
{
    uint64_t start = span.first * X86_PAGE, size = (span.end - span.first) * X86_PAGE;
    int rights = pages_find(span.first)->is_read_only ? PROT_READ : PROT_READ | PROT_WRITE;

    if (keys_for(HOSTWATCH_ACCESSES))
        return system_call(SYS_pkey_mprotect, start, size, rights, keys_for(level));
    if (level != HOSTWATCH_NOTHING)
        rights = level == HOSTWATCH_WRITES ? PROT_READ : PROT_NONE;
    return system_call(SYS_mprotect, start, size, rights, 0);
}

static void note_applied(struct page_span span, enum hostwatch_level level)
{
    pages_for_each (page, span) {
        page->applied = level;
        page->was_protected = true;
    }
}

/* Another thread may fork at any time, so no page counts as open while it is closed. */
static long protect(struct page_span span, enum hostwatch_level level)
{
    pages.changes++;
    if (level != HOSTWATCH_NOTHING)
        note_applied(span, level);
    long result = set_rights(span, level);

    note_applied(span, level);
    return result;
}

static bool is_closed_like(uint64_t number, const struct page *model)
{
    const struct page *page = pages_find(number);

    return page && page->applied && page->is_read_only == model->is_read_only;
}

/* A closed range may have merged with the program's own inaccessible memory, so even opening all of
 * it can take two more mappings. These are kept for that. */
static void hold_spare_mappings(bool holds)
{
    enum { SPARE_PAGES = 16 };
    static uint64_t spare;

    if (!spare)
        spare = (uintptr_t)system_map(SPARE_PAGES * X86_PAGE);
    for (uint64_t i = 1; spare && i < SPARE_PAGES - 1; i += 2)
        system_call(SYS_mprotect, spare + i * X86_PAGE, X86_PAGE,
                    holds ? PROT_READ : PROT_READ | PROT_WRITE, 0);
}

void pages_start(void)
{
    hold_spare_mappings(true);
}

/* mprotect stops at the first hole. A forked child has them where the pinned memory was. */
static void open_around_holes(struct page_span span)
{
    for (uint64_t number = span.first; number < span.end; number++)
        protect((struct page_span){number, number + 1}, HOSTWATCH_NOTHING);
}

static bool has_holes(struct page_span span)
{
    return system_call(SYS_msync, span.first * X86_PAGE, (span.end - span.first) * X86_PAGE,
                       MS_ASYNC, 0) == -ENOMEM;
}

/* Splitting a mapping fails at vm.max_map_count, so all that is closed around the span is opened.
 */
static void give_up(struct page_span span)
{
    const struct page *model = pages_find(span.first);

    while (is_closed_like(span.first - 1, model))
        span.first--;
    while (is_closed_like(span.end, model))
        span.end++;
    pages_for_each (page, span) {
        pages.lapses += page->wanted && rest.first == span.first;
        page->is_spared = page->admissions;
        page->wanted = HOSTWATCH_NOTHING;
    }
    hold_spare_mappings(false);
    if (protect(span, HOSTWATCH_NOTHING))
        open_around_holes(span);
    hold_spare_mappings(true);
}

void pages_apply(struct page_span span)
{
    pages_for_each (page, span)
        if (page->wanted != level_wanted(page))
            atomic_store_explicit(&page->wanted, level_wanted(page), memory_order_relaxed);
    for (const struct page *page; (page = pages_next(&span));) {
        enum hostwatch_level level = level_due(page);
        struct page_span run = {span.first, span.first + 1};

        for (const struct page *next; page->applied != level && run.end < span.end; run.end++) {
            next = pages_find(run.end);
            if (!next || next->applied == level || level_due(next) != level ||
                next->is_read_only != page->is_read_only)
                break;
        }
        if (page->applied != level && protect(run, level)) {
            if (level == HOSTWATCH_NOTHING && has_holes(run))
                open_around_holes(run);
            else
                give_up(run);
        }
        span.first = run.end;
    }
}

void pages_add_pass(struct page_span span)
{
    pages_for_each (page, span)
        page->passes++;
    pages_apply(span);
}

void pages_remove_pass(struct page_span span)
{
    pages_for_each (page, span)
        page->passes -= page->passes > 0;
    pages_apply(span);
}
