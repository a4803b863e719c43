#include "checker/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "agent/agent.h"
#include "base/util.h"
#include "checker/static_runtime.h"

static struct extent own, cudas[16];
static _Atomic size_t cuda_count;

/* The linker marks the ends of the section. */
extern const char __start_calls_of_program[] __attribute__((visibility("hidden")));
extern const char __stop_calls_of_program[] __attribute__((visibility("hidden")));

__attribute__((noinline, section("calls_of_program"), no_sanitize("address", "undefined"))) void
library_call_program(void *function, uint64_t a, uint64_t b, uint64_t c)
{
    ((void (*)(uint64_t, uint64_t, uint64_t))function)(a, b, c);
    __asm__ volatile(""); /* it must be no tail call itself */
}

static bool calls_program(uint64_t address)
{
    return address >= (uintptr_t)__start_calls_of_program &&
           address < (uintptr_t)__stop_calls_of_program;
}

static struct extent extent_of(const struct dl_phdr_info *library)
{
    struct extent extent = {UINT64_MAX, 0};

    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uint64_t start = library->dlpi_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD)
            extent = (struct extent){min_u64(extent.start, start),
                                     max_u64(extent.end, start + segment->p_memsz)};
    }
    return extent;
}

/* Python's wheels put a hash after the name, as in libgomp-a34b3233.so.1. */
static enum library_kind kind_of(const char *path, struct extent extent)
{
    static const struct {
        const char *stem;
        enum library_kind kind;
    } known[] = {
        {"libcuda", LIBRARY_CUDA},
        {"libcudart", LIBRARY_CUDA},
        {"libnvidia", LIBRARY_CUDA},
        {"libcublas", LIBRARY_CUDA},
        {"libcublasLt", LIBRARY_CUDA},
        {"libcufft", LIBRARY_CUDA},
        {"libcurand", LIBRARY_CUDA},
        {"libcusolver", LIBRARY_CUDA},
        {"libcusparse", LIBRARY_CUDA},
        {"libgomp", LIBRARY_THREAD_POOL},
        {"libomp", LIBRARY_THREAD_POOL},
        {"libiomp5", LIBRARY_THREAD_POOL},
        {"libnvomp", LIBRARY_THREAD_POOL},
        {"libtbb", LIBRARY_THREAD_POOL},
        {"libopenblas", LIBRARY_THREAD_POOL},
        {"libscipy_openblas64_", LIBRARY_THREAD_POOL},
    };
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    size_t length = strcspn(name, ".-");

    if (extent_holds(extent, (uintptr_t)&own))
        return LIBRARY_OWN;
    for (size_t i = 0; i < ARRAY_COUNT(known); i++)
        if (strlen(known[i].stem) == length && !strncmp(name, known[i].stem, length))
            return known[i].kind;
    return LIBRARY_APPLICATION;
}

#if __GLIBC_PREREQ(2, 35)

/* This takes no lock. A forked child may find that of dl_iterate_phdr taken for good. */
enum library_kind library_kind_at(uint64_t address)
{
    struct dl_find_object found;

    if (calls_program(address) || _dl_find_object((void *)address, &found))
        return LIBRARY_APPLICATION;
    return kind_of(found.dlfo_link_map->l_name,
                   (struct extent){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end});
}

#else

struct search {
    uint64_t address;
    enum library_kind kind;
};

static int try_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    struct search *search = argument;

    (void)size;
    if (!extent_holds(extent_of(library), search->address))
        return 0;
    search->kind = kind_of(library->dlpi_name, extent_of(library));
    return 1;
}

enum library_kind library_kind_at(uint64_t address)
{
    struct search search = {address, LIBRARY_APPLICATION};

    if (!calls_program(address))
        dl_iterate_phdr(try_library, &search);
    return search.kind;
}

#endif

static void remember_cuda(struct extent code)
{
    if (cuda_count == ARRAY_COUNT(cudas))
        return;
    cudas[cuda_count] = code;
    cuda_count++;
}

/* The program comes first. */
static int remember_static_runtime(struct dl_phdr_info *program, size_t size, void *unused)
{
    struct extent code = static_runtime_find("/proc/self/exe");

    (void)size, (void)unused;
    agent_log("race: the program's symbols show %lu bytes of the static runtime",
              code.end - code.start);
    if (code.end)
        remember_cuda(
            (struct extent){program->dlpi_addr + code.start, program->dlpi_addr + code.end});
    return 1;
}

static int remember(struct dl_phdr_info *library, size_t size, void *unused)
{
    enum library_kind kind = kind_of(library->dlpi_name, extent_of(library));

    (void)size, (void)unused;
    if (kind == LIBRARY_OWN)
        own = extent_of(library);
    if (kind == LIBRARY_CUDA)
        remember_cuda(extent_of(library));
    return 0;
}

void libraries_start(void)
{
    dl_iterate_phdr(remember_static_runtime, NULL);
    dl_iterate_phdr(remember, NULL);
}

bool library_is_own(uint64_t address)
{
    return extent_holds(own, address);
}

bool library_is_own_or_cudas(uint64_t address)
{
    for (size_t i = 0; i < cuda_count; i++)
        if (extent_holds(cudas[i], address))
            return true;
    return library_is_own(address) && !calls_program(address);
}
