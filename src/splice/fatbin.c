#include "splice/fatbin.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/util.h"
#include "ptx/header.h"
#include "splice/unaligned.h"

struct file_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
};

/* A name and compiler options may follow, within header_size. */
struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, options_offset;
    uint16_t code_minor, code_major;
    uint32_t arch, name_offset, name_size;
    uint64_t flags, reserved, unpacked_size;
};

enum entry_flag {
    FLAG_64_BIT_LINUX = 0x11,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_VARIANT_A = 0x100000,
    FLAG_VARIANT_F = 0x200000,
};

enum { FILE_VERSION = 1, ENTRY_ALIGNMENT = 8, LZ4_MAX_RATIO = 255 };

#define FATBIN_MAX_BYTES (UINT64_C(16) << 30)

static struct entry_header read_entry_header(const struct fatbin *fatbin, size_t start)
{
    struct entry_header header;

    memcpy(&header, fatbin->data + start, sizeof header);
    return header;
}

static bool entry_fits(const struct fatbin *fatbin, size_t start)
{
    if (!range_fits(start, sizeof(struct entry_header), fatbin->size))
        return false;

    struct entry_header header = read_entry_header(fatbin, start);

    return header.header_size >= sizeof header &&
           range_fits(start + header.header_size, header.padded_size, fatbin->size) &&
           (!(header.flags & (FLAG_LZ4 | FLAG_ZSTD)) || header.packed_size <= header.padded_size);
}

bool fatbin_has_magic(const void *data, size_t limit)
{
    const uint32_t magic = FATBIN_MAGIC;

    return starts_with(data, limit, &magic, sizeof magic);
}

int fatbin_open(const void *data, size_t limit, struct fatbin *out, struct error *error)
{
    struct file_header header;

    *out = (struct fatbin){.data = data};
    if (!fatbin_has_magic(data, limit))
        return error_set(error, EINVAL, "not a fat binary");
    if (limit < sizeof header)
        return error_set(error, EINVAL, "the fat binary is truncated in its header");
    memcpy(&header, data, sizeof header);
    if (header.version != FILE_VERSION || header.header_size != sizeof header)
        return error_set(error, ENOTSUP, "the fat binary has an unknown kind of header");
    if (header.entries_size > FATBIN_MAX_BYTES)
        return error_set(error, EFBIG, "the fat binary is larger than 16 GiB");
    if (header.entries_size > limit - sizeof header)
        return error_set(error, EINVAL, "the fat binary is truncated after %zu bytes", limit);
    out->size = sizeof header + header.entries_size;
    for (size_t start = sizeof header; start < out->size;) {
        if (!entry_fits(out, start))
            return error_set(error, EINVAL, "the fat binary's entry at byte %zu is damaged", start);

        struct entry_header entry = read_entry_header(out, start);

        start += entry.header_size + entry.padded_size;
    }
    return 0;
}

bool fatbin_next(const struct fatbin *fatbin, struct fatbin_entry *entry)
{
    size_t start = entry->end ? entry->end : FATBIN_HEADER_BYTES;

    if (start >= fatbin->size)
        return false;

    struct entry_header header = read_entry_header(fatbin, start);
    bool packed = header.flags & (FLAG_LZ4 | FLAG_ZSTD);

    *entry = (struct fatbin_entry){
        .kind = header.kind,
        .arch = header.arch,
        .payload = fatbin->data + start + header.header_size,
        .payload_size = packed ? header.packed_size : header.padded_size,
        .unpacked_size = packed ? header.unpacked_size : header.padded_size,
        .start = start,
        .end = start + header.header_size + header.padded_size,
    };
    if (packed)
        entry->packing = header.flags & FLAG_ZSTD ? FATBIN_ZSTD : FATBIN_LZ4;
    if (header.flags & (FLAG_VARIANT_A | FLAG_VARIANT_F))
        entry->variant = header.flags & FLAG_VARIANT_A ? 'a' : 'f';
    return true;
}

/* Keeps a damaged size field from costing a large allocation. */
static bool unpacked_size_is_plausible(const struct fatbin_entry *entry)
{
    if (entry->packing != FATBIN_ZSTD)
        return entry->payload_size <= FATBIN_MAX_UNPACKED_BYTES &&
               entry->unpacked_size <= entry->payload_size * LZ4_MAX_RATIO;

    unsigned long long size = ZSTD_getFrameContentSize(entry->payload, entry->payload_size);

    return size == ZSTD_CONTENTSIZE_UNKNOWN || size == entry->unpacked_size;
}

/* Fills out->size bytes exactly, or fails. */
static bool decompress(const struct fatbin_entry *entry, struct bytes *out)
{
    switch (entry->packing) {
    case FATBIN_ZSTD:
        return ZSTD_decompress(out->data, out->size, entry->payload, entry->payload_size) ==
               out->size;
    case FATBIN_LZ4:
        return LZ4_decompress_safe((const char *)entry->payload, (char *)out->data,
                                   (int)entry->payload_size, (int)out->size) == (int)out->size;
    default:
        memcpy(out->data, entry->payload, out->size);
        return true;
    }
}

int fatbin_unpack(const struct fatbin_entry *entry, struct bytes *out, struct error *error)
{
    *out = (struct bytes){0};
    if (entry->unpacked_size > FATBIN_MAX_UNPACKED_BYTES)
        return error_set(error, EFBIG, "the fat binary's sm_%u entry is larger than %d MiB",
                         entry->arch, FATBIN_MAX_UNPACKED_BYTES >> 20);
    if (unpacked_size_is_plausible(entry)) {
        struct bytes unpacked = {malloc(entry->unpacked_size + 1), entry->unpacked_size};

        if (!unpacked.data)
            return error_no_memory(error);
        if (decompress(entry, &unpacked)) {
            unpacked.data[unpacked.size] = 0;
            *out = unpacked;
            return 0;
        }
        free(unpacked.data);
    }
    return error_set(error, EINVAL, "the fat binary's sm_%u entry cannot be unpacked", entry->arch);
}

/* Room for entries of that size, after a finished header. */
static int start_fatbin(size_t entries_size, struct bytes *out, struct error *error)
{
    struct file_header header = {FATBIN_MAGIC, FILE_VERSION, sizeof header, entries_size};

    *out = (struct bytes){calloc(1, sizeof header + entries_size), sizeof header + entries_size};
    if (!out->data)
        return error_no_memory(error);
    memcpy(out->data, &header, sizeof header);
    return 0;
}

static struct entry_header new_entry_header(enum fatbin_kind kind, unsigned arch, char variant,
                                            size_t size)
{
    return (struct entry_header){
        .kind = kind,
        .version = FATBIN_ENTRY_VERSION,
        .header_size = sizeof(struct entry_header),
        .padded_size = round_up(size, ENTRY_ALIGNMENT),
        .arch = arch,
        .flags = FLAG_64_BIT_LINUX | (variant == 'a' ? FLAG_VARIANT_A : 0) |
                 (variant == 'f' ? FLAG_VARIANT_F : 0),
    };
}

static bool is_cubin_for(const struct fatbin_entry *entry, unsigned arch)
{
    return entry->kind == FATBIN_CUBIN && entry->arch == arch;
}

int fatbin_replace_cubin(const struct fatbin *fatbin, const struct cubin *cubin, struct bytes *out,
                         struct error *error)
{
    struct entry_header header =
        new_entry_header(FATBIN_CUBIN, cubin->arch, cubin_variant(cubin), cubin->size);
    size_t size = header.header_size + header.padded_size;

    header.code_major = 1;
    header.code_minor = cubin->header.e_ident[EI_ABIVERSION];
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);)
        size += is_cubin_for(&entry, cubin->arch) ? 0 : entry.end - entry.start;

    int status = start_fatbin(size, out, error);

    if (status)
        return status;

    uint8_t *next = mempcpy(out->data + FATBIN_HEADER_BYTES, &header, sizeof header);

    memcpy(next, cubin->data, cubin->size);
    next += header.padded_size;
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
        if (!is_cubin_for(&entry, cubin->arch))
            next = mempcpy(next, fatbin->data + entry.start, entry.end - entry.start);
    }
    return 0;
}

int fatbin_from_ptx(const char *text, size_t size, struct bytes *out, struct error *error)
{
    /* Compiler options: the offset and size of a text, then that text, which is empty here. */
    const uint32_t options[4] = {sizeof(struct entry_header) + 8};
    struct ptx_header ptx;

    *out = (struct bytes){0};
    if (!ptx_read_header(text, size, &ptx))
        return error_set(error, EINVAL, "not PTX");

    struct entry_header header = new_entry_header(FATBIN_PTX, ptx.arch, ptx.variant, size + 1);

    header.code_major = ptx.major;
    header.code_minor = ptx.minor;
    header.options_offset = sizeof header;
    header.header_size += sizeof options;

    int status = start_fatbin(header.header_size + header.padded_size, out, error);

    if (status)
        return status;

    uint8_t *next = mempcpy(out->data + FATBIN_HEADER_BYTES, &header, sizeof header);

    memcpy(mempcpy(next, options, sizeof options), text, size);
    return 0;
}
