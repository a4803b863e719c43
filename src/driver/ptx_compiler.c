#include "driver/ptx_compiler.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define COMPILER_LIBRARY "libnvidia-ptxjitcompiler.so.1"

struct compiler {
    int (*create)(void **job, size_t length, const char *ptx);
    int (*compile)(void *job, int count, const char *const *options);
    int (*get_size)(void *job, size_t *size);
    int (*get_cubin)(void *job, void *cubin);
    int (*destroy)(void **job);
};

static int compile(const struct compiler *compiler, void *job, const char *option,
                   struct bytes *cubin, struct error *error)
{
    size_t size = 0;
    int result = compiler->compile(job, 1, &option);

    if (result || compiler->get_size(job, &size) || !size)
        return error_set(error, EINVAL, "the driver's compiler refused its PTX (error %d)", result);
    *cubin = (struct bytes){malloc(size), size};
    if (cubin->data && !compiler->get_cubin(job, cubin->data))
        return 0;
    free(cubin->data);
    *cubin = (struct bytes){0};
    return error_no_memory(error);
}

int ptx_compile(unsigned arch, char variant, const char *ptx, size_t length, struct bytes *cubin,
                struct error *error)
{
    /* Never closed: the driver loads it for good, too. */
    void *library = dlopen(COMPILER_LIBRARY, RTLD_NOW | RTLD_LOCAL), *job = NULL;
    struct compiler compiler = {0};
    char option[32];

    snprintf(option, sizeof option, "--gpu-name=sm_%u%.1s", arch, &variant);
    if (library)
        compiler = (struct compiler){
            dlsym(library, "nvPTXCompilerCreate"),
            dlsym(library, "nvPTXCompilerCompile"),
            dlsym(library, "nvPTXCompilerGetCompiledProgramSize"),
            dlsym(library, "nvPTXCompilerGetCompiledProgram"),
            dlsym(library, "nvPTXCompilerDestroy"),
        };
    if (!compiler.create || !compiler.compile || !compiler.get_size || !compiler.get_cubin ||
        !compiler.destroy) {
        (void)dlerror(); /* or the application would find it */
        return error_set(error, ENOENT, COMPILER_LIBRARY " is missing or too old");
    }
    if (compiler.create(&job, length, ptx))
        return error_no_memory(error);

    int status = compile(&compiler, job, option, cubin, error);
    compiler.destroy(&job);
    return status;
}
