/* Bulk memory and string functions. On watched memory each is one access of exactly its bytes.
 *
 * Other libraries call these while they are relocated and constructed, even from within dlsym and
 * malloc. Until this library's constructor has run, they need nothing outside it. */
#include <stddef.h>

#include "base/util.h"
#include "checker/holds_faults.h"
#include "checker/libc_next.h"

#define FUNCTIONS(X)                                      \
    X(void *, memcpy, (void *, const void *, size_t))     \
    X(void *, memmove, (void *, const void *, size_t))    \
    X(void *, memset, (void *, int, size_t))              \
    X(int, memcmp, (const void *, const void *, size_t))  \
    X(void *, memchr, (const void *, int, size_t))        \
    X(size_t, strlen, (const char *))                     \
    X(size_t, strnlen, (const char *, size_t))            \
    X(char *, strchr, (const char *, int))                \
    X(int, strcmp, (const char *, const char *))          \
    X(int, strncmp, (const char *, const char *, size_t)) \
    X(char *, strcpy, (char *, const char *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator. */
#define FIELD(type, name, parameters) type(*name) parameters;
static struct {
    FUNCTIONS(FIELD)
} next;

__attribute__((constructor)) static void find_functions(void)
{
#define FIND(type, function, parameters) \
    next.function = libc_find(&(struct libc_function){.name = #function});
    FUNCTIONS(FIND)
}

void __chk_fail(void) __attribute__((noreturn));

static inline bool may_be_seen(const void *start, size_t size)
{
    return __builtin_expect(hostwatch_within(&hostwatch_watched, (uintptr_t)start, size), 0);
}

static inline bool is_seen(const void *start, size_t size, bool writes)
{
    return may_be_seen(start, size) && hostwatch_first_seen((uintptr_t)start, size, writes);
}

static struct hostwatch_pass pass_for(const void *start, size_t size, bool writes)
{
    return is_seen(start, size, writes) ? hostwatch_pass_begin((uintptr_t)start, size)
                                        : (struct hostwatch_pass){0};
}

static void log_access(const void *start, size_t size, bool writes)
{
    if (may_be_seen(start, size))
        faults_log_call((uintptr_t)start, size, writes, false);
}

static struct hostwatch_pass begin_access(const void *start, size_t size, bool writes)
{
    log_access(start, size, writes);
    return pass_for(start, size, writes);
}

/* The loops are volatile so that the compiler does not turn them into calls of these hooks. */
static void move_bytes(volatile char *to, const volatile char *from, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        size_t at = (uintptr_t)to < (uintptr_t)from ? i : size - 1 - i;

        to[at] = from[at];
    }
}

__attribute__((noinline)) static void *move_slowly(void *to, const void *from, size_t size)
{
    struct hostwatch_pass source = begin_access(from, size, false);
    struct hostwatch_pass target = begin_access(to, size, true);

    if (next.memmove)
        next.memmove(to, from, size);
    else
        move_bytes(to, from, size);
    hostwatch_pass_end(&target);
    hostwatch_pass_end(&source);
    return to;
}

LIBC_HOOK(void *, memcpy, (void *to, const void *from, size_t size))
{
    if (!next.memcpy || may_be_seen(to, size) || may_be_seen(from, size))
        return move_slowly(to, from, size);
    return next.memcpy(to, from, size);
}

LIBC_HOOK(void *, memmove, (void *to, const void *from, size_t size))
{
    if (!next.memmove || may_be_seen(to, size) || may_be_seen(from, size))
        return move_slowly(to, from, size);
    return next.memmove(to, from, size);
}

__attribute__((noinline)) static void *set_slowly(void *to, int byte, size_t size)
{
    struct hostwatch_pass pass = begin_access(to, size, true);

    if (next.memset)
        next.memset(to, byte, size);
    for (size_t i = 0; !next.memset && i < size; i++)
        ((volatile char *)to)[i] = (char)byte;
    hostwatch_pass_end(&pass);
    return to;
}

LIBC_HOOK(void *, memset, (void *to, int byte, size_t size))
{
    if (!next.memset || may_be_seen(to, size))
        return set_slowly(to, byte, size);
    return next.memset(to, byte, size);
}

/* Reads up to and with the first byte that ends it. */
struct search {
    const unsigned char *bytes, *other; /* a difference from the other ends it, if there is one */
    size_t limit;
    int wanted; /* or NO_BYTE */
    bool is_string;
};

enum { NO_BYTE = -1 };

struct found {
    size_t index; /* or the limit */
    int byte, difference;
};

static size_t room_in_page(const unsigned char *at)
{
    return X86_PAGE - (uintptr_t)at % X86_PAGE;
}

static struct found run_search(struct search search)
{
    const volatile unsigned char *bytes = search.bytes,
                                 *other = search.other ? search.other : bytes;
    struct found found = {0, NO_BYTE, 0};
    bool has_ended = false;

    while (!has_ended && found.index < search.limit) {
        const unsigned char *at = search.bytes + found.index;
        const unsigned char *other_at = search.other ? search.other + found.index : at;
        size_t room = min_u64(room_in_page(at), room_in_page(other_at));
        size_t end = found.index + min_u64(room, search.limit - found.index);
        struct hostwatch_pass first = pass_for(at, 1, false);
        struct hostwatch_pass second = pass_for(other_at, search.other != NULL, false);

        for (; !has_ended && found.index < end; found.index += !has_ended) {
            found.byte = bytes[found.index];
            found.difference = search.other ? found.byte - other[found.index] : 0;
            has_ended = found.difference || found.byte == search.wanted ||
                        (search.is_string && !found.byte);
        }
        hostwatch_pass_end(&second);
        hostwatch_pass_end(&first);
    }
    log_access(search.bytes, found.index + has_ended, false);
    log_access(search.other, search.other ? found.index + has_ended : 0, false);
    return found;
}

/* C lets it read all the bytes, wherever they first differ. */
__attribute__((noinline)) static int compare_slowly(const void *a, const void *b, size_t size)
{
    if (!next.memcmp)
        return run_search((struct search){a, b, size, NO_BYTE, false}).difference;
    struct hostwatch_pass first = begin_access(a, size, false);
    struct hostwatch_pass second = begin_access(b, size, false);
    int order = next.memcmp(a, b, size);

    hostwatch_pass_end(&second);
    hostwatch_pass_end(&first);
    return order;
}

LIBC_HOOK(int, memcmp, (const void *a, const void *b, size_t size))
{
    if (!next.memcmp || may_be_seen(a, size) || may_be_seen(b, size))
        return compare_slowly(a, b, size);
    return next.memcmp(a, b, size);
}

/* These go by their first byte. If they run on into a watched page, they fault there. */

LIBC_HOOK(void *, memchr, (const void *bytes, int wanted, size_t size))
{
    if (next.memchr && !is_seen(bytes, 1, false))
        return next.memchr(bytes, wanted, size);
    size_t index = run_search((struct search){bytes, NULL, size, wanted & 0xff, false}).index;

    return index < size ? (char *)bytes + index : NULL;
}

static struct found search_string(const void *string, const void *other, size_t limit, int wanted)
{
    return run_search((struct search){string, other, limit, wanted, true});
}

LIBC_HOOK(size_t, strlen, (const char *string))
{
    if (next.strlen && !is_seen(string, 1, false))
        return next.strlen(string);
    return search_string(string, NULL, SIZE_MAX, NO_BYTE).index;
}

LIBC_HOOK(size_t, strnlen, (const char *string, size_t limit))
{
    if (next.strnlen && !is_seen(string, 1, false))
        return next.strnlen(string, limit);
    return search_string(string, NULL, limit, NO_BYTE).index;
}

LIBC_HOOK(char *, strchr, (const char *string, int wanted))
{
    if (next.strchr && !is_seen(string, 1, false))
        return next.strchr(string, wanted);
    struct found found = search_string(string, NULL, SIZE_MAX, wanted & 0xff);

    return found.byte == (wanted & 0xff) ? (char *)string + found.index : NULL;
}

LIBC_HOOK(int, strcmp, (const char *a, const char *b))
{
    if (next.strcmp && !is_seen(a, 1, false) && !is_seen(b, 1, false))
        return next.strcmp(a, b);
    return search_string(a, b, SIZE_MAX, NO_BYTE).difference;
}

LIBC_HOOK(int, strncmp, (const char *a, const char *b, size_t limit))
{
    if (next.strncmp && !is_seen(a, 1, false) && !is_seen(b, 1, false))
        return next.strncmp(a, b, limit);
    return search_string(a, b, limit, NO_BYTE).difference;
}

LIBC_HOOK(char *, strcpy, (char *to, const char *from))
{
    if (next.strcpy && !is_seen(from, 1, false) && !is_seen(to, 1, true))
        return next.strcpy(to, from);
    return move_slowly(to, from, hook_strlen(from) + 1);
}

/* Other names for the same work. */

static size_t checked(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
    return size;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators. */
#define SAME_AS(type, name, parameters, ...) \
    LIBC_HOOK(type, name, parameters)        \
    {                                        \
        return __VA_ARGS__;                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define COPY void *to, const void *from, size_t size
#define COMPARE const void *a, const void *b, size_t size

SAME_AS(void *, mempcpy, (COPY), (char *)hook_memcpy(to, from, size) + size)
SAME_AS(void *, __memcpy_chk, (COPY, size_t room), hook_memcpy(to, from, checked(size, room)))
SAME_AS(void *, __memmove_chk, (COPY, size_t room), hook_memmove(to, from, checked(size, room)))
SAME_AS(void *, __mempcpy_chk, (COPY, size_t room), hook_mempcpy(to, from, checked(size, room)))
SAME_AS(void *, __memset_chk, (void *to, int byte, size_t size, size_t room),
        hook_memset(to, byte, checked(size, room)))
SAME_AS(void *, bzero, (void *to, size_t size), hook_memset(to, 0, size))
SAME_AS(int, bcmp, (COMPARE), hook_memcmp(a, b, size))
SAME_AS(int, __memcmpeq, (COMPARE), hook_memcmp(a, b, size))
