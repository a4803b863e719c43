#include "buffer/verbs.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static struct verbs verbs;
static struct error obstacle;

static bool find(void *library, const char *symbol, void *field)
{
    void *function = dlsym(library, symbol);

    memcpy(field, (const void *)&function, sizeof function);
    return function;
}

static void load(void)
{
    void *library = dlopen(VERBS_LIBRARY, RTLD_NOW | RTLD_LOCAL);

    if (!library) {
        error_format(&obstacle, "RDMA needs libibverbs: %s", dlerror());
        return;
    }
    if (!find(library, "ibv_reg_mr", (void *)&verbs.register_memory) ||
        !find(library, "ibv_dereg_mr", (void *)&verbs.deregister))
        error_format(&obstacle, VERBS_LIBRARY " lacks some of its functions");
    find(library, "ibv_reg_dmabuf_mr", (void *)&verbs.register_dmabuf);
    /* The message is ours, and the caller's next dlerror must not find it. */
    dlerror();
}

int verbs_load(const struct verbs **out, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    *out = &verbs;
    return obstacle.text[0] ? error_set(error, ENOTSUP, "%s", obstacle.text) : 0;
}
