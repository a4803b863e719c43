#include "splice/image.h"

#include <stdio.h>
#include <stdlib.h>

#include "ptx/header.h"
#include "splice/cubin.h"
#include "splice/fatbin.h"
#include "splice/unaligned.h"

/* What nvcc registers with the runtime, which passes it on to the driver. */
struct wrapper {
    uint32_t magic, version;
    const void *image;
    const void *const *link_inputs; /* in version 2 */
};

enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_PLAIN = 1, WRAPPER_LINKED = 2 };

int image_open(const void *data, size_t size, struct image *out, struct error *error)
{
    struct ptx_header ptx;
    int status = 0;

    *out = (struct image){.kind = IMAGE_OTHER, .data = data};
    if (fatbin_has_magic(data, size)) {
        struct fatbin fatbin;

        status = fatbin_open(data, size, &fatbin, error);
        if (!status)
            *out = (struct image){.kind = IMAGE_FATBIN, .data = data, .size = fatbin.size};
    } else if (cubin_has_magic(data, size)) {
        struct cubin cubin;

        status = cubin_open(data, size, &cubin, error);
        if (!status)
            *out = (struct image){.kind = IMAGE_CUBIN, .data = data, .size = cubin.size};
    } else if (ptx_read_header(data, size, &ptx)) {
        *out = (struct image){.kind = IMAGE_PTX, .data = data, .size = strnlen(data, size)};
    }
    return status;
}

int image_open_pointer(const void *pointer, struct image *out, struct error *error)
{
    const size_t unknown_size = PTRDIFF_MAX;
    const uint32_t magic = WRAPPER_MAGIC;
    struct wrapper wrapper = {.version = WRAPPER_PLAIN, .image = pointer};

    *out = (struct image){.kind = IMAGE_OTHER, .data = pointer};
    if (pointer && starts_with(pointer, unknown_size, &magic, sizeof magic))
        memcpy(&wrapper, pointer, sizeof wrapper);
    if (!wrapper.image || (wrapper.version != WRAPPER_PLAIN && wrapper.version != WRAPPER_LINKED))
        return 0;

    int status = image_open(wrapper.image, unknown_size, out, error);

    if (wrapper.version == WRAPPER_LINKED)
        out->link_inputs = wrapper.link_inputs;
    return status;
}

/* 0 for code that an sm_90 GPU cannot run; the driver takes the highest. */
static unsigned rank(unsigned kind, unsigned arch, char variant)
{
    const unsigned step = 2 * (IMAGE_ARCH + 1);
    unsigned newness = 2 * arch + (variant != 0);

    if (arch > IMAGE_ARCH || (arch < IMAGE_ARCH && (variant || kind == FATBIN_CUBIN)))
        return 0;
    switch (kind) {
    case FATBIN_CUBIN:
        return 3 * step + newness;
    case FATBIN_PTX:
        return 2 * step + newness;
    case FATBIN_LTO:
        return step + newness;
    default:
        return 0;
    }
}

static int refuse_architectures(const struct fatbin *fatbin, struct error *error)
{
    char list[200] = "";
    size_t length = 0;

    for (struct fatbin_entry entry = {0}; length < sizeof list && fatbin_next(fatbin, &entry);) {
        length +=
            snprintf(list + length, sizeof list - length, "%s%s_%u%.1s", length ? ", " : "",
                     entry.kind == FATBIN_CUBIN ? "sm" : "compute", entry.arch, &entry.variant);
    }
    if (!length)
        return error_set(error, ENOTSUP, "the fat binary is empty");
    return error_set(error, ENOTSUP, "the fat binary has no code for sm_%d, only for %s",
                     IMAGE_ARCH, list);
}

static int select_cubin(struct image_code *code, struct error *error)
{
    struct cubin cubin;
    int status = cubin_open(code->data, code->size, &cubin, error);

    if (status)
        return status;
    if (cubin.arch != IMAGE_ARCH)
        return error_set(error, ENOTSUP, "the cubin is for sm_%u, not sm_%d", cubin.arch,
                         IMAGE_ARCH);
    code->kind = cubin.relocatable ? CODE_RELOCATABLE : CODE_CUBIN;
    code->size = cubin.size;
    return 0;
}

/* The text must end with a NUL. */
static int select_ptx(struct image_code *code, struct error *error)
{
    struct ptx_header ptx;

    if (!ptx_read_header((const char *)code->data, code->size, &ptx))
        return error_set(error, EINVAL, "the fat binary's PTX cannot be read");
    if (!rank(FATBIN_PTX, ptx.arch, ptx.variant))
        return error_set(error, ENOTSUP, "the PTX is for sm_%u%.1s, which sm_%d cannot run",
                         ptx.arch, &ptx.variant, IMAGE_ARCH);
    code->kind = CODE_PTX;
    code->size = strlen((const char *)code->data) + 1;
    return 0;
}

static int select_entry(const struct fatbin_entry *entry, struct image_code *code,
                        struct error *error)
{
    *code = (struct image_code){.data = entry->payload, .size = entry->payload_size};
    if (entry->packing != FATBIN_PLAIN || entry->kind == FATBIN_PTX) {
        struct bytes unpacked;
        int status = fatbin_unpack(entry, &unpacked, error);

        if (status)
            return status;
        code->data = code->unpacked = unpacked.data;
        code->size = unpacked.size;
    }
    return entry->kind == FATBIN_PTX ? select_ptx(code, error) : select_cubin(code, error);
}

static int select_from_fatbin(const struct fatbin *fatbin, struct image_code *code,
                              struct error *error)
{
    struct fatbin_entry best = {0};

    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
        if (rank(entry.kind, entry.arch, entry.variant) > rank(best.kind, best.arch, best.variant))
            best = entry;
    }
    if (!best.kind)
        return refuse_architectures(fatbin, error);
    if (best.kind != FATBIN_LTO)
        return select_entry(&best, code, error);
    *code = (struct image_code){.kind = CODE_LTO, .data = fatbin->data, .size = fatbin->size};
    return 0;
}

int image_select(const struct image *image, struct image_code *out, struct error *error)
{
    struct fatbin_entry whole = {.kind = image->kind == IMAGE_PTX ? FATBIN_PTX : FATBIN_CUBIN,
                                 .payload = image->data,
                                 .payload_size = image->size,
                                 .unpacked_size = image->size};
    struct fatbin fatbin = {image->data, image->size};

    *out = (struct image_code){0};
    if (image->kind == IMAGE_OTHER)
        return error_set(error, ENOTSUP, "not a fat binary, a cubin or PTX");

    int status = image->kind == IMAGE_FATBIN ? select_from_fatbin(&fatbin, out, error)
                                             : select_entry(&whole, out, error);

    if (status)
        image_code_free(out);
    return status;
}

void image_code_free(struct image_code *code)
{
    free(code->unpacked);
    *code = (struct image_code){0};
}

int image_replace(const struct image *image, const void *cubin, size_t size, struct bytes *out,
                  struct error *error)
{
    struct cubin replacement;
    struct bytes wrapped;
    int status = cubin_open(cubin, size, &replacement, error);

    *out = (struct bytes){0};
    if (status)
        return status;
    if (image->kind == IMAGE_FATBIN)
        return fatbin_replace_cubin(&(struct fatbin){image->data, image->size}, &replacement, out,
                                    error);
    if (image->kind != IMAGE_PTX) {
        out->data = malloc(size);
        if (!out->data)
            return error_no_memory(error);
        memcpy(out->data, cubin, out->size = size);
        return 0;
    }
    status = fatbin_from_ptx((const char *)image->data, image->size, &wrapped, error);
    if (!status)
        status = fatbin_replace_cubin(&(struct fatbin){wrapped.data, wrapped.size}, &replacement,
                                      out, error);
    free(wrapped.data);
    return status;
}
