/* Modules and their functions. */
#include "splice/attribute.h"
#include "splice/image.h"
#include "splice/splice.h"
#include "standin/standin.h"

struct CUmod_st all_modules[MAX_MODULES];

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

CUresult module_new(CUcontext context, const void *image, CUlibrary library, CUmodule *out)
{
    CUmodule module = all_modules;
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
        require(++module < all_modules + MAX_MODULES, "too many modules");
    *module = (struct CUmod_st){context, library, code, .cubin = cubin};
    module_fill(module);
    *out = module;
    return CUDA_SUCCESS;
}

void module_end(CUmodule module)
{
    variables_end(module);
    free(module->image.data);
    *module = (struct CUmod_st){0};
}

void modules_end(CUcontext context)
{
    for (CUmodule module = all_modules; module < all_modules + MAX_MODULES; module++)
        if (module->context == context)
            module_end(module);
}

/* As the driver does, reports how much of each log was used. */
void jit_fill_outputs(unsigned count, const CUjit_option *options, void **values)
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
    jit_fill_outputs(numOptions, options, optionValues);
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
