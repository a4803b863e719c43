#include "agent/load.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/devices.h"
#include "agent/layer.h"
#include "agent/rewrite.h"
#include "driver/clock.h"

enum { MAX_OPTIONS = 64 };

#define MAX_FILE_BYTES ((size_t)2 << 30)

typedef cu_result load_module(void *, const void *);
typedef cu_result load_module_ex(void *, const void *, unsigned, unsigned *, void **);
typedef cu_result load_library(void *, const void *, unsigned *, void **, unsigned, unsigned *,
                               void **, unsigned);

/* One load on its way through the agent. */
struct attempt {
    const struct load *load;
    struct loaded_module *module;
    struct context_name context; /* the current one; its handle is NULL if there is none */
    struct bytes file;
    struct rewrite rewrite;
    struct error reason;
};

static bool is_library(const struct load *load)
{
    return load->call == LOAD_LIBRARY || load->call == LOAD_LIBRARY_FILE;
}

static cu_result call(const struct load *load)
{
    const struct jit_options *jit = &load->jit, *library = &load->library;

    if (is_library(load))
        return ((load_library *)load->real)(load->out, load->source, jit->names, jit->values,
                                            jit->count, library->names, library->values,
                                            library->count);
    if (load->call == LOAD_MODULE_EX)
        return ((load_module_ex *)load->real)(load->out, load->source, jit->count, jit->names,
                                              jit->values);
    return ((load_module *)load->real)(load->out, load->source);
}

/* We free our image at once, so the driver must not count on it being preserved. */
static cu_result call_probed(const struct load *load, const struct rewrite *rewrite)
{
    unsigned names[MAX_OPTIONS];
    void *values[MAX_OPTIONS];
    struct load ours = *load;

    ours.source = rewrite->probed.data;
    ours.library = (struct jit_options){0};
    for (unsigned i = 0; i < load->library.count; i++) {
        if (load->library.names[i] == CUDA_LIBRARY_PRESERVED)
            continue;
        names[ours.library.count] = load->library.names[i];
        values[ours.library.count] = load->library.values ? load->library.values[i] : NULL;
        ours.library = (struct jit_options){ours.library.count + 1, names, values};
    }
    if (load->call == LOAD_LIBRARY_FILE)
        ours.real = agent.driver->library_load_data;
    /* Whether cuModuleLoadFatBinary takes anything else is for the driver to say. */
    if (load->call == LOAD_MODULE_FILE ||
        (load->call == LOAD_MODULE_FATBIN && rewrite->image.kind == IMAGE_FATBIN))
        ours.real = agent.driver->module_load_data;
    return call(&ours);
}

/* A library is not looked at until a context needs it, when it would be too late to take the
 * original. The application is about to need it, or it would not be loading it. */
static cu_result try_library(cu_library library)
{
    cu_address slots;
    cu_result result = agent.driver->library_get_global(&slots, NULL, library, SPLICE_SLOTS_SYMBOL);

    if (result)
        agent.driver->library_unload(library);
    return result;
}

static int load_probed(struct attempt *attempt)
{
    const struct load *load = attempt->load;
    void *values[MAX_OPTIONS];

    /* The driver overwrites some values, such as the sizes of logs. */
    for (unsigned i = 0; i < load->jit.count; i++)
        values[i] = load->jit.values[i];
    cu_result result = call_probed(load, &attempt->rewrite);
    if (!result && is_library(load) && attempt->rewrite.in_context)
        result = try_library(*(cu_library *)load->out);
    if (!result)
        return 0;
    for (unsigned i = 0; i < load->jit.count; i++)
        if (load->jit.values[i] != values[i])
            load->jit.values[i] = values[i];
    return error_set(&attempt->reason, EIO, "the driver refused the probed code: %s",
                     driver_error_name(agent.driver, result));
}

static bool options_are_sound(const struct jit_options *options)
{
    return !options->count || (options->count <= MAX_OPTIONS && options->names);
}

static int check_call(struct attempt *attempt)
{
    const struct load *load = attempt->load;
    bool sound = options_are_sound(&load->jit) && options_are_sound(&load->library) &&
                 (!load->jit.count || load->jit.values);

    /* The driver refuses that option for a file, and must get to say so. */
    for (unsigned i = 0; sound && load->call == LOAD_LIBRARY_FILE && i < load->library.count; i++)
        sound = load->library.names[i] != CUDA_LIBRARY_PRESERVED;
    if (!sound)
        return error_set(&attempt->reason, EINVAL, "it was loaded with unusable options");
    if (!locator_is_live(&agent.trace.locator))
        return error_set(&attempt->reason, ENOENT, "its process could no longer reach warpbee");
    return 0;
}

static int check_devices(struct attempt *attempt)
{
    const struct context_name *context = &attempt->context;
    struct rewrite *rewrite = &attempt->rewrite;

    pthread_mutex_lock(&agent.lock);
    if (context->handle)
        context_check(context);
    if (context->handle && !device_obstacle(context->device))
        rewrite->current_arch = device_arch(context->device);
    rewrite->gpus =
        (struct gpu_kinds){{rewrite->current_arch}, .count = rewrite->current_arch != 0};
    if (is_library(attempt->load))
        devices_add_kinds(&rewrite->gpus);
    pthread_mutex_unlock(&agent.lock);

    if (!rewrite->gpus.count)
        return error_set(&attempt->reason, ENOTSUP, "it was not loaded for a GPU that is probed");
    return 0;
}

static int open_image(struct attempt *attempt)
{
    const struct load *load = attempt->load;
    struct image *image = &attempt->rewrite.image;
    struct error *reason = &attempt->reason;
    struct stat file;

    if (load->call != LOAD_MODULE_FILE && load->call != LOAD_LIBRARY_FILE)
        return image_open_pointer(load->source, image, reason);
    /* Reading a pipe would leave nothing for the driver. */
    if (stat(load->source, &file) || !S_ISREG(file.st_mode))
        return error_set(reason, EINVAL, "it was not loaded from a regular file");
    int status = file_read(load->source, MAX_FILE_BYTES, &attempt->file, reason);
    return status ? status : image_open(attempt->file.data, attempt->file.size, image, reason);
}

static int test_device(struct attempt *attempt)
{
    pthread_mutex_lock(&agent.lock);
    const char *obstacle = device_test(attempt->context.device);
    pthread_mutex_unlock(&agent.lock);
    return obstacle ? error_set(&attempt->reason, EIO, "%s", obstacle) : 0;
}

static int prepare(struct attempt *attempt)
{
    int status = check_call(attempt);

    if (!status)
        status = check_devices(attempt);
    if (!status)
        status = open_image(attempt);
    if (!status)
        status = rewrite_image(&attempt->rewrite, attempt->module, &attempt->reason);
    if (!status && attempt->rewrite.in_context)
        status = test_device(attempt);
    return status;
}

static void log_attempt(const struct attempt *attempt, cu_result result, double prepare_ms,
                        double load_ms)
{
    static const char *const calls[] = {"cuModuleLoadData",      "cuModuleLoadDataEx",
                                        "cuModuleLoadFatBinary", "cuModuleLoad",
                                        "cuLibraryLoadData",     "cuLibraryLoadFromFile"};
    static const char *const kinds[] = {[IMAGE_OTHER] = "image",
                                        [IMAGE_FATBIN] = "fat binary",
                                        [IMAGE_CUBIN] = "cubin",
                                        [IMAGE_PTX] = "PTX"};
    const struct loaded_module *module = attempt->module;
    const struct rewrite *rewrite = &attempt->rewrite;
    size_t probed = 0;

    for (size_t i = 0; i < module->image.kernel_count; i++)
        probed += module->image.kernels[i].probed;
    agent_log("%s in context %p: %s of %zu bytes, %s, %zu of %zu kernels probed, %zu bytes, "
              "%u+%u options; %.2f ms here, %.2f ms in the driver; handle %p, %s; %s",
              calls[attempt->load->call], attempt->context.handle, kinds[rewrite->image.kind],
              rewrite->image.size, rewrite->path, probed, module->image.kernel_count,
              rewrite->probed.size, attempt->load->jit.count, attempt->load->library.count,
              prepare_ms, load_ms, module->handle, driver_error_name(agent.driver, result),
              module->reason ? module->reason : "replaced");
}

static cu_result attempt_load(struct attempt *attempt)
{
    const struct load *load = attempt->load;
    struct loaded_module *module = attempt->module;
    uint64_t start = clock_now_ns();
    cu_result result = CUDA_OK;

    if (!context_name_current(&attempt->context))
        attempt->context.handle = NULL;
    int status = prepare(attempt);
    double prepare_ms = clock_ms_since(start);

    if (status || load_probed(attempt)) {
        loaded_module_leave_unprobed(module, attempt->reason.text);
        result = call(load);
    }
    if (!result)
        memcpy(&module->handle, load->out, sizeof module->handle);
    module->owner = is_library(load) ? NULL : attempt->context.handle;
    log_attempt(attempt, result, prepare_ms, clock_ms_since(start) - prepare_ms);
    return result;
}

cu_result load_image(const struct load *load)
{
    struct attempt attempt = {.load = load, .rewrite = {.jit = &load->jit, .path = "no code"}};
    struct visit visit;

    if (!load->out || !load->source || !agent_enter(&visit))
        return call(load);
    attempt.module = calloc(1, sizeof *attempt.module);

    cu_result result = attempt.module ? attempt_load(&attempt) : call(load);
    bool is_kept = attempt.module && !result && (is_library(load) || attempt.module->owner);

    if (agent_layer.module_loaded)
        agent_layer.module_loaded(attempt.rewrite.for_layer, is_kept ? attempt.module : NULL);
    if (is_kept) {
        pthread_mutex_lock(&agent.lock);
        modules_add(attempt.module);
        pthread_mutex_unlock(&agent.lock);
    } else {
        loaded_module_free(attempt.module);
    }
    free(attempt.rewrite.probed.data);
    free(attempt.file.data);
    agent_leave(&visit);
    return result;
}
