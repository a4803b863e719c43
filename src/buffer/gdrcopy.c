#include "buffer/gdrcopy.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define GDRCOPY_FUNCTIONS(X)                                                        \
    X(void *, open, (void))                                                         \
    X(int, close, (void *))                                                         \
    X(int, pin_buffer,                                                              \
      (void *, unsigned long, size_t, uint64_t, uint32_t, struct gdrcopy_handle *)) \
    X(int, unpin_buffer, (void *, struct gdrcopy_handle))                           \
    X(int, map, (void *, struct gdrcopy_handle, void **, size_t))                   \
    X(int, unmap, (void *, struct gdrcopy_handle, void *, size_t))                  \
    X(int, copy_to_mapping, (struct gdrcopy_handle, void *, const void *, size_t))  \
    X(int, copy_from_mapping, (struct gdrcopy_handle, void *, const void *, size_t))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator. */
#define FIELD(type, name, parameters) type(*name) parameters;
static struct {
    GDRCOPY_FUNCTIONS(FIELD)
} gdr;
#undef FIELD

static _Atomic bool searched;
static const char *obstacle;

static void find(void *library, const char *symbol, void *field)
{
    void *function = dlsym(library, symbol);

    memcpy(field, (const void *)&function, sizeof function);
    if (!function)
        obstacle = GDRCOPY_LIBRARY " lacks some of its functions";
}

static void load(void)
{
    void *library = dlopen(GDRCOPY_LIBRARY, RTLD_NOW | RTLD_LOCAL);

    if (library) {
#define FIND(type, name, parameters) find(library, "gdr_" #name, (void *)&gdr.name);
        GDRCOPY_FUNCTIONS(FIND)
#undef FIND
    } else {
        obstacle = GDRCOPY_LIBRARY " is not installed";
    }
    /* The message is ours, and the caller's next dlerror must not find it. */
    dlerror();
    searched = true;
}

void gdrcopy_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
}

static int pin_and_map(struct gdrcopy_window *window, uint64_t address, struct error *error)
{
    void *bytes = NULL;

    if (gdr.pin_buffer(window->connection, address, window->size, 0, 0, &window->pin))
        return error_set(error, EIO, "GDRCopy cannot pin %zu bytes of the GPU's", window->size);
    if (gdr.map(window->connection, window->pin, &bytes, window->size)) {
        gdr.unpin_buffer(window->connection, window->pin);
        return error_set(error, EIO, "GDRCopy cannot map %zu bytes of the GPU's", window->size);
    }
    window->bytes = bytes;
    return 0;
}

int gdrcopy_map(struct gdrcopy_window *window, uint64_t address, size_t size, struct error *error)
{
    if (!searched)
        return error_set(error, EAGAIN, GDRCOPY_LIBRARY " has not been looked for");
    if (obstacle)
        return error_set(error, ENOENT, "%s", obstacle);
    *window = (struct gdrcopy_window){.connection = gdr.open(), .size = size, .owner = getpid()};
    if (!window->connection)
        return error_set(error, ENODEV, "GDRCopy cannot reach its driver, gdrdrv");
    int status = pin_and_map(window, address, error);
    if (status) {
        gdr.close(window->connection);
        *window = (struct gdrcopy_window){0};
    }
    return status;
}

int gdrcopy_read(const struct gdrcopy_window *window, size_t offset, void *to, size_t size,
                 struct error *error)
{
    if (gdr.copy_from_mapping(window->pin, to, window->bytes + offset, size))
        return error_set(error, EIO, "a read through GDRCopy failed");
    return 0;
}

int gdrcopy_write(const struct gdrcopy_window *window, size_t offset, const void *from, size_t size,
                  struct error *error)
{
    if (gdr.copy_to_mapping(window->pin, window->bytes + offset, from, size))
        return error_set(error, EIO, "a write through GDRCopy failed");
    return 0;
}

void gdrcopy_unmap(struct gdrcopy_window *window)
{
    if (window->bytes && window->owner == getpid()) {
        gdr.unmap(window->connection, window->pin, window->bytes, window->size);
        gdr.unpin_buffer(window->connection, window->pin);
        gdr.close(window->connection);
    }
    *window = (struct gdrcopy_window){0};
}
