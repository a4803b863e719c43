/* Libraries, which become a module in a context when that needs one. */
#include <stdio.h>

#include "splice/image.h"
#include "standin/standin.h"

struct CUlib_st {
    const void *image; /* NULL if the handle is free */
    void *copy;        /* unless the caller promised to preserve it */
    struct CUkern_st kernels[MAX_KERNELS];
};

static struct CUlib_st libraries[MAX_MODULES];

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

    jit_fill_outputs(numJitOptions, jitOptions, jitOptionsValues);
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
    for (CUmodule module = all_modules; module < all_modules + MAX_MODULES; module++) {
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
    for (*out = all_modules; *out < all_modules + MAX_MODULES; ++*out)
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
