/* Places in the checked program's code, by name. */
#pragma once

#include "report/report.h"

/* All are NULL if the name is not known. */
struct code_name {
    const char *mangled;
    const char *full;      /* void ns::add<float>(float*) */
    const char *templated; /* ns::add<float> */
    const char *brief;     /* ns::add */
};

/* Whose a frame is in a Python program, from the one that says least to its user. */
enum python_owner { PYTHON_NOBODY, PYTHON_FRAMEWORK, PYTHON_PACKAGE, PYTHON_USER };

struct code_frame {
    struct code_name function;
    const char *file; /* NULL without line info */
    uint32_t line;
    const char *library; /* or program; NULL in a kernel, and in code that no file holds */
    uint64_t offset;     /* as objdump shows it; in a kernel, from its function's start */
    bool is_inlined;     /* into the next */
    bool is_systems;     /* it belongs to CUDA, the compiler, or the C and C++ libraries */
    bool is_script;
    enum python_owner python_owner;

    /* Stacks share their frames, so a suppression's condition is tried once on each. */
    const void *last_condition;
    bool met_condition;
};

/* Zeroed, it is not known. */
struct code_place {
    struct code_frame **frames; /* the innermost first */
    size_t count;
    size_t headline; /* the first that is the user's; if none is, 0 */
    bool is_users;   /* one is */
    bool has_script;
};

struct code_name code_name_make(struct report *report, const char *mangled);

/* Sets whose it is, and gives the frame a copy of its file's path without . and .. in it. */
void code_frame_finish(struct report *report, struct code_frame *frame);

/* Chooses the headline. kernel is the one that the place launches, or NULL. */
void code_place_find_headline(struct code_place *place, const struct code_name *kernel);

/* A frame with nothing in it if the place is not known. */
const struct code_frame *code_place_headline(const struct code_place *place);

/* Whether it names the code as its user would: with a line, of no library's. */
bool code_place_has_own_line(const struct code_place *place);

const char *path_last_part(const char *path);
