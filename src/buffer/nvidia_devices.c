/* Finding the driver, and entering a GPU's primary context. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "buffer/nvidia.h"

enum { MAX_DEVICES = 64 };

struct nvidia nvidia;

static struct error table_obstacle, start_obstacle;
static atomic_bool has_table, is_running, is_orphaned;
static int device_count;
static cu_context _Atomic primaries[MAX_DEVICES];

static void after_fork(void)
{
    is_orphaned = is_running;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

void nvidia_seen_running(void)
{
    if (!is_running)
        is_running = true;
}

static void find(void *library, const char *symbol, void *field)
{
    void *function = dlsym(library, symbol);

    memcpy(field, (const void *)&function, sizeof function);
    if (!function)
        error_format(&table_obstacle, "the NVIDIA driver is too old: it lacks %s", symbol);
}

static void fill_table(void)
{
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);

    if (!library) {
        error_format(&table_obstacle, "no NVIDIA driver: %s", dlerror());
        return;
    }
#define FIND(field, symbol, parameters) find(library, #symbol, (void *)&nvidia.field);
    NVIDIA_FUNCTIONS(FIND)
    NVIDIA_HANDLE_FUNCTIONS(FIND)
#undef FIND
    driver_resolve(&nvidia.driver, library, dlsym, &table_obstacle);
    /* The message is ours, and the caller's next dlerror must not find it. */
    dlerror();
    has_table = !table_obstacle.text[0];
}

static bool load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, fill_table);
    return has_table;
}

bool nvidia_is_loaded(void)
{
    if (has_table)
        return !is_orphaned;
    void *library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);

    if (!library) {
        dlerror();
        return false;
    }
    load();
    dlclose(library);
    return has_table;
}

static void start(void)
{
    struct driver opened;

    if (!load()) {
        start_obstacle = table_obstacle;
        return;
    }
    /* Set first, since a fork by another thread may come in between. */
    nvidia_seen_running();
    if (!driver_open(&opened, &start_obstacle))
        nvidia_check(opened.device_get_count(&device_count), "count the GPUs", &start_obstacle);
    if (device_count > MAX_DEVICES)
        device_count = MAX_DEVICES;
}

int gpu_count(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!is_orphaned)
        pthread_once(&once, start);
    if (start_obstacle.text[0])
        return error_set(error, ENODEV, "%s", start_obstacle.text);
    if (is_orphaned)
        return error_set(error, ENODEV,
                         "no GPU after fork: the parent had started the NVIDIA driver");
    return device_count;
}

int nvidia_check(cu_result result, const char *action, struct error *error)
{
    int status = driver_check(&nvidia.driver, result, action, error);

    return result == CUDA_NOT_SUPPORTED ? -ENOTSUP : status;
}

static int find_device(int ordinal, cu_device *device, struct error *error)
{
    int count = gpu_count(error);

    if (count < 0)
        return count;
    if (ordinal < 0 || ordinal >= count)
        return error_set(error, ENODEV, "there is no GPU %d: this process sees %d", ordinal, count);
    return nvidia_check(nvidia.driver.device_get(device, ordinal), "find the GPU", error);
}

int gpu_get_uuid(int device, uint8_t uuid[GPU_UUID_BYTES], struct error *error)
{
    cu_device found;
    int status = find_device(device, &found, error);

    return status ? status
                  : nvidia_check(nvidia.driver.device_get_uuid((struct CUuuid_st *)uuid, found),
                                 "identify the GPU", error);
}

static bool is_active(cu_device device)
{
    unsigned flags;
    int active = 0;

    return !nvidia.driver.primary_get_state(device, &flags, &active) && active;
}

int gpu_any_device(void)
{
    int count = gpu_count(NULL), active = -1;
    cu_device current = -1, device;

    if (count > 0 && nvidia.driver.context_get_device(&current))
        current = -1;
    for (int ordinal = 0; ordinal < count && !find_device(ordinal, &device, NULL); ordinal++) {
        if (device == current)
            return ordinal;
        if (active < 0 && is_active(device))
            active = ordinal;
    }
    return active < 0 ? 0 : active;
}

/* Never released, since the last release would end the application's memory too. After a reset the
 * context has to be retained again. */
static cu_result find_primary(int ordinal, cu_device device, cu_context *context)
{
    *context = primaries[ordinal];
    if (*context && is_active(device))
        return CUDA_OK;
    cu_result result = nvidia.driver.primary_retain(context, device);

    if (!result)
        primaries[ordinal] = *context;
    return result;
}

static cu_result make_current(int ordinal, cu_device device, struct gpu_visit *visit)
{
    cu_context primary = NULL, current = NULL;
    cu_result result = find_primary(ordinal, device, &primary);

    if (!result)
        result = nvidia.driver.context_get_current(&current);
    if (!result && current != primary) {
        result = nvidia.driver.context_push(primary);
        visit->pushed = !result;
    }
    return result;
}

static cu_result relax(struct gpu_visit *visit)
{
    cu_result result = nvidia.driver.exchange_capture_mode(&visit->capture_mode);

    visit->relaxed = !result;
    return result;
}

int gpu_enter(int device, struct gpu_visit *visit, struct error *error)
{
    cu_device found;
    int status = find_device(device, &found, error);

    if (status)
        return status;
    *visit = (struct gpu_visit){.capture_mode = CUDA_CAPTURE_RELAXED};
    /* Best done before a context is made, but the driver may want one for it. */
    relax(visit);
    cu_result result = make_current(device, found, visit);

    if (!result && !visit->relaxed)
        result = relax(visit);
    if (result)
        gpu_leave(visit);
    return nvidia_check(result, "open a context on the GPU", error);
}

void gpu_leave(struct gpu_visit *visit)
{
    cu_context popped;

    if (visit->relaxed)
        nvidia.driver.exchange_capture_mode(&visit->capture_mode);
    if (visit->pushed)
        nvidia.driver.context_pop(&popped);
}
