#include "checker/libc_stdio.h"

#include <stdio.h>
#include <sys/mman.h>

#include "agent/lookup.h"
#include "checker/holds_faults.h"
#include "checker/libc_next.h"

/* A table of a stream's operations has this many words. */
enum { STREAM_OPERATIONS = 21 };

/* An outer hook will log these bytes. */
static __thread bool is_in_block_call __attribute__((tls_model("initial-exec")));

static int64_t move_block(struct libc_function *next, const uint64_t *w, unsigned size_at,
                          bool writes)
{
    uint64_t start = w[0], item_size = w[size_at];
    struct hostwatch_pass pass = hostwatch_pass_begin(start, item_size * w[size_at + 1]);
    bool was_in_call = is_in_block_call;

    is_in_block_call = true;
    int64_t items = ((libc_call *)libc_find(next))(w[0], w[1], w[2], w[3], w[4], 0, 0);

    is_in_block_call = was_in_call;
    hostwatch_pass_end(&pass);
    faults_log_call(start, items * item_size, writes, false);
    return items;
}

#define BLOCK_HOOK(function, size_at, writes)                                                  \
    LIBC_HOOK(int64_t, function, (uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e)) \
    {                                                                                          \
        LIBC_FUNCTION(next, function);                                                         \
        return move_block(&next, (uint64_t[]){a, b, c, d, e}, size_at, writes);                \
    }
BLOCK_HOOK(fread, 1, true)
BLOCK_HOOK(fread_unlocked, 1, true)
BLOCK_HOOK(__fread_chk, 2, true)
BLOCK_HOOK(__fread_unlocked_chk, 2, true)
BLOCK_HOOK(fwrite, 1, false)
BLOCK_HOOK(fwrite_unlocked, 1, false)

typedef ssize_t stream_operation(FILE *stream, void *bytes, ssize_t size);
static stream_operation *file_read, *file_write;

/* The bytes may be a stream's own buffer, which the heap has put next to registered memory. */
static ssize_t operate(stream_operation *operation, FILE *stream, void *bytes, ssize_t size)
{
    struct hostwatch_pass pass = hostwatch_pass_begin((uintptr_t)bytes, size);
    ssize_t moved = operation(stream, bytes, size);

    hostwatch_pass_end(&pass);
    if (moved > 0 && !is_in_block_call)
        faults_log_call((uintptr_t)bytes, moved, operation == file_read, false);
    return moved;
}

static ssize_t read_stream(FILE *stream, void *bytes, ssize_t size)
{
    return operate(file_read, stream, bytes, size);
}

static ssize_t write_stream(FILE *stream, void *bytes, ssize_t size)
{
    return operate(file_write, stream, bytes, size);
}

static bool replace(stream_operation **table, stream_operation *old, stream_operation *hook)
{
    for (stream_operation **slot = table; table && old && slot < table + STREAM_OPERATIONS;
         slot++) {
        void *page = (char *)slot - (uintptr_t)slot % X86_PAGE;

        if (*slot != old)
            continue;
        bool is_read_only = hostwatch_inspect((uintptr_t)slot, 1) == HOSTWATCH_READ_ONLY;

        if (mprotect(page, X86_PAGE, PROT_READ | PROT_WRITE))
            return false;
        *(stream_operation *volatile *)slot = hook;
        return !is_read_only || !mprotect(page, X86_PAGE, PROT_READ);
    }
    return false;
}

/* printf, fputs, fflush and exit all end in these two operations, and no hook of a name sees them.
 */
bool libc_guard_streams(void)
{
    stream_operation **narrow = lookup_next("_IO_file_jumps");
    stream_operation **wide = lookup_next("_IO_wfile_jumps");

    file_read = lookup_next("_IO_file_read");
    file_write = lookup_next("_IO_file_write");
    return replace(narrow, file_read, read_stream) && replace(narrow, file_write, write_stream) &&
           replace(wide, file_read, read_stream) && replace(wide, file_write, write_stream);
}
