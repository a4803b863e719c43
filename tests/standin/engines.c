/* How kernels and copy engines reach memory. Host pages are reached through a second mapping, or
 * else /proc/self/mem, so neither page protection nor a key stops them. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "standin/standin.h"

/* The last access of a kernel to memory with no second mapping. Like an atomic over PCIe, it is a
 * read and then a write. */
static __thread struct {
    _Alignas(16) uint8_t bytes[16], before[16];
    uint64_t address;
    size_t size;
} borrowed;

/* Goes past libc, which the program may have hooked. */
static void through_proc(long call, const void *buffer, uint64_t address, size_t size)
{
    long file = syscall(SYS_open, "/proc/self/mem", O_RDWR | O_CLOEXEC);

    require(file >= 0 && syscall(call, file, buffer, size, address) == (long)size,
            "registered memory is not mapped");
    syscall(SYS_close, file);
}

/* Pageable memory is the processor's to copy, so it does fault. */
static void *view(const struct allocation *allocation, uint64_t address)
{
    if (!allocation)
        return (void *)address;
    return allocation->gpu_view ? allocation->gpu_view + (address - (uintptr_t)allocation->data)
                                : NULL;
}

void gpu_read(void *to, uint64_t address, size_t size)
{
    const void *from = view(memory_at(address, size), address);

    if (from)
        memmove(to, from, size);
    else
        through_proc(SYS_pread64, to, address, size);
}

void gpu_write(uint64_t address, const void *from, size_t size)
{
    void *to = view(memory_at(address, size), address);

    if (to)
        memmove(to, from, size);
    else
        through_proc(SYS_pwrite64, from, address, size);
}

void gpu_settle(void)
{
    if (borrowed.size && memcmp(borrowed.bytes, borrowed.before, borrowed.size) != 0)
        gpu_write(borrowed.address, borrowed.bytes, borrowed.size);
    borrowed.size = 0;
}

static void *resolve(void *context, uint64_t address, size_t size)
{
    const struct allocation *allocation = memory_reach(context, address, size);

    gpu_settle();
    if (!allocation || allocation->gpu_view)
        return allocation ? view(allocation, address) : NULL;
    require(size <= sizeof borrowed.bytes, "so wide an access is not modelled");
    borrowed.address = address;
    borrowed.size = size;
    gpu_read(borrowed.before, address, size);
    return memcpy(borrowed.bytes, borrowed.before, size);
}

void *gpu_resolve(void *context, uint64_t address, size_t size)
{
    driver_lock();
    void *bytes = resolve(context, address, size);

    driver_unlock();
    return bytes;
}

static uint64_t row_address(const struct work_side *side, size_t row, size_t layer)
{
    return side->address + row * side->row_pitch + layer * side->layer_pitch;
}

static void fill_row(const struct work *work, uint64_t to)
{
    uint8_t pattern[4096];

    for (size_t i = 0; i < min_u64(sizeof pattern, work->size); i++)
        pattern[i] = work->value >> 8 * (i % work->element_size);
    for (size_t done = 0; done < work->size; done += sizeof pattern)
        gpu_write(to + done, pattern, min_u64(sizeof pattern, work->size - done));
}

static void copy_row(uint64_t to, uint64_t from, size_t size)
{
    const void *source = view(memory_at(from, size), from);
    void *buffer = source ? NULL : malloc(size);

    require(source || buffer, "out of memory");
    if (buffer)
        gpu_read(buffer, from, size);
    gpu_write(to, source ? source : buffer, size);
    free(buffer);
}

void transfer_run(const struct work *work)
{
    for (size_t layer = 0; work->size && layer < work->layers; layer++) {
        for (size_t row = 0; row < work->rows; row++) {
            uint64_t to = row_address(&work->to, row, layer);

            if (work->element_size)
                fill_row(work, to);
            else
                copy_row(to, row_address(&work->from, row, layer), work->size);
        }
    }
}

bool value_has_arrived(const struct work *work)
{
    unsigned unused_bits = 64 - 8 * work->element_size;
    uint64_t seen = 0;

    gpu_read(&seen, work->from.address, work->element_size);
    switch (work->wait_flags & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == work->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & work->value;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(seen | work->value) << unused_bits;
    default:
        return (int64_t)((seen - work->value) << unused_bits) >= 0;
    }
}
