/* The loaded modules and libraries, with their variables. */
#pragma once

#include "checker/allocations.h"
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

extern struct module_list {
    VEC(struct module_variables *) all;
} variable_modules;

/* Needs the lock. NULL if its load was not seen. */
struct module_variables *variables_find_module(const void *handle);

/* Records where the driver has put a variable. Must not have the lock. */
void variables_add_located(const struct module_variables *module, const char *name,
                           struct race_region region, cu_context context);
