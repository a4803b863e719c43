#include "checker/variables.h"

#include <unistd.h>

#include "agent/modules.h"
#include "checker/checker.h"
#include "checker/managed.h"
#include "checker/memory_rows.h"
#include "checker/places.h"
#include "checker/variable_modules.h"
#include "checker/variable_stores.h"

struct module_list variable_modules;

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
    if (!vec_push(&variable_modules.all, module) || !module->store)
        return;
    managed_begin_serving();
    vec_for_each (variable, &module->list.all)
        if (variable->is_movable)
            add(module, variable->name,
                (struct allocation){.region = {(uintptr_t)module->store + variable->offset,
                                               variable->size, .kind = RACE_MANAGED},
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

struct module_variables *variables_find_module(const void *handle)
{
    vec_for_each (module, &variable_modules.all)
        if ((*module)->handle == handle)
            return *module;
    return NULL;
}

/* Needs the lock. */
static void unlist(struct module_variables *module)
{
    vec_for_each (place, &variable_modules.all)
        if (*place == module)
            *place = variable_modules.all.items[--variable_modules.all.count];
    allocation_remove_module(module);
    module->located.count = 0;
}

/* The driver's managed memory belongs to no context. */
void variables_add_located(const struct module_variables *module, const char *name,
                           struct race_region region, cu_context context)
{
    checker_lock();
    add(module, name,
        (struct allocation){.region = region,
                            .context = region.kind == RACE_MANAGED ? NULL : context});
    checker_unlock();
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
    struct module_variables *module = variables_find_module(call_pointer(call, 0));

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
    vec_for_each (place, &variable_modules.all) {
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
