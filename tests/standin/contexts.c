/* Contexts. */
#include "standin/standin.h"

enum { MAX_DEPTH = 8 };

/* The primary contexts come first. */
struct CUctx_st all_contexts[MAX_CONTEXTS];
static __thread CUcontext stack[MAX_DEPTH];
static __thread int depth;

CUcontext context_home(CUcontext context)
{
    return context->primary ? context->primary : context;
}

CUcontext context_current_handle(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult context_current(CUcontext *home)
{
    CUcontext current = context_current_handle();

    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    *home = context_home(current);
    return current->alive ? (*home)->fault : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static CUcontext context_begin(CUcontext context, CUdevice device)
{
    static unsigned long long ids;

    device_arch(device);
    *context = (struct CUctx_st){.alive = true,
                                 .is_primary = context < all_contexts + MAX_GPUS,
                                 .device = device,
                                 .id = ++ids,
                                 .retains = context->retains};
    stream_new(context);
    return context;
}

static CUcontext context_new(CUdevice device)
{
    for (size_t i = MAX_GPUS; i < MAX_CONTEXTS; i++)
        if (!all_contexts[i].alive)
            return context_begin(&all_contexts[i], device);
    misuse("too many contexts");
}

/* Work that nobody waited for is dropped. */
static void context_end(CUcontext context)
{
    if (!context->alive)
        return;
    kernels_await(context);
    modules_end(context);
    while (context->streams.count)
        stream_free(context->streams.items[0]);
    memory_end(context);
    vec_free(&context->streams);
    context->alive = false;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER();
    *pctx = &all_contexts[dev];
    if (!(*pctx)->alive) {
        journal("open", "context");
        context_begin(*pctx, dev);
    }
    (*pctx)->retains++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    ENTER();
    require(all_contexts[dev].retains > 0, "the context was not retained");
    if (!--all_contexts[dev].retains)
        context_end(&all_contexts[dev]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev)
{
    ENTER();
    context_end(&all_contexts[dev]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    ENTER();
    *flags = 0;
    *active = all_contexts[dev].alive;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                        CUdevice dev)
{
    ENTER();
    require(!ctxCreateParams && !flags, "options are not modelled");
    journal("open", "context");
    *pctx = context_new(dev);
    return cuCtxPushCurrent_v2(*pctx);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    ENTER();
    if (ctx->is_primary)
        return CUDA_ERROR_INVALID_CONTEXT;
    require(ctx->alive, "the context is already destroyed");
    depth -= context_current_handle() == ctx;
    context_end(ctx);
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxCreate(CUgreenCtx *phCtx, CUdevResourceDesc desc, CUdevice dev, unsigned flags)
{
    ENTER();
    require(!desc && !flags, "resources are not modelled");
    CUcontext green = context_new(dev);

    *phCtx = (CUgreenCtx)green;
    return cuDevicePrimaryCtxRetain(&green->primary, dev);
}

CUresult cuCtxFromGreenCtx(CUcontext *pContext, CUgreenCtx hCtx)
{
    *pContext = (CUcontext)hCtx;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx hCtx)
{
    ENTER();
    TRY(cuCtxDestroy_v2((CUcontext)hCtx));
    return cuDevicePrimaryCtxRelease_v2(((CUcontext)hCtx)->device);
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    ENTER();
    require(ctx->alive || ctx->is_primary, "the context is destroyed");
    require(depth < MAX_DEPTH, "contexts are pushed and not popped");
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    ENTER();
    require(depth, "no context to pop");
    *pctx = stack[--depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER();
    depth -= depth > 0;
    return ctx ? cuCtxPushCurrent_v2(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    ENTER();
    *pctx = context_current_handle();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER_CONTEXT(context);
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    if (!ctx)
        return cuCtxGetDevice(device);
    *device = ctx->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    ENTER();
    require(ctx->alive || ctx->is_primary, "the context is destroyed");
    *ctxId = ctx->id;
    return ctx->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* Controls are called with the driver up, so this cannot fail. */
static CUresult change_context(bool hang, CUresult fault, bool end)
{
    ENTER_CONTEXT(context);
    context->hung = hang;
    context->fault = fault;
    if (end)
        context_end(context);
    return CUDA_SUCCESS;
}

void standin_hang(void)
{
    change_context(true, CUDA_SUCCESS, false);
}

void standin_crash(void)
{
    change_context(false, CUDA_ERROR_ILLEGAL_ADDRESS, false);
}

void standin_end_context(void)
{
    change_context(false, CUDA_SUCCESS, true);
}
