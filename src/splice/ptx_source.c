#include "splice/ptx_source.h"

#include <stdio.h>
#include <stdlib.h>

#include "ptx/header.h"
#include "ptx/text.h"
#include "splice/fatbin.h"
#include "splice/ptx_splice.h"
#include "splice/unaligned.h"

enum { OLD_ABI = 7, SOURCE_ARCH_IN_NOTE = 26 };

/* A cubin, and PTX with an 'f', serve later GPUs of their family; code with an 'a' only its own. */
static bool runs_on(const struct fatbin_entry *entry, unsigned arch)
{
    if (entry->variant == 'a' || entry->arch > arch)
        return entry->arch == arch;
    return entry->arch / 10 == arch / 10 || (entry->kind == FATBIN_PTX && !entry->variant);
}

static unsigned newness(const struct fatbin_entry *entry)
{
    return 3 * entry->arch + (entry->variant != 0) + (entry->variant == 'a');
}

static struct fatbin_entry best_entry(const struct fatbin *fatbin, unsigned kind, unsigned arch)
{
    struct fatbin_entry best = {0};

    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);)
        if (entry.kind == kind && runs_on(&entry, arch) && newness(&entry) > newness(&best))
            best = entry;
    return best;
}

/* Empty if there is no such section. */
static struct bytes section_bytes(const struct cubin *cubin, const char *name)
{
    uint32_t index = cubin_find_section(cubin, name);
    Elf64_Shdr section = index ? cubin_section(cubin, index) : (Elf64_Shdr){0};

    if (!index || !cubin_section_has_bytes(&section))
        return (struct bytes){0};
    return (struct bytes){(uint8_t *)cubin->data + section.sh_offset, section.sh_size};
}

/* The target of the PTX that the cubin was made from. */
static unsigned source_arch(const struct cubin *cubin)
{
    struct bytes note = section_bytes(cubin, ".note.nv.cuinfo");
    unsigned arch = 0;

    if (cubin->header.e_ident[EI_ABIVERSION] == OLD_ABI)
        arch = cubin->header.e_flags >> 16 & 0xff;
    else if (note.size >= SOURCE_ARCH_IN_NOTE + sizeof(uint16_t))
        arch = load_u16(note.data + SOURCE_ARCH_IN_NOTE);
    return arch ? arch : cubin->arch;
}

/* nvcc says so in the PTX as well, by naming each rounding; Triton tells only ptxas. */
static bool forbids_fusing(const struct cubin *cubin)
{
    static const char option[] = "-fmad false";
    struct bytes note = section_bytes(cubin, ".note.nv.tkinfo");

    return note.size && memmem(note.data, note.size, option, sizeof option - 1);
}

static int take_carried(const struct cubin *cubin, struct ptx_source *out, struct error *error)
{
    int status = cubin_carried_ptx(cubin, &out->text, error);

    if (status == -ENOENT)
        return error_set(error, ENOTSUP, "its sm_%u code comes without the PTX it was made from",
                         cubin->arch);
    if (!status && forbids_fusing(cubin))
        return error_set(error, ENOTSUP,
                         "it was assembled with --fmad=false, which the driver's compiler lacks");
    return status;
}

static int select_for_cubin(const struct fatbin *fatbin, const struct fatbin_entry *chosen,
                            struct ptx_source *out, struct error *error)
{
    struct cubin cubin;
    int status = fatbin_unpack(chosen, &out->cubin, error);

    if (!status)
        status = cubin_open(out->cubin.data, out->cubin.size, &cubin, error);
    if (status)
        return status;
    unsigned arch = source_arch(&cubin);

    for (struct fatbin_entry entry = {0}; fatbin && fatbin_next(fatbin, &entry);)
        if (entry.kind == FATBIN_PTX && entry.arch == arch && entry.variant == chosen->variant)
            return fatbin_unpack(&entry, &out->text, error);
    return take_carried(&cubin, out, error);
}

static int select_from_fatbin(const struct fatbin *fatbin, unsigned arch, bool ignores_cubins,
                              struct ptx_source *out, struct error *error)
{
    struct fatbin_entry cubin = best_entry(fatbin, FATBIN_CUBIN, arch);
    struct fatbin_entry ptx = best_entry(fatbin, FATBIN_PTX, arch);

    if (cubin.kind && !ignores_cubins)
        return select_for_cubin(fatbin, &cubin, out, error);
    if (!ptx.kind)
        return error_set(error, ENOTSUP, "its fat binary has no PTX that sm_%u can run", arch);
    return fatbin_unpack(&ptx, &out->text, error);
}

static int select_whole(const struct image *image, unsigned arch, struct ptx_source *out,
                        struct error *error)
{
    struct fatbin_entry whole = {.kind = FATBIN_PTX,
                                 .payload = image->data,
                                 .payload_size = image->size,
                                 .unpacked_size = image->size};
    struct ptx_header ptx;
    struct cubin cubin;

    if (image->kind == IMAGE_PTX && ptx_read_header((const char *)image->data, image->size, &ptx)) {
        whole.arch = ptx.arch;
        whole.variant = ptx.variant;
    } else if (image->kind == IMAGE_CUBIN && !cubin_open(image->data, image->size, &cubin, NULL)) {
        whole.kind = FATBIN_CUBIN;
        whole.arch = cubin.arch;
        whole.variant = cubin_variant(&cubin);
    } else {
        return error_set(error, ENOTSUP, "not a fat binary, a cubin or PTX");
    }
    if (!runs_on(&whole, arch))
        return error_set(error, ENOTSUP, "its code is for sm_%u%.1s, which sm_%u cannot run",
                         whole.arch, &whole.variant, arch);
    return whole.kind == FATBIN_PTX ? fatbin_unpack(&whole, &out->text, error)
                                    : select_for_cubin(NULL, &whole, out, error);
}

int ptx_source_select(const struct image *image, unsigned arch, bool ignores_cubins,
                      struct ptx_source *out, struct error *error)
{
    struct fatbin fatbin = {image->data, image->size};

    *out = (struct ptx_source){0};
    int status = image->kind == IMAGE_FATBIN
                     ? select_from_fatbin(&fatbin, arch, ignores_cubins, out, error)
                     : select_whole(image, arch, out, error);

    if (!status)
        out->text.size = strlen((char *)out->text.data);
    return status;
}

/* 90 for 9.0. CUDA 12.6 brought no version of its own, so the next ones lag behind. */
static unsigned newest_version(unsigned cuda_version)
{
    unsigned major = cuda_version / 1000, minor = cuda_version % 1000 / 10;

    return 10 * (major - 4) + minor - (major == 12 && minor >= 6);
}

void ptx_source_suit_driver(struct ptx_source *source, unsigned cuda_version)
{
    char *text = (char *)source->text.data;
    struct ptx_lexer lexer = {.text = text, .limit = source->text.size};
    unsigned newest = newest_version(cuda_version);
    struct ptx_header header;

    /* Without a cubin, the application is due the driver's own verdict. */
    if (!source->cubin.data || !ptx_read_header(text, source->text.size, &header) ||
        10 * header.major + header.minor <= newest)
        return;
    ptx_lex(&lexer);

    struct ptx_span version = ptx_lex(&lexer).text;
    char number[32];
    size_t length = snprintf(number, sizeof number, "%u.%u", newest / 10, newest % 10);

    if (length <= version.length)
        memcpy(memset(text + (version.at - text), ' ', version.length), number, length);
}

int ptx_source_make_strong(struct ptx_source *source, struct error *error)
{
    const char *text = (char *)source->text.data, *copied = text;
    struct ptx_lexer lexer = {.text = text, .limit = source->text.size};
    struct ptx_span before = {0};
    struct ptx_text out = {0};

    for (struct ptx_token token; (token = ptx_lex(&lexer)).kind != PTX_END; before = token.text) {
        if (!ptx_is(before, ".weak") || !ptx_is_among(token.text, ".entry .func"))
            continue;
        ptx_append(&out, copied, before.at - copied);
        ptx_printf(&out, ".visible");
        copied = ptx_end(before);
    }
    ptx_append(&out, copied, text + source->text.size - copied);
    if (out.failed) {
        vec_free(&out.bytes);
        return error_no_memory(error);
    }
    free(source->text.data);
    source->text = (struct bytes){(uint8_t *)out.bytes.items, out.bytes.count};
    return 0;
}

void ptx_source_free(struct ptx_source *source)
{
    free(source->text.data);
    free(source->cubin.data);
    *source = (struct ptx_source){0};
}
