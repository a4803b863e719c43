/* Which bytes are admitted, on a page that admissions cover only in part. */
#pragma once

#include "hostwatch/pages.h"

/* Needs the guard, and comes before the admission is counted. A range may reach beyond the page. */
void page_mark_bytes(struct page *page, uint64_t number, uint64_t start, uint64_t size,
                     bool admitted);
bool page_has_bytes(const struct page *page, uint64_t number, uint64_t start, uint64_t size);
