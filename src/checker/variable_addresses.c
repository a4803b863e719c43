/* Where variables are: asked of the driver for a module's first kernel, and by the program. */
#include "agent/agent.h"
#include "agent/modules.h"
#include "checker/checker.h"
#include "checker/memory_query.h"
#include "checker/memory_rows.h"
#include "checker/variable_modules.h"
#include "checker/variables.h"

static bool is_moved(const struct module_variables *module, const struct variable *variable)
{
    return module->store && variable->is_movable;
}

static const struct variable *find_variable(const struct module_variables *module, const char *name)
{
    vec_for_each (variable, &module->list.all)
        if (!strcmp(variable->name, name))
            return variable;
    return NULL;
}

/* NULL unless this is the module's first kernel in the context. */
static const struct module_variables *begin_locating(const void *handle, cu_context context)
{
    checker_lock();
    struct module_variables *module = variables_find_module(handle);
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
            variables_add_located(module, variable->name,
                                  (struct race_region){start, variable->size, kind, 0},
                                  context->name.handle);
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
    vec_for_each (library, &variable_modules.all)
        if (!(*library)->owner && find_variable(*library, name))
            vec_push(&libraries, (*library)->handle);
    checker_unlock();
    vec_for_each (library, &libraries) {
        if (found || agent.driver->library_get_module(&module, *library) || module != wanted)
            continue;
        checker_lock();
        found = variables_find_module(*library);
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
    const struct module_variables *module = variables_find_module(call_pointer(call, 2));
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
        variables_add_located(module, name, region, memory_current_context());
    return answer(call, region.start, region.size);
}
