/* Choosing, compiling and linking code, with the toolkit's ptxas and nvlink. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "splice/fatbin.h"
#include "splice/image.h"
#include "splice/splice.h"
#include "standin/standin.h"

struct CUlinkState_st {
    unsigned arch, max_registers;
    struct bytes cubin;
};

static bool run_tool(char **argv)
{
    pid_t child;
    int status;

    return !posix_spawn(&child, argv[0], NULL, NULL, argv, (char *[]){NULL}) &&
           waitpid(child, &status, 0) == child && !status;
}

/* Compiles PTX, or links a relocatable cubin. */
static CUresult build(const void *data, size_t size, bool is_ptx, struct CUlinkState_st *job)
{
    char folder[] = "/tmp/standin-XXXXXX", input[64], output[64], arch[32], registers[32];

    require(mkdtemp(folder), "no temporary folder");
    snprintf(input, sizeof input, "%s/in.%s", folder, is_ptx ? "ptx" : "cubin");
    snprintf(output, sizeof output, "%s/out.cubin", folder);
    snprintf(arch, sizeof arch, "-arch=sm_%u", job->arch);
    snprintf(registers, sizeof registers, "-maxrregcount=%u", job->max_registers);
    char *argv[] = {is_ptx ? TOOLKIT_BIN "/ptxas" : TOOLKIT_BIN "/nvlink",
                    arch,
                    input,
                    "-o",
                    output,
                    job->max_registers ? registers : NULL,
                    NULL};
    bool built = !file_write(input, data, size, NULL) && run_tool(argv) &&
                 !file_read(output, CUBIN_MAX_BYTES, &job->cubin, NULL);

    unlink(input);
    unlink(output);
    rmdir(folder);
    return built ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

enum { EMULATED_ARCH = 90, ARCH_IN_FLAGS = offsetof(Elf64_Ehdr, e_flags) + 1 };

bool code_is_emulated(const struct cubin *cubin)
{
    return cubin->arch == EMULATED_ARCH || cubin->header.e_entry == EMULATED_ARCH;
}

/* PTX that another GPU accepts is compiled again for the emulator, and labelled as that GPU's. */
static CUresult compile(const char *text, size_t size, struct CUlinkState_st *job)
{
    struct CUlinkState_st emulated = {EMULATED_ARCH, .max_registers = job->max_registers};

    if (fault_is("refuse-ptx") &&
        memmem(text, size, SPLICE_SLOTS_SYMBOL, strlen(SPLICE_SLOTS_SYMBOL)))
        return CUDA_ERROR_INVALID_PTX;
    CUresult result = build(text, size, true, job);

    if (result || job->arch == EMULATED_ARCH || build(text, size, true, &emulated))
        return result;
    free(job->cubin.data);
    job->cubin = emulated.cubin;
    job->cubin.data[ARCH_IN_FLAGS] = job->arch;
    job->cubin.data[offsetof(Elf64_Ehdr, e_entry)] = EMULATED_ARCH;
    return CUDA_SUCCESS;
}

static CUresult take_plain(const void *data, size_t size, struct CUlinkState_st *job)
{
    struct cubin cubin;

    if (!cubin_has_magic(data, size))
        return compile(data, strnlen(data, size), job);
    if (cubin_open(data, size, &cubin, NULL))
        return CUDA_ERROR_INVALID_IMAGE;
    if (cubin.relocatable)
        return build(data, size, false, job);
    job->cubin = (struct bytes){malloc(size), size};
    require(job->cubin.data, "out of memory");
    memcpy(job->cubin.data, data, size);
    return CUDA_SUCCESS;
}

static CUresult take_fatbin(const struct image *image, struct CUlinkState_st *job)
{
    struct fatbin fatbin = {image->data, image->size};
    struct fatbin_entry entry = {0}, best = {0};
    struct bytes content;

    while (fatbin_next(&fatbin, &entry))
        if (entry.kind == FATBIN_CUBIN ? entry.arch == job->arch && !getenv("CUDA_FORCE_PTX_JIT")
                                       : entry.arch <= job->arch && best.kind != FATBIN_CUBIN)
            best = entry;
    if (!best.payload || fatbin_unpack(&best, &content, NULL))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    CUresult result = take_plain(content.data, content.size, job);
    free(content.data);
    return result;
}

static CUresult take_image(const void *pointer, struct CUlinkState_st *job)
{
    struct image image;

    if (image_open_pointer(pointer, &image, NULL) || image.kind == IMAGE_OTHER)
        return CUDA_ERROR_INVALID_IMAGE;
    if (image.kind != IMAGE_FATBIN)
        return take_plain(image.data, image.size, job);
    CUresult result = take_fatbin(&image, job);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && image.link_inputs)
        return take_image(image.link_inputs[0], job);
    return result;
}

CUresult code_select(const void *image, unsigned arch, struct bytes *out)
{
    struct CUlinkState_st job = {.arch = arch};
    CUresult result = take_image(image, &job);

    *out = job.cubin;
    return result;
}

CUresult cuLinkCreate_v2(unsigned numOptions, CUjit_option *options, void **optionValues,
                         CUlinkState *stateOut)
{
    ENTER_CONTEXT(context);
    *stateOut = calloc(1, sizeof **stateOut);
    require(*stateOut, "out of memory");
    (*stateOut)->arch = device_arch(context->device);
    for (unsigned i = 0; i < numOptions; i++)
        if (options[i] == CU_JIT_MAX_REGISTERS)
            (*stateOut)->max_registers = (uintptr_t)optionValues[i];
    journal("link", (*stateOut)->max_registers ? "with a register limit" : "plainly");
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                          const char *name, unsigned numOptions, CUjit_option *options,
                          void **optionValues)
{
    ENTER();
    require(!state->cubin.data && name && !numOptions && !options && !optionValues,
            "only one plain input is modelled");
    require(type != CU_JIT_INPUT_PTX || !((char *)data)[size - 1], "PTX must end with a NUL");
    require((type == CU_JIT_INPUT_CUBIN) == cubin_has_magic(data, size), "wrong input type");
    return take_image(data, state);
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    *cubinOut = state->cubin.data;
    *sizeOut = state->cubin.size;
    return state->cubin.data ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    free(state->cubin.data);
    free(state);
    return CUDA_SUCCESS;
}
