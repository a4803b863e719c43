/* Modules, and libraries, which become a module in a context when that needs one. */
#include <stdio.h>

#include "splice/attribute.h"
#include "splice/image.h"
#include "splice/splice.h"
#include "standin/standin.h"

struct CUlib_st {
    const void *image; /* NULL if the handle is free */
    void *copy;        /* unless the caller promised to preserve it */
    struct CUkern_st kernels[MAX_KERNELS];
};

static struct CUmod_st modules[MAX_MODULES];
static struct CUlib_st libraries[MAX_MODULES];

static bool is_refused(const struct cubin *cubin)
{
    return fault_is("refuse") && cubin_find_symbol(cubin, SPLICE_SLOTS_SYMBOL) &&
           !cubin_find_symbol(cubin, "warpbee_canary");
}

static void module_fill(CUmodule module)
{
    const struct cubin *cubin = &module->cubin;
    size_t count = 0;

    variables_place(module);
    for (uint32_t i = 0; i < cubin->symbol_count && count < MAX_KERNELS; i++)
        if (cubin_symbol_is_kernel(cubin, i))
            module->functions[count++] = (struct CUfunc_st){HANDLE_FUNCTION, module, .symbol = i};
}

static CUresult module_new(CUcontext context, const void *image, CUlibrary library, CUmodule *out)
{
    CUmodule module = modules;
    struct bytes code;
    struct cubin cubin;

    require(!context_is_stuck(context), "loading a module would wait for ever");
    TRY(capture_check(context));
    TRY(code_select(image, device_arch(context->device), &code));
    if (cubin_open(code.data, code.size, &cubin, NULL) || is_refused(&cubin) ||
        cubin.arch != device_arch(context->device)) {
        free(code.data);
        return CUDA_ERROR_INVALID_IMAGE;
    }
    while (module->context)
        require(++module < modules + MAX_MODULES, "too many modules");
    *module = (struct CUmod_st){context, library, code, .cubin = cubin};
    module_fill(module);
    *out = module;
    return CUDA_SUCCESS;
}

static void module_end(CUmodule module)
{
    variables_end(module);
    free(module->image.data);
    *module = (struct CUmod_st){0};
}

void modules_end(CUcontext context)
{
    for (CUmodule module = modules; module < modules + MAX_MODULES; module++)
        if (module->context == context)
            module_end(module);
}

/* As the driver does, reports how much of each log was used. */
static void fill_outputs(unsigned count, const CUjit_option *options, void **values)
{
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) {
            require(values[i], "the log's size was overwritten by an earlier call");
            values[i] = NULL;
        }
    }
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    ENTER_CONTEXT(context);
    fill_outputs(numOptions, options, optionValues);
    return module_new(context, image, NULL, module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    struct image image;

    if (image_open_pointer(fatCubin, &image, NULL) || image.kind != IMAGE_FATBIN)
        return CUDA_ERROR_INVALID_IMAGE;
    return cuModuleLoadData(module, fatCubin);
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    struct bytes file;

    if (file_read(fname, CUBIN_MAX_BYTES, &file, NULL))
        return CUDA_ERROR_FILE_NOT_FOUND;
    CUresult result = cuModuleLoadData(module, file.data);
    free(file.data);
    return result;
}

CUmodule standin_load_unseen(const void *image)
{
    CUmodule module;

    require(!cuModuleLoadData(&module, image), "the image does not load");
    return module;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER();
    require(hmod->context && !hmod->library, "not a loaded module");
    TRY(context_drain(hmod->context));
    module_end(hmod);
    return CUDA_SUCCESS;
}

const char *function_name(CUfunction function)
{
    return cubin_symbol_name(&function->module->cubin, function->symbol);
}

unsigned function_record(CUfunction function, uint8_t attribute)
{
    const struct cubin *cubin = &function->module->cubin;
    Elf64_Shdr info = cubin_section(cubin, cubin_find_section(cubin, ".nv.info"));
    struct attribute record = {0};

    while (attribute_next(cubin->data + info.sh_offset, info.sh_size, &record))
        if (record.id == attribute && load_u32(record.data) == function->symbol)
            return load_u32(record.data + 4);
    return 0;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER();
    require(hmod->context, "not a loaded module");
    for (*hfunc = hmod->functions; *hfunc < hmod->functions + MAX_KERNELS; ++*hfunc)
        if ((*hfunc)->kind && !strcmp(function_name(*hfunc), name))
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

static void *image_copy(const void *pointer)
{
    struct image image;

    if (image_open_pointer(pointer, &image, NULL) || image.kind == IMAGE_OTHER)
        return NULL;
    void *copy = calloc(image.size + 1, 1);
    return copy ? memcpy(copy, image.data, image.size) : NULL;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions)
{
    ENTER();
    CUlibrary place = libraries;
    bool preserved = false;

    fill_outputs(numJitOptions, jitOptions, jitOptionsValues);
    for (unsigned i = 0; i < numLibraryOptions; i++) {
        preserved |= libraryOptions[i] == CU_LIBRARY_BINARY_IS_PRESERVED;
        if (libraryOptions[i] == CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE)
            journal("table", libraryOptionValues[i]);
    }
    while (place->image)
        require(++place < libraries + MAX_MODULES, "too many libraries");
    place->copy = preserved ? NULL : image_copy(code);
    place->image = preserved ? code : place->copy;
    *library = place;
    return place->image ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, CUjit_option *jitOptions,
                               void **jitOptionsValues, unsigned numJitOptions,
                               CUlibraryOption *libraryOptions, void **libraryOptionValues,
                               unsigned numLibraryOptions)
{
    struct bytes file;

    for (unsigned i = 0; i < numLibraryOptions; i++)
        if (libraryOptions[i] == CU_LIBRARY_BINARY_IS_PRESERVED)
            return CUDA_ERROR_INVALID_VALUE;
    if (file_read(fileName, CUBIN_MAX_BYTES, &file, NULL))
        return CUDA_ERROR_FILE_NOT_FOUND;
    CUresult result =
        cuLibraryLoadData(library, file.data, jitOptions, jitOptionsValues, numJitOptions,
                          libraryOptions, libraryOptionValues, numLibraryOptions);
    free(file.data);
    return result;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER();
    require(library->image, "not a loaded library");
    for (CUmodule module = modules; module < modules + MAX_MODULES; module++) {
        if (module->library == library) {
            TRY(context_drain(module->context));
            module_end(module);
        }
    }
    free(library->copy);
    *library = (struct CUlib_st){0};
    return CUDA_SUCCESS;
}

static CUresult library_module(CUlibrary library, CUcontext context, CUmodule *out)
{
    require(library->image, "not a loaded library");
    for (*out = modules; *out < modules + MAX_MODULES; ++*out)
        if ((*out)->library == library && (*out)->context == context)
            return CUDA_SUCCESS;
    /* The driver's own lazy loading does not break a capture. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuThreadExchangeStreamCaptureMode(&mode);
    CUresult result = module_new(context, library->image, library, out);
    cuThreadExchangeStreamCaptureMode(&mode);
    return result;
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    ENTER_CONTEXT(context);
    return library_module(library, context, pMod);
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    ENTER();
    CUkernel kernel = library->kernels;

    while (kernel->kind && strcmp(kernel->name, name) != 0)
        require(++kernel < library->kernels + MAX_KERNELS, "too many kernels");
    *kernel = (struct CUkern_st){HANDLE_KERNEL, .library = library};
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    *pKernel = kernel;
    return CUDA_SUCCESS;
}

CUresult function_resolve(void *handle, CUcontext context, CUfunction *out)
{
    CUkernel kernel = handle;
    CUmodule module;

    *out = handle;
    if (!handle || !kernel->kind)
        return CUDA_ERROR_INVALID_HANDLE;
    if (kernel->kind == HANDLE_FUNCTION)
        return (*out)->module->context == context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    TRY(library_module(kernel->library, context, &module));
    return cuModuleGetFunction(out, module, kernel->name);
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    ENTER_CONTEXT(context);
    return function_resolve(kernel, context, pFunc);
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc)
{
    *name = hfunc->name;
    return hfunc->kind == HANDLE_KERNEL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel)
{
    *pLib = kernel->library;
    return kernel->kind == HANDLE_KERNEL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    if (hfunc->kind != HANDLE_FUNCTION)
        return CUDA_ERROR_INVALID_HANDLE;
    *name = function_name(hfunc);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    *hmod = hfunc->module;
    return hfunc->kind == HANDLE_FUNCTION ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER();
    if (attrib == CU_FUNC_ATTRIBUTE_NUM_REGS)
        *pi = (int)function_record(hfunc, ATTRIBUTE_REGISTERS);
    else if (attrib == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
        *pi = (int)function_record(hfunc, ATTRIBUTE_STACK_SIZE);
    else if (attrib == CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)
        *pi = (int)hfunc->module->constant_bytes;
    else if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && hfunc->shared_limit)
        *pi = hfunc->shared_limit;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev)
{
    CUfunction function;

    ENTER_CONTEXT(context);
    require(context->device == dev, "only the current device is modelled");
    TRY(function_resolve(kernel, context, &function));
    return cuFuncGetAttribute(pi, attrib, function);
}
