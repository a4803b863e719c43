#include "checker/libc_next.h"

#include <errno.h>

#include "agent/lookup.h"

static int64_t fail(void)
{
    errno = ENOSYS;
    return -1;
}

void *libc_find(struct libc_function *function)
{
    if (!function->address) {
        int saved_errno = errno;
        void *found = lookup_next(function->name);

        function->address = found ? found : (void *)fail;
        errno = saved_errno;
    }
    return function->address;
}
