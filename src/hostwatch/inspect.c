/* What the kernel's list of mappings says about memory that the program wants watched. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "base/util.h"
#include "hostwatch/pages.h"
#include "hostwatch/system.h"

enum { MAX_GUARD_BYTES = 64 << 10, USUAL_STACK_BYTES = 8 << 20 };

struct mapping {
    uint64_t start, end;
    char rights[5];
    bool is_main_stack, is_anonymous;
};

static bool read_mapping(FILE *maps, char **line, size_t *capacity, struct mapping *out)
{
    char *rest;

    if (getline(line, capacity, maps) < 0)
        return false;
    out->start = strtoull(*line, &rest, 16);
    out->end = strtoull(rest + (*rest == '-'), &rest, 16);
    out->is_main_stack = strstr(rest, " [stack]");
    out->is_anonymous = !strchr(rest, '/') && !strstr(rest, "[heap]");
    return sscanf(rest, " %4s", out->rights) == 1;
}

/* A page that this module has closed has the rights that it was admitted with. */
static const struct page *admitted_page(uint64_t address)
{
    const struct page *page = pages_find(address / X86_PAGE);

    return page && page->admissions ? page : NULL;
}

/* A thread's stack is known only by the guard below it, and may have merged with what follows. */
static bool is_stack(const struct mapping *mapping, const struct mapping *below, uint64_t start)
{
    struct rlimit limit;
    uint64_t size = USUAL_STACK_BYTES;

    if (!getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur != RLIM_INFINITY)
        size = max_u64(size, limit.rlim_cur);
    return mapping->is_main_stack ||
           (mapping->is_anonymous && below->is_anonymous && below->end == mapping->start &&
            !strcmp(below->rights, "---p") && below->end - below->start <= MAX_GUARD_BYTES &&
            !admitted_page(below->start) && !admitted_page(start) && start < mapping->start + size);
}

static bool shares_page(struct page_span span, uint64_t start, uint64_t end)
{
    return span.first * X86_PAGE < end && start < span.end * X86_PAGE;
}

/* Thread-local variables lie below the thread's descriptor. The main thread's are in no stack. */
static bool is_callers_own(struct page_span span)
{
    static HOSTWATCH_LOCAL char local;
    uint64_t frame = (uintptr_t)__builtin_frame_address(0), descriptor = (uintptr_t)pthread_self();
    uint64_t lowest = min_u64((uintptr_t)&local, (uintptr_t)&errno) - X86_PAGE;
    bool is_in_stack = frame < descriptor && descriptor - frame < (UINT64_C(1) << 30);

    return shares_page(span, is_in_stack ? frame : lowest, descriptor + X86_PAGE);
}

/* From 5.9 to 5.18, a write to a private page that has been write-protected copies it if it has
 * another reference. The GPU would keep the old one. */
static bool copies_pinned_pages(void)
{
    struct utsname name;
    char *rest;

    if (uname(&name) || strtoul(name.release, &rest, 10) != 5 || *rest != '.')
        return false;
    unsigned long minor = strtoul(rest + 1, NULL, 10);

    return minor >= 9 && minor <= 18;
}

static enum hostwatch_memory classify(const struct mapping *mapping, uint64_t start)
{
    const struct page *page = admitted_page(start);

    if (page)
        return page->is_read_only ? HOSTWATCH_READ_ONLY : HOSTWATCH_WRITABLE;
    if (mapping->rights[0] != 'r' || mapping->rights[2] == 'x')
        return HOSTWATCH_UNUSUAL;
    if (mapping->rights[1] != 'w')
        return HOSTWATCH_READ_ONLY;
    return mapping->rights[3] == 'p' && copies_pinned_pages() ? HOSTWATCH_FRAGILE
                                                              : HOSTWATCH_WRITABLE;
}

static enum hostwatch_memory search(FILE *maps, uint64_t start, uint64_t end)
{
    enum hostwatch_memory found = HOSTWATCH_UNUSUAL;
    struct mapping below = {0}, mapping;
    char *line = NULL;
    size_t capacity = 0;
    uint64_t next = start;

    for (; next < end && read_mapping(maps, &line, &capacity, &mapping); below = mapping) {
        if (mapping.end <= next)
            continue;
        enum hostwatch_memory kind =
            is_stack(&mapping, &below, next) ? HOSTWATCH_STACK : classify(&mapping, next);

        if (mapping.start > next || (next > start && kind != found))
            break;
        found = kind;
        next = mapping.end;
    }
    free(line);
    return next < end ? HOSTWATCH_UNUSUAL : found;
}

enum hostwatch_memory hostwatch_inspect(uint64_t start, uint64_t size)
{
    if (is_callers_own(pages_of(start, size)))
        return HOSTWATCH_STACK;
    FILE *maps = fopen("/proc/self/maps", "re");

    if (!maps)
        return HOSTWATCH_UNUSUAL;
    enum hostwatch_memory found = search(maps, start, start + size);

    fclose(maps);
    return found;
}
