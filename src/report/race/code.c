#include "report/race/code.h"

#include "splice/demangle.h"
#include "splice/names.h"

/* These lists hold one glob a line. */
static const char system_libraries[] =
    "libcuda.so*\nlibcudart*\nlibnvidia-*\nlibcublas*\nlibcudnn*\nlibcufft*\nlibcufile*\n"
    "libcupti*\nlibcurand*\nlibcusolver*\nlibcusparse*\nlibcutensor*\nlibnccl*\nlibnpp*\n"
    "libnvjpeg*\nlibc.so*\nlibc-2.*\nlibm.so*\nlibpthread*\nld-linux*\nlibstdc++*\nlibc++*\n"
    "libgcc_s*\nlibasan*\nlibtsan*\nlibwarpbee-race*";

/* nvcc finds its headers from its own folder. */
static const char system_sources[] =
    "/usr/include/*\n/usr/local/cuda*/include/*\n/opt/cuda*/include/*\n*/bin/../*include/*\n"
    "*/targets/*-linux/include/*\n*/site-packages/nvidia/*/include/*\n*/include/c++/*\n"
    "*/include/crt/*\n*/include/cccl/*\n*/include/cuda_runtime.h\n*/lib/gcc/*\n*/lib/clang/*\n"
    "*/lib/llvm*/include/*\n*.cudafe1.*";

/* The static runtime has no line info, and its inner functions' names are scrambled. */
static const char system_functions[] =
    "libcudart_static_*\n__cuda*\ncudart::*\ncuda::*\nthrust::*\ncub::*\nstd::*\n__gnu_cxx::*";

/* What nvcc writes, and gives lines in the user's file. */
static const char generated_functions[] = "*__device_stub_*\n__cudaLaunch*\n__nv_*\n__sti__*";

static const char installed_packages[] = "*/site-packages/*\n*/dist-packages/*";

/* Packages that issue GPU work for others, and what they generate. */
static const char python_frameworks[] =
    "*-packages/torch/*\n*-packages/numpy/*\n*-packages/triton/*\n*-packages/cupy*\n"
    "*-packages/jax*\n*-packages/numba*\n*-packages/cuda/*\n*-packages/pycuda/*\n"
    "*-packages/tensorflow/*\n*/torchinductor_*\n<eval_with_key>*\n<frozen *";

static const char python_sources[] = "*/lib/python3.*/*\n*/lib64/python3.*/*\n*/python3*.zip/*";
static const char python_libraries[] =
    "python\npython3*\nlibpython3*\nlibffi*\nlibtorch*\nlibc10*\nlibgomp*\nlib*blas*\nlibmkl*";

static const char *keep(struct report *report, char *text, const char *fallback)
{
    const char *kept =
        text && strcmp(text, fallback) != 0 ? arena_strdup(&report->arena, text) : NULL;

    free(text);
    return kept ? kept : fallback;
}

struct code_name code_name_make(struct report *report, const char *mangled)
{
    struct code_name name = {0};

    if (!mangled || !*mangled)
        return name;
    name.mangled = arena_strdup(&report->arena, mangled);
    report->out_of_memory |= !name.mangled;
    if (!name.mangled)
        return name;
    name.full = keep(report, name_demangle(mangled), name.mangled);
    name.templated = keep(report, demangle(mangled, false), name.mangled);
    name.brief = keep(report, name_shorten(mangled), name.templated);
    return name;
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static bool is_among(const char *text, const char *globs)
{
    for (const char *end; text && *globs; globs = *end ? end + 1 : end) {
        end = strchrnul(globs, '\n');
        if (glob_matches(globs, end - globs, text))
            return true;
    }
    return false;
}

/* Such as cudaMemcpy, and the templates of that name in the runtime's header. */
static bool is_runtime_entry(const char *name)
{
    if (!name)
        return false;
    name += strspn(name, "_");
    return !strncmp(name, "cuda", 4) && name[4] >= 'A' && name[4] <= 'Z';
}

static bool is_systems(const struct code_frame *frame)
{
    const char *name = frame->function.brief;

    if ((frame->library && is_among(path_last_part(frame->library), system_libraries)) ||
        is_among(name, generated_functions))
        return true;
    if (frame->file)
        return is_among(frame->file, system_sources);
    return is_runtime_entry(name) || is_among(name, system_functions);
}

/* Such as bin/torchrun, which only calls a package. */
static bool is_launcher(const struct code_frame *frame)
{
    const char *name = path_last_part(frame->file);

    return name - frame->file >= 5 && !strncmp(name - 5, "/bin/", 5) && !strchr(name, '.') &&
           frame->function.brief && !strcmp(frame->function.brief, "<module>");
}

static enum python_owner find_python_owner(const struct code_frame *frame)
{
    if (!frame->is_script) {
        bool is_foreign =
            !frame->file || frame->is_systems || is_among(frame->file, installed_packages) ||
            is_among(frame->file, python_frameworks) ||
            is_among(frame->library, installed_packages) ||
            is_among(frame->library, python_sources) ||
            (frame->library && is_among(path_last_part(frame->library), python_libraries));

        return is_foreign ? PYTHON_NOBODY : PYTHON_USER;
    }
    if (is_among(frame->file, python_frameworks) || is_launcher(frame))
        return PYTHON_FRAMEWORK;
    if (is_among(frame->file, installed_packages))
        return PYTHON_PACKAGE;
    return is_among(frame->file, python_sources) ? PYTHON_FRAMEWORK : PYTHON_USER;
}

/* A header that is reached by two routes is still one file. The sources need not be here. */
static void straighten_path(char *path)
{
    char *end = path;

    for (const char *part = path, *next; *part == '/'; part = next) {
        next = strchrnul(part + 1, '/');
        size_t length = next - part;

        if (length == 3 && !strncmp(part, "/..", 3)) {
            while (end > path && *--end != '/')
                continue;
        } else if (length > 2 || (length == 2 && part[1] != '.')) {
            memmove(end, part, length);
            end += length;
        }
    }
    if (end > path)
        *end = '\0';
}

void code_frame_finish(struct report *report, struct code_frame *frame)
{
    char *file = frame->file ? arena_strdup(&report->arena, frame->file) : NULL;

    report->out_of_memory |= frame->file && !file;
    frame->is_systems = !frame->is_script && is_systems(frame);
    frame->file = file;
    if (!file)
        return;
    straighten_path(file);
    frame->python_owner = find_python_owner(frame);
}

/* nvcc gives the host a function with the kernel's name and line, which only calls the stub. */
static bool stands_for_kernel(const struct code_name *function, const struct code_name *kernel)
{
    if (!kernel || !kernel->mangled || !function->mangled)
        return false;
    if (function->full != function->mangled)
        return !strcmp(function->full, kernel->full);
    /* Inlined, a static function has only its bare name, with any template arguments. */
    const char *colon = strrchr(kernel->brief, ':'), *bare = colon ? colon + 1 : kernel->brief;

    return strcspn(function->mangled, "<") == strlen(bare) &&
           !strncmp(function->mangled, bare, strlen(bare));
}

/* A runtime that was stripped of its local symbols still names its entries. On the way from one, it
 * may have passed through the C library. */
static bool is_inside_runtime(const struct code_place *place, size_t index)
{
    const char *library = place->frames[index]->library;

    for (; index < place->count; index++) {
        const struct code_frame *frame = place->frames[index];

        if (frame->library != library && !frame->is_systems)
            break;
        if (frame->library == library && (frame->function.mangled || frame->file))
            return !frame->file && is_runtime_entry(frame->function.brief);
    }
    return false;
}

void code_place_find_headline(struct code_place *place, const struct code_name *kernel)
{
    bool is_pythons = place->has_script;
    enum python_owner best = PYTHON_NOBODY;

    for (size_t i = 0; i < place->count && (is_pythons || !place->is_users); i++) {
        const struct code_frame *frame = place->frames[i];

        if (frame->is_systems || (is_pythons && frame->python_owner <= best) ||
            (!frame->is_script && is_inside_runtime(place, i)))
            continue;
        if (!frame->is_script && stands_for_kernel(&frame->function, kernel)) {
            kernel = NULL;
            continue;
        }
        place->headline = i;
        place->is_users = true;
        best = frame->python_owner;
    }
}

bool code_place_has_own_line(const struct code_place *place)
{
    return code_place_headline(place)->python_owner == PYTHON_USER;
}

const struct code_frame *code_place_headline(const struct code_place *place)
{
    static const struct code_frame unknown;

    return place->count ? place->frames[place->headline] : &unknown;
}
