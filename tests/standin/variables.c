/* A module's __constant__, __device__ and __managed__ variables. Kernels find the last two through
 * addresses in constant bank 4. */
#include "standin/standin.h"

enum { SYMBOL_IS_MANAGED = 4, RELOCATION_ADDRESS = 2, RELOCATION_GENERIC_ADDRESS = 4 };

static uint8_t *place_section(CUmodule module, const char *name, size_t *size)
{
    uint32_t index = cubin_find_section(&module->cubin, name);
    Elf64_Shdr section = cubin_section(&module->cubin, index);

    if (!index || !section.sh_size)
        return NULL;
    uint8_t *bytes = memory_new(module->context, section.sh_size, MEMORY_DEVICE);

    if (cubin_section_has_bytes(&section))
        memcpy(bytes, module->cubin.data + section.sh_offset, section.sh_size);
    else
        memset(bytes, 0, section.sh_size);
    if (size)
        *size = section.sh_size;
    return module->sections[index] = bytes;
}

/* NULL for a symbol that is no variable. */
static uint8_t *symbol_address(CUmodule module, uint32_t index)
{
    Elf64_Sym symbol = cubin_symbol(&module->cubin, index);

    if (module->managed[index])
        return module->managed[index];
    if (symbol.st_shndx >= module->cubin.section_count || !module->sections[symbol.st_shndx])
        return NULL;
    return module->sections[symbol.st_shndx] + symbol.st_value;
}

static void place_managed(CUmodule module)
{
    for (uint32_t i = 0; i < module->cubin.symbol_count; i++) {
        Elf64_Sym symbol = cubin_symbol(&module->cubin, i);
        const uint8_t *initial = symbol_address(module, i);

        if (initial && symbol.st_other & SYMBOL_IS_MANAGED) {
            module->managed[i] = memory_new(module->context, symbol.st_size, MEMORY_MANAGED);
            gpu_write((uintptr_t)module->managed[i], initial, symbol.st_size);
        }
    }
}

static void relocate(CUmodule module, const Elf64_Shdr *table)
{
    uint8_t *target = module->sections[table->sh_info];
    Elf64_Rela entry;

    for (size_t at = 0; target && at + sizeof entry <= table->sh_size; at += sizeof entry) {
        memcpy(&entry, module->cubin.data + table->sh_offset + at, sizeof entry);
        uint64_t address =
            (uintptr_t)symbol_address(module, ELF64_R_SYM(entry.r_info)) + entry.r_addend;

        if (ELF64_R_TYPE(entry.r_info) == RELOCATION_ADDRESS ||
            ELF64_R_TYPE(entry.r_info) == RELOCATION_GENERIC_ADDRESS)
            memcpy(target + entry.r_offset, &address, sizeof address);
    }
}

void variables_place(CUmodule module)
{
    const struct cubin *cubin = &module->cubin;

    module->sections = calloc(cubin->section_count + 1, sizeof *module->sections);
    module->managed = calloc(cubin->symbol_count + 1, sizeof *module->managed);
    require(module->sections && module->managed, "out of memory");
    module->constants = place_section(module, ".nv.constant3", &module->constant_bytes);
    module->addresses = place_section(module, ".nv.constant4", &module->address_bytes);
    place_section(module, ".nv.global", NULL);
    place_section(module, ".nv.global.init", NULL);
    place_managed(module);
    for (uint32_t i = 0; i < cubin->section_count; i++) {
        Elf64_Shdr section = cubin_section(cubin, i);

        if (section.sh_type == SHT_RELA && section.sh_info < cubin->section_count)
            relocate(module, &section);
    }
}

static void delete_all(CUcontext context, uint8_t **places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (places[i])
            memory_delete(context, places[i]);
    free(places);
}

void variables_end(CUmodule module)
{
    delete_all(module->context, module->sections, module->cubin.section_count);
    delete_all(module->context, module->managed, module->cubin.symbol_count);
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ENTER_CONTEXT(context);
    require(hmod->context == context, "the module is not in the current context");
    uint32_t index = cubin_find_symbol(&hmod->cubin, name);

    if (!index || !symbol_address(hmod, index))
        return CUDA_ERROR_NOT_FOUND;
    if (dptr)
        *dptr = (uintptr_t)symbol_address(hmod, index);
    if (bytes)
        *bytes = cubin_symbol(&hmod->cubin, index).st_size;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    CUmodule module;

    TRY(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal_v2(dptr, bytes, module, name);
}

/* Unlike the real driver, each context has its own. */
CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    CUmodule module;

    ENTER();
    TRY(cuLibraryGetModule(&module, library));
    if (!module->managed[cubin_find_symbol(&module->cubin, name)])
        return CUDA_ERROR_NOT_FOUND;
    return cuModuleGetGlobal_v2(dptr, bytes, module, name);
}
