/* Runs a probe as a kernel of its own. */
#pragma once

#include "abi/launch.h"
#include "abi/map.h"
#include "abi/probe.h"
#include "ir/ir.h"
#include "verify/verified.h"

enum exec_backend {
    EXEC_INTERP, /* the bytecode, thread by thread, on the reference interpreter */
    EXEC_IR,     /* the intermediate form, warp by warp, on the CPU */
    EXEC_SASS,   /* machine code, spliced into an empty kernel on the GPU */
    EXEC_PTX,    /* PTX, spliced into an empty kernel, which the driver compiles */
};

/* Gets the records of the rings once a launch is over; each launch begins with empty rings.
 * For ROLE_PRINTS, data is the formatted text. take may be NULL. */
struct exec_sink {
    void (*take)(void *context, const struct map *ring, const void *data, uint32_t size);
    void *context;
};

struct exec_job {
    const struct probe *probe;
    const struct ir_program *program; /* not needed by EXEC_INTERP */
    const struct map_set *maps;       /* laid out */
    struct launch launch;
    struct exec_sink events;
    const struct verified_program *verified; /* lets EXEC_INTERP run helpers over a warp */
};

struct executor;

/* The GPU's back ends open a context, or fail with -ENODEV and the cause if there is no usable GPU.
 */
int executor_new(enum exec_backend backend, struct executor **out, struct error *error);
void executor_free(struct executor *executor);

/* values holds the maps' primary_bytes, before and after. */
int executor_run(struct executor *executor, const struct exec_job *job, uint8_t *values,
                 struct error *error);

/* Anything that runs jobs as executor_run does, so that tests can bring a back end of their own. */
struct exec_runner {
    int (*run)(void *context, const struct exec_job *job, uint8_t *values, struct error *error);
    void *context;
};

struct exec_runner executor_runner(struct executor *executor);

/* Reads "interp", "ir", "sass" or "ptx". */
int exec_backend_parse(const char *name, enum exec_backend *out, struct error *error);
