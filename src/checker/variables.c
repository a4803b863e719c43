#include "checker/variables.h"

#include <unistd.h>

#include "agent/agent.h"
#include "agent/modules.h"
#include "checker/checker.h"
#include "checker/managed.h"
#include "checker/memory_query.h"
#include "checker/memory_rows.h"
#include "checker/places.h"
#include "checker/variable_stores.h"
#include "checker/variable_symbols.h"

/* A record lasts while a call uses its module, so only the lists need the lock. */
struct module_variables {
    void *handle;
    cu_context owner;          /* NULL for a library */
    struct note note;          /* of the load */
    struct variable_list list; /* empty if the cubin was not read */
    uint8_t *store;            /* of the movable ones, if they were moved */
    VEC(cu_context) located;   /* where the others' addresses have been asked for */
};

static VEC(struct module_variables *) modules;

static void release(struct module_variables *module)
{
    if (!module)
        return;
    store_close(module->store);
    variable_list_free(&module->list);
    vec_free(&module->located);
    free(module);
}

void *variables_review_cubin(struct bytes cubin, bool is_only_code)
{
    struct module_variables *module = checker_is_running() ? calloc(1, sizeof *module) : NULL;
    struct error error;

    if (!module || variable_list_read(&module->list, cubin, &error)) {
        release(module);
        return NULL;
    }
    if (module->list.movable_bytes && is_only_code && !checker.options.real_managed)
        module->store = store_open(module->list.movable_bytes);
    if (module->store)
        variable_list_move(&module->list, cubin, module->store);
    return module;
}

static bool is_moved(const struct module_variables *module, const struct variable *variable)
{
    return module->store && variable->is_movable;
}

/* Needs the lock. */
static void add(const struct module_variables *module, const char *name, struct allocation made)
{
    const struct allocation *known = allocation_at(made.region.start);
    struct note note = module->note;

    made.source = SOURCE_MODULE;
    made.identity = (uintptr_t)module;
    if (known && known->source == made.source && known->identity == made.identity)
        return;
    note.variable = name;
    made.region.tag = note_keep(&note);
    allocation_add(made);
    if (made.region.kind == RACE_MANAGED && !made.is_served)
        managed_report_real();
}

/* Needs the lock. */
static void enlist(struct module_variables *module)
{
    /* Without a record the store must stay, as kernels use it. */
    if (!vec_push(&modules, module) || !module->store)
        return;
    managed_begin_serving();
    vec_for_each (variable, &module->list.all)
        if (variable->is_movable)
            add(module, variable->name,
                (struct allocation){.region = {(uintptr_t)module->store + variable->offset,
                                               variable->size, RACE_MANAGED},
                                    .is_served = true,
                                    .is_watched = true,
                                    .is_exposed = true});
}

void variables_note_load(void *reviewed, const struct loaded_module *loaded)
{
    struct module_variables *module = reviewed;

    if (!loaded || loaded->reason) {
        release(module);
        module = NULL;
    }
    if (!module && loaded && checker_is_running())
        module = calloc(1, sizeof *module);
    if (!module)
        return;
    module->handle = loaded->handle;
    module->owner = loaded->owner;
    module->note = (struct note){.action = ACTION_ALLOCATE, .thread = gettid()};
    module->note.place = place_of_call();
    checker_lock();
    enlist(module);
    checker_unlock();
}

/* These two need the lock. */
static struct module_variables *find_module(const void *handle)
{
    vec_for_each (module, &modules)
        if ((*module)->handle == handle)
            return *module;
    return NULL;
}

static void unlist(struct module_variables *module)
{
    vec_for_each (place, &modules)
        if (*place == module)
            *place = modules.items[--modules.count];
    allocation_remove_module(module);
    module->located.count = 0;
}

static const struct variable *find_variable(const struct module_variables *module, const char *name)
{
    vec_for_each (variable, &module->list.all)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

/* The driver's managed memory belongs to no context. */
static void add_located(const struct module_variables *module, const char *name,
                        struct race_region region, cu_context context)
{
    checker_lock();
    add(module, name,
        (struct allocation){.region = region,
                            .context = region.kind == RACE_MANAGED ? NULL : context});
    checker_unlock();
}

/* NULL unless this is the module's first kernel in the context. */
static const struct module_variables *begin_locating(const void *handle, cu_context context)
{
    checker_lock();
    struct module_variables *module = find_module(handle);
    bool is_first = module;

    for (size_t i = 0; is_first && i < module->located.count; i++)
        is_first = module->located.items[i] != context;
    is_first = is_first && vec_push(&module->located, context);
    checker_unlock();
    return is_first ? module : NULL;
}

/* By the time that a footprint arrives, the module may be gone. Now it is loaded, so asking does
 * not wait. */
void variables_note_kernel(const struct context *context, const struct kernel_origin *origin)
{
    const struct module_variables *module =
        checker_is_running() ? begin_locating(origin->module->handle, context->name.handle) : NULL;

    if (!module)
        return;
    vec_for_each (variable, &module->list.all) {
        enum race_memory_kind kind = variable->is_managed ? RACE_MANAGED : RACE_DEVICE_VARIABLE;
        const struct driver *driver = agent.driver;
        cu_address start;

        if (!variable->is_reached || is_moved(module, variable))
            continue;
        if (module->owner
                ? driver->module_get_global(&start, NULL, module->handle, variable->name)
                : driver->library_get_global(&start, NULL, module->handle, variable->name))
            agent_log("the driver does not know the variable %s", variable->name);
        else
            add_located(module, variable->name,
                        (struct race_region){start, variable->size, kind, 0}, context->name.handle);
    }
}

/* The driver cannot say which library a module came from. Asking a library for its module loads
 * it, so only those with such a variable are asked. */
static const struct module_variables *find_library(cu_module wanted, const char *name)
{
    const struct module_variables *found = NULL;
    VEC(void *) libraries = {0};
    cu_module module;

    checker_lock();
    vec_for_each (library, &modules)
        if (!(*library)->owner && find_variable(*library, name))
            vec_push(&libraries, (*library)->handle);
    checker_unlock();
    vec_for_each (library, &libraries) {
        if (found || agent.driver->library_get_module(&module, *library) || module != wanted)
            continue;
        checker_lock();
        found = find_module(*library);
        checker_unlock();
    }
    vec_free(&libraries);
    return found;
}

static cu_result answer(const struct checked_call *call, uint64_t start, uint64_t size)
{
    uint64_t *start_out = call_pointer(call, 0), *size_out = call_pointer(call, 1);

    if (start_out)
        *start_out = start;
    if (size_out)
        *size_out = size;
    return CUDA_OK;
}

cu_result variables_get(struct checked_call *call)
{
    const char *name = call_pointer(call, 3);
    struct checked_call whole = *call;
    struct race_region region = {.kind = RACE_DEVICE_VARIABLE};

    if (!name || (!call->args[0] && !call->args[1]))
        return call_proceed(call);
    checker_lock();
    const struct module_variables *module = find_module(call_pointer(call, 2));
    checker_unlock();
    if (!module && call->variant & MEMORY_OF_MODULE)
        module = find_library(call_pointer(call, 2), name);

    const struct variable *variable = module ? find_variable(module, name) : NULL;
    if (variable && is_moved(module, variable))
        return answer(call, (uintptr_t)module->store + variable->offset, variable->size);

    whole.args[0] = (uintptr_t)&region.start;
    whole.args[1] = (uintptr_t)&region.size;
    cu_result result = call_proceed(&whole);
    if (result)
        return result;
    if (call->variant & MEMORY_IS_MANAGED || memory_query(region.start).kind == RACE_MANAGED)
        region.kind = RACE_MANAGED;
    if (module)
        add_located(module, name, region, memory_current_context());
    return answer(call, region.start, region.size);
}

/* Passing through here starts the checker, before the agent's events. */
cu_result variables_load(struct checked_call *call)
{
    return call_proceed(call);
}

/* Another thread's load may be given the handle and the addresses before the driver returns. */
cu_result variables_unload(struct checked_call *call)
{
    checker_lock();
    struct module_variables *module = find_module(call_pointer(call, 0));

    if (module)
        unlist(module);
    checker_unlock();

    cu_result result = call_proceed(call);
    if (!result || !module) {
        release(module);
        return result;
    }
    checker_lock();
    enlist(module);
    checker_unlock();
    return result;
}

/* Needs the lock. Unlists and gives one of the context's own modules, or NULL. */
static struct module_variables *take_owned(cu_context context)
{
    vec_for_each (place, &modules) {
        struct module_variables *module = *place;

        for (size_t i = module->located.count; i--;)
            if (module->located.items[i] == context)
                vec_remove(&module->located, i);
        if (module->owner == context) {
            unlist(module);
            return module;
        }
    }
    return NULL;
}

void variables_forget_context(cu_context context)
{
    struct module_variables *module;

    stores_forget_context(context);
    do {
        checker_lock();
        module = take_owned(context);
        checker_unlock();
        release(module);
    } while (module);
}
