#include "checker/memory_query.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/contexts.h"
#include "base/util.h"
#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/memory_api.h"

static struct memory_functions {
    MEMORY_FUNCTIONS(CHECKER_FIELD)
} functions;

void allocations_start(void)
{
    functions = (struct memory_functions){MEMORY_FUNCTIONS(CHECKER_RESOLVE)};
}

struct memory_facts memory_query(uint64_t address)
{
    unsigned names[] = {CUDA_POINTER_MEMORY_TYPE, CUDA_POINTER_IS_MANAGED, CUDA_POINTER_BUFFER_ID};
    uint64_t type = 0, is_managed = 0, id = 0; /* the driver may write fewer bytes */
    void *values[] = {&type, &is_managed, &id};
    cu_address start = 0;
    size_t size = 0;

    /* Unlike the single query, this answers an unknown address with zeros, and not an error. */
    if (!functions.pointer_get_attributes ||
        functions.pointer_get_attributes(ARRAY_COUNT(names), names, values, address) || !type)
        return (struct memory_facts){.kind = RACE_PAGEABLE};
    if (!functions.get_address_range || functions.get_address_range(&start, &size, address) ||
        address - start >= size)
        size = 0;

    enum race_memory_kind unmanaged = type == CUDA_MEMORY_HOST ? RACE_PINNED : RACE_DEVICE;
    return (struct memory_facts){true, is_managed ? RACE_MANAGED : unmanaged, id, start, size};
}

cu_context memory_current_context(void)
{
    struct context_name name;

    return context_name_current(&name) ? name.handle : NULL;
}

bool memory_is_readable(uint64_t address)
{
    char byte;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct iovec ours = {&byte, 1}, theirs = {(void *)(uintptr_t)address, 1};

    return syscall(SYS_process_vm_readv, getpid(), &ours, 1, &theirs, 1, 0) == 1;
}
