/* The state of each page, and its protection. Finding a page and reading its atomic fields need no
 * lock; the rest needs the guard. */
#pragma once

#include "hostwatch/hostwatch.h"

struct page {
    uint16_t watches[2]; /* of writes, and of all accesses */
    uint16_t passes;     /* while there are any, mprotect leaves it open */
    uint16_t visitors;   /* threads between a fault here and the end of their step */
    _Atomic uint16_t admissions;
    _Atomic uint16_t bitmap; /* see page_bytes.h; 0 if it has none */
    _Atomic uint8_t wanted;  /* a level, whatever the passes */
    uint8_t applied;
    bool is_read_only, was_protected;
    bool is_spared; /* until its last admission ends */
    bool holds_signal_stack;
};

/* The pages [first, end), by their numbers. */
struct page_span {
    uint64_t first, end;
};

extern struct pages {
    _Atomic enum hostwatch_method method;
    uint64_t changes; /* of protection */
    _Atomic uint64_t lapses;
} pages;

void pages_start(void);

/* Leaves out what lies beyond the addresses of a process. */
struct page_span pages_of(uint64_t start, uint64_t size);

/* NULL for one that is far from all that were made. */
struct page *pages_find(uint64_t number);
bool pages_make(struct page_span span);

/* Moves span->first to the next page that exists, and gives that, or NULL. */
struct page *pages_next(struct page_span *span);

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a declarator. */
#define pages_for_each(item, span)                                                     \
    for (struct page_span rest = (span); rest.first < rest.end; rest.first = rest.end) \
        for (struct page * item; (item = pages_next(&rest)); rest.first++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Gives the pages the protection that their state asks for. A page for which that fails is spared.
 */
void pages_apply(struct page_span span);

void pages_add_pass(struct page_span span);
void pages_remove_pass(struct page_span span);
