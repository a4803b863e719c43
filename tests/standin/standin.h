/* The stand-in's insides. One lock covers every call. */
#pragma once

/* Declares every version of each function under its exported name. */
#define __CUDA_API_VERSION_INTERNAL
#pragma GCC visibility push(default)
#include <cuda.h>

#include "standin/controls.h"
#pragma GCC visibility pop

#include <stdbool.h>
#include <string.h>

#include "base/file.h"
#include "base/util.h"
#include "base/vec.h"
#include "splice/cubin.h"

enum { MAX_GPUS = 4, MAX_CONTEXTS = 16, MAX_MODULES = 64, MAX_KERNELS = 8, SM_COUNT = 132 };

struct allocation {
    uint8_t *data;
    size_t size;
    enum { MEMORY_DEVICE, MEMORY_PINNED, MEMORY_REGISTERED } kind;
};

enum { MAX_PARAMETER_BYTES = 256 };

/* A launch, or with no function a copy. */
struct work {
    CUfunction function;
    uint64_t grid_id;
    unsigned grid[3], block[3];
    void **arguments; /* as given, until they are packed */
    uint8_t parameters[MAX_PARAMETER_BYTES];
    void *to;
    const void *from;
    size_t size;
    uint64_t number, awaited; /* its own, and that of work that must be done first */
    void *staged;             /* a copy of pageable memory, to free */
};

#define WORK_OF(source, parameters)                                                          \
    ((struct work){.grid = {(source)->gridDimX, (source)->gridDimY, (source)->gridDimZ},     \
                   .block = {(source)->blockDimX, (source)->blockDimY, (source)->blockDimZ}, \
                   .arguments = (parameters)})

typedef VEC(struct work) work_list;

struct CUstream_st {
    CUcontext context;
    work_list queue;
    bool capturing, capture_broken;
};

struct CUctx_st {
    bool alive, is_primary, hung;
    CUdevice device;
    CUcontext primary; /* of a green context, whose handle is also its CUgreenCtx */
    unsigned long long id;
    uint64_t last_grid_id;
    int retains;
    CUresult fault;
    VEC(struct allocation) memory;
    VEC(CUstream) streams; /* the first is the default one */
};

/* This and CUkern_st begin alike, since a launch takes either. */
struct CUfunc_st {
    enum handle_kind { HANDLE_NONE, HANDLE_FUNCTION, HANDLE_KERNEL } kind;
    CUmodule module;
    uint32_t symbol;
    unsigned block[3];  /* for cuLaunchGrid */
    uint64_t parameter; /* the same */
};

struct CUmod_st {
    CUcontext context; /* NULL if the handle is free */
    CUlibrary library;
    struct bytes image;
    struct cubin cubin;
    uint8_t *constants; /* bank 3 */
    size_t constant_bytes;
    struct CUfunc_st functions[MAX_KERNELS];
};

struct CUkern_st {
    enum handle_kind kind;
    CUlibrary library;
    char name[64];
};

/* A call's first statement. Returns early unless the driver is up, and else holds the lock. */
#define ENTER()                                                                 \
    __attribute__((cleanup(call_end))) CUresult entered = call_begin(__func__); \
    if (entered)                                                                \
    return entered

/* ENTER, and declares the current context. */
#define ENTER_CONTEXT(context) \
    ENTER();                   \
    CUcontext context = NULL;  \
    TRY(context_current(&(context)))

#define TRY(call)                \
    do {                         \
        CUresult tried = (call); \
        if (tried)               \
            return tried;        \
    } while (0)

CUresult call_begin(const char *name);
void call_end(const CUresult *entered);

/* Aborts unless the condition holds. */
#define require(condition, rule) ((condition) ? (void)0 : misuse(rule))
_Noreturn void misuse(const char *rule);

bool fault_is(const char *name);
void journal(const char *event, const char *detail);
unsigned device_arch(CUdevice device);

/* The context that holds the modules and memory: for a green one, its primary. */
CUcontext context_home(CUcontext context);
CUresult context_current(CUcontext *home);
CUcontext context_current_handle(void);

void *memory_new(CUcontext context, size_t size, int kind);
void *memory_find(CUcontext context, uint64_t address, size_t size, int kind);
void memory_delete(CUcontext context, void *data);
void memory_end(CUcontext context);
bool memory_is_registered(const void *data, size_t size); /* any of it, with any context */

/* Device, pinned or registered memory: all that a kernel can reach. */
void *memory_reach(CUcontext context, uint64_t address, size_t size);

CUstream stream_new(CUcontext context);
CUresult stream_resolve(CUstream *stream);
CUresult stream_drain(CUstream stream);
CUresult stream_add(CUstream stream, struct work work);
/* The number of its last work that has yet to run, or 0. */
uint64_t stream_last_work(CUstream stream);
void stream_free(CUstream stream);

/* Whether it has a kernel that never ends. */
bool context_is_stuck(CUcontext context);

/* Runs all that is queued in a context. */
CUresult context_drain(CUcontext context);

/* For calls that a stream capture forbids, unless the thread is in relaxed mode. */
CUresult capture_check(CUcontext context);

void modules_end(CUcontext context);

/* The function that a CUfunction or CUkernel is in a context. */
CUresult function_resolve(void *handle, CUcontext context, CUfunction *out);
const char *function_name(CUfunction function);
unsigned function_record(CUfunction function, uint8_t attribute);
void work_take_arguments(struct work *work);
CUresult work_run(const struct work *work);

/* The cubin that an image gives a GPU, compiled or linked if need be. */
bool code_is_emulated(const struct cubin *cubin);
CUresult code_select(const void *image, unsigned arch, struct bytes *out);
