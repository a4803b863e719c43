#include "hostwatch/page_bytes.h"

#include "base/util.h"
#include "hostwatch/system.h"

/* A page keeps its bitmap for good. Once they run out, all of a page's bytes count. */
enum { MAX_BITMAPS = UINT16_MAX, WORD_BITS = 64 };

static _Atomic uint64_t (*bitmaps)[X86_PAGE / WORD_BITS];
static uint16_t last_bitmap;

/* The range's bits in one word of a page's bitmap. */
static uint64_t bits_of(uint64_t number, unsigned word, uint64_t start, uint64_t size)
{
    uint64_t base = number * X86_PAGE + word * WORD_BITS;
    uint64_t first = max_u64(start, base);
    uint64_t end = min_u64(start + min_u64(size, UINT64_MAX - start), base + WORD_BITS);

    return first < end ? UINT64_MAX >> (WORD_BITS - (end - first)) << (first - base) : 0;
}

static void make_bitmap(struct page *page)
{
    if (!bitmaps)
        bitmaps = system_map((MAX_BITMAPS + 1) * sizeof *bitmaps);
    if (bitmaps && last_bitmap < MAX_BITMAPS)
        page->bitmap = ++last_bitmap;
}

void page_mark_bytes(struct page *page, uint64_t number, uint64_t start, uint64_t size,
                     bool admitted)
{
    bool is_whole = start <= number * X86_PAGE && start + size >= (number + 1) * X86_PAGE;

    if (admitted && !is_whole && !page->bitmap && !page->admissions)
        make_bitmap(page);
    for (unsigned word = 0; page->bitmap && word < ARRAY_COUNT(*bitmaps); word++)
        if (admitted)
            bitmaps[page->bitmap][word] |= bits_of(number, word, start, size);
        else
            bitmaps[page->bitmap][word] &= ~bits_of(number, word, start, size);
}

bool page_has_bytes(const struct page *page, uint64_t number, uint64_t start, uint64_t size)
{
    for (unsigned word = 0; page->bitmap && word < ARRAY_COUNT(*bitmaps); word++)
        if (bitmaps[page->bitmap][word] & bits_of(number, word, start, size))
            return true;
    return page->admissions && !page->bitmap;
}
