#include "checker/libc_next.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/lookup.h"

/* The linker marks the ends of the section. */
extern struct libc_function *const __start_libc_functions[] __attribute__((visibility("hidden")));
extern struct libc_function *const __stop_libc_functions[] __attribute__((visibility("hidden")));

static int64_t fail(void)
{
    errno = ENOSYS;
    return -1;
}

/* dlsym may pick an old condition variable of x86-64. Asking for the new one in the first place
 * would skip a library that stands between, such as ThreadSanitizer's. */
static void *renew(const char *name, void *found)
{
#if defined(__x86_64__)
    static const char prefix[] = "pthread_cond_";

    for (unsigned i = 0; prefix[i]; i++)
        if (name[i] != prefix[i])
            return found;
    void *newer = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");

    if (!newer)
        dlerror();
    else if (found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        return newer;
#endif
    (void)name;
    return found;
}

void *libc_find(struct libc_function *function)
{
    if (!function->address) {
        int saved_errno = errno;
        void *found = lookup_next(function->name);

        function->address = found ? renew(function->name, found) : (void *)fail;
        errno = saved_errno;
    }
    return function->address;
}

__attribute__((constructor)) void libc_find_all(void)
{
    for (struct libc_function *const *entry = __start_libc_functions; entry < __stop_libc_functions;
         entry++)
        libc_find(*entry);
}
