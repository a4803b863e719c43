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

enum { MAX_GPUS = 4, MAX_CONTEXTS = 16, MAX_MODULES = 64, MAX_KERNELS = 32, SM_COUNT = 132 };

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
    MEMORY_MANAGED,
    MEMORY_DRIVER, /* the driver's own objects, which end with their context */
};

struct allocation {
    uint8_t *data;
    size_t size;
    enum memory_kind kind;
    uint8_t *gpu_view; /* the same bytes, past page protection; NULL if there is no such mapping */
    CUcontext context;
    unsigned long long id;
    unsigned host_flags; /* CU_MEMHOSTALLOC_* */
    bool is_mapping;     /* its pages are not the allocator's */
    CUmemoryPool pool;
    uint64_t freed_by, freed_in; /* the work and the stream's id, while it rests in its pool */
    int file;                    /* under STANDIN_SHARING, what holds device memory; else 0 */
    bool is_imported, syncs_copies;
};

enum { MAX_PARAMETER_BYTES = 1024 };

/* A launch if it has a function, else a host function, a wait for a value, a fill, a copy, or with
 * no size a mark. */
struct work {
    uint64_t number, awaited;  /* its own, and that of work that must be done first */
    CUcontext awaited_context; /* if set, all of its work up to that number must be */
    bool has_begun;

    CUfunction function;
    uint64_t grid_id;
    unsigned grid[3], block[3], shared_bytes;
    void **arguments, **extra; /* as given, until they are packed */
    uint8_t parameters[MAX_PARAMETER_BYTES];

    CUhostFn host_function;
    CUstreamCallback callback;
    CUstream callback_stream;
    void *data;

    struct work_side {
        uint64_t address, row_pitch, layer_pitch;
    } to, from;
    size_t size, rows, layers; /* size is a row's bytes */
    void *staged;              /* a copy of pageable memory, to free */
    unsigned element_size;     /* of the value, if it fills or waits */
    uint64_t value;
    bool waits_for_value;
    unsigned wait_flags;
};

#define WORK_OF(source, parameters)                                                          \
    ((struct work){.grid = {(source)->gridDimX, (source)->gridDimY, (source)->gridDimZ},     \
                   .block = {(source)->blockDimX, (source)->blockDimY, (source)->blockDimZ}, \
                   .arguments = (parameters)})

typedef VEC(struct work) work_list;

enum { MAX_CAPTURE_TIPS = 16 };

/* The nodes that whatever is captured next follows. */
struct capture_point {
    CUgraph graph;
    uint64_t id;
    CUgraphNode tips[MAX_CAPTURE_TIPS];
    size_t tip_count;
};

struct CUstream_st {
    CUcontext context;
    work_list queue;
    unsigned long long id;
    unsigned flags;
    int priority;
    uint64_t thread;   /* whose own stream it is, or 0 */
    bool is_destroyed; /* it has no handle, and lasts until its work is done */
    bool capturing, capture_broken;
    struct capture_point capture;
};

struct CUevent_st {
    CUcontext context;
    unsigned flags;
    uint64_t work;           /* its last record, or 0 */
    CUcontext whole_context; /* if it was recorded there, after all work up to that number */
    struct capture_point capture;
};

struct CUctx_st {
    bool alive, is_primary, hung;
    CUdevice device;
    CUcontext primary; /* of a green context, whose handle is also its CUgreenCtx */
    unsigned long long id;
    uint64_t last_grid_id;
    int retains, running_kernels;
    CUresult fault;
    VEC(struct allocation) memory;
    VEC(CUstream) streams; /* the first is the default one */
};

/* This and CUkern_st begin alike, since a launch takes either. */
struct CUfunc_st {
    enum handle_kind { HANDLE_NONE, HANDLE_FUNCTION, HANDLE_KERNEL } kind;
    CUmodule module;
    uint32_t symbol;
    int shared_limit;   /* for dynamic shared memory; 0 until it is set */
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
    uint8_t *addresses; /* bank 4 */
    size_t address_bytes;
    uint8_t **sections, **managed; /* where each section's bytes, and each managed symbol's, are */
    struct CUfunc_st functions[MAX_KERNELS];
};

struct CUkern_st {
    enum handle_kind kind;
    CUlibrary library;
    char name[512];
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

/* Lets other threads into the driver until call_wake, or for a moment. Any table may change. */
void call_pause(void);
void call_wake(void);
void driver_lock(void);
void driver_unlock(void);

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

extern struct CUctx_st all_contexts[MAX_CONTEXTS];
/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator. */
#define for_each_context(context) \
    for (CUcontext context = all_contexts; context < all_contexts + MAX_CONTEXTS; context++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *memory_new(CUcontext context, size_t size, enum memory_kind kind);
/* Makes memory known that the caller has mapped. These records last until the next change. */
struct allocation *memory_adopt(CUcontext context, struct allocation allocation);
void memory_delete(CUcontext context, void *data);
void memory_end(CUcontext context);
CUresult memory_check_room(size_t size);
/* Waits for the context first. kinds has a bit for each that the call accepts. */
CUresult memory_free(uint64_t address, unsigned kinds);

/* The live allocation, of any context, that holds the range; or NULL. */
struct allocation *memory_at(uint64_t address, size_t size);
/* The same for all that a context's kernels can reach, which includes what rests in a pool. */
struct allocation *memory_reach(CUcontext context, uint64_t address, size_t size);

/* The pages of pinned and managed memory. Releasing also takes registered memory. */
void host_pages_take(struct allocation *allocation);
void host_pages_release(const struct allocation *allocation);

/* Device memory and its handles under STANDIN_SHARING. Without that, nothing is taken. */
bool shared_pages_take(struct allocation *allocation);
void shared_pages_release(const struct allocation *allocation);
CUresult shared_handle_make(const struct allocation *allocation, CUipcMemHandle *out);
CUresult shared_handle_open(CUcontext context, CUipcMemHandle given, CUdeviceptr *out);

/* The GPU's way to memory, which page protection does not bind. What gpu_resolve gives is valid
 * until the next call, and a store there is made by then, or by gpu_settle. */
void *gpu_resolve(void *context, uint64_t address, size_t size);
void gpu_settle(void);
void gpu_read(void *to, uint64_t address, size_t size);
void gpu_write(uint64_t address, const void *from, size_t size);
void transfer_run(const struct work *work);
bool value_has_arrived(const struct work *work);

/* Every copy and every memset goes through one of these. */
CUresult copy_enqueue(const CUDA_MEMCPY3D *copy, CUstream stream);
struct work work_of_copy(const CUDA_MEMCPY3D *copy);
CUresult fill_enqueue(const CUDA_MEMSET_NODE_PARAMS *fill, CUstream stream);

/* Set during a _ptsz or _ptds entry, where a NULL stream is the thread's own. */
extern __thread bool call_is_per_thread;

CUstream stream_new(CUcontext context);
CUresult stream_resolve(CUstream *stream);
CUresult stream_drain(CUstream stream);
CUresult stream_add(CUstream stream, struct work work);
/* The number of its last work that has yet to run, or 0. */
uint64_t stream_last_work(CUstream stream);
void stream_free(CUstream stream);

/* Runs the work with that number and what it follows, or with `all` a context's up to it.
 * CUDA_ERROR_NOT_READY if a kernel hangs, and unless it waits, if the host holds it up. */
CUresult work_finish(uint64_t number, CUcontext all, bool waits);
uint64_t work_last_number(void);
/* NULL once it is done. */
CUstream work_stream(uint64_t number);

/* An eager driver starts all that can run. */
void work_hurry(void);
/* For work that another thread has done. */
void work_end(uint64_t number);

/* An eager driver's kernels each have a thread. */
bool driver_is_eager(void);
void kernel_begin(const struct work *work);
void kernels_await(CUcontext context);

/* Hands work to the driver's thread, which takes it off its stream when it is done. */
void host_function_begin(const struct work *work, CUresult status);
bool is_driver_thread(void);

/* Whether it has a kernel that never ends. */
bool context_is_stuck(CUcontext context);

/* Runs all that is queued in a context. */
CUresult context_drain(CUcontext context);

/* What a call does in a stream that is being captured. A wait may also draw its stream in. */
CUresult capture_node(CUstream stream, CUgraphNodeParams *parameters);
CUresult capture_work(CUstream stream, const struct work *work);
CUresult capture_record(CUstream stream, CUevent event, unsigned flags);
bool capture_involves(CUstream stream, CUevent event);
CUresult capture_wait(CUstream stream, CUevent event, unsigned flags);

CUresult break_captures(CUcontext context);
CUresult context_query(CUcontext context, uint64_t number, bool waits);

/* For calls that a stream capture forbids, unless the thread is in relaxed mode. */
CUresult capture_check(CUcontext context);

extern struct CUmod_st all_modules[MAX_MODULES];
CUresult module_new(CUcontext context, const void *image, CUlibrary library, CUmodule *out);
void module_end(CUmodule module);
void jit_fill_outputs(unsigned count, const CUjit_option *options, void **values);
void modules_end(CUcontext context);
void variables_place(CUmodule module);
void variables_end(CUmodule module);

/* The function that a CUfunction or CUkernel is in a context. */
CUresult function_resolve(void *handle, CUcontext context, CUfunction *out);
const char *function_name(CUfunction function);
unsigned function_record(CUfunction function, uint8_t attribute);
void work_take_arguments(struct work *work);
CUresult work_run(const struct work *work);

/* The cubin that an image gives a GPU, compiled or linked if need be. */
bool code_is_emulated(const struct cubin *cubin);
CUresult code_select(const void *image, unsigned arch, struct bytes *out);
