#include "agent/connection.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "agent/layer.h"
#include "agent/lookup.h"

const struct connection *_Atomic connection_made;

/* Takes no lock: a caller may hold the dynamic linker's, in a library's constructor. The handle is
 * never closed, so the addresses stay good. */
static const struct connection *connect_to(void *library)
{
    struct connection *connection = calloc(1, sizeof *connection);
    const struct connection *earlier = NULL;

    if (!connection)
        return NULL;
    connection->usable =
        !driver_resolve(&connection->driver, library, lookup_in, &connection->problem);
    for (size_t i = 0; i < all_hooks_count(); i++) {
        const char *name = all_hooks_at(i)->name;
        void *next = lookup_next(name);

        connection->in_driver[i] = lookup_in(library, name);
        connection->next[i] = next ? next : connection->in_driver[i];
    }
    if (atomic_compare_exchange_strong(&connection_made, &earlier, connection))
        return connection;
    free(connection);
    return earlier;
}

static const struct connection *connection_open(int flags)
{
    const struct connection *connection = connection_made;
    int saved_errno = errno;

    if (connection)
        return connection;
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_LOCAL | flags);
    if (library)
        connection = connect_to(library);
    dlerror();
    errno = saved_errno;
    return connection;
}

const struct connection *connection_get(void)
{
    return connection_open(RTLD_NOLOAD);
}

/* With no next definition and no driver loaded, our symbol has hidden a stub that would have
 * loaded it. */
void *connection_find_next(size_t hook)
{
    void *next = lookup_next(all_hooks_at(hook)->name);
    const struct connection *connection = connection_open(next ? RTLD_NOLOAD : 0);

    return connection ? connection->next[hook] : next;
}

void *connection_intercept(void *function)
{
    const struct connection *connection = function ? connection_get() : NULL;

    for (size_t i = all_hooks_count(); connection && i--;)
        if (connection->in_driver[i] == function)
            return all_hooks_at(i)->direct;
    return function;
}
