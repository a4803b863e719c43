#include "splice/scan.h"

#include <ar.h>
#include <stdlib.h>

#include "base/util.h"
#include "ptx/header.h"
#include "splice/cubin.h"
#include "splice/fatbin.h"
#include "splice/unaligned.h"

struct scan {
    unsigned arch;
    scan_callback *callback;
    void *context;
    struct error *error;
};

static int scan_cubin(const struct scan *scan, const struct cubin *cubin, char variant)
{
    struct scanned_kernel kernel = {.arch = cubin->arch, .variant = variant};
    int status = 0;

    if (scan->arch && scan->arch != cubin->arch)
        return 0;
    for (uint32_t i = 1; !status && i < cubin->symbol_count; i++) {
        if (cubin_symbol_is_kernel(cubin, i)) {
            kernel.name = cubin_symbol_name(cubin, i);
            status = scan->callback(&kernel, scan->context);
        }
    }
    return status;
}

static int scan_ptx(const struct scan *scan, const char *text, size_t size)
{
    struct ptx_lexer lexer = {.text = text, .limit = size};
    struct ptx_header header;
    int status = 0;

    if (!ptx_read_header(text, size, &header))
        return error_set(scan->error, EINVAL, "the fat binary's PTX cannot be read");
    for (struct ptx_span found; !status && ptx_next_kernel(&lexer, &found);) {
        char *name = strndup(found.at, found.length);
        struct scanned_kernel kernel = {name, header.arch, header.variant, .is_ptx = true};

        status = name ? scan->callback(&kernel, scan->context) : error_no_memory(scan->error);
        free(name);
    }
    return status;
}

static int scan_entry(const struct scan *scan, const struct fatbin_entry *entry)
{
    struct bytes content;
    struct cubin cubin;
    int status = fatbin_unpack(entry, &content, scan->error);

    if (status)
        return status;
    if (entry->kind == FATBIN_PTX) {
        status = scan_ptx(scan, (const char *)content.data, content.size);
    } else {
        status = cubin_open(content.data, content.size, &cubin, scan->error);
        if (!status)
            status = scan_cubin(scan, &cubin, entry->variant);
    }
    free(content.data);
    return status;
}

static int scan_fatbin(const struct scan *scan, const struct fatbin *fatbin)
{
    unsigned kind = scan->arch ? FATBIN_CUBIN : FATBIN_PTX;
    int status = 0;

    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
        if (entry.kind == FATBIN_CUBIN)
            kind = FATBIN_CUBIN;
    }
    for (struct fatbin_entry entry = {0}; !status && fatbin_next(fatbin, &entry);) {
        if (entry.kind == kind && (!scan->arch || entry.arch == scan->arch))
            status = scan_entry(scan, &entry);
    }
    return status;
}

/* Finds cubins that a program embeds with no fat binary around them. */
static int search_cubins(const struct scan *scan, const uint8_t *at, const uint8_t *end)
{
    int status = 0;

    while (!status && (at = memmem(at, end - at, ELFMAG, SELFMAG))) {
        struct cubin cubin;

        if (cubin_open(at, end - at, &cubin, NULL)) {
            at += SELFMAG;
        } else {
            status = scan_cubin(scan, &cubin, cubin_variant(&cubin));
            at += cubin.size;
        }
    }
    return status;
}

/* The magic number alone also turns up in code that handles fat binaries. */
static const uint8_t *find_fatbin(const uint8_t *at, const uint8_t *end)
{
    const uint32_t start[] = {FATBIN_MAGIC, FATBIN_HEADER_BYTES << 16 | 1};

    for (; (at = memmem(at, end - at, start, sizeof start)); at += sizeof start) {
        if (end - at >= FATBIN_HEADER_BYTES + 4 &&
            load_u16(at + FATBIN_HEADER_BYTES + 2) == FATBIN_ENTRY_VERSION)
            return at;
    }
    return end;
}

/* Libraries keep images in sections of any name, so this goes by content. */
static int search_images(const struct scan *scan, const uint8_t *at, const uint8_t *end)
{
    for (;;) {
        const uint8_t *found = find_fatbin(at, end);
        struct fatbin fatbin;
        int status = search_cubins(scan, at, found);

        if (status || found == end)
            return status;
        status = fatbin_open(found, end - found, &fatbin, scan->error);
        if (!status)
            status = scan_fatbin(scan, &fatbin);
        if (status)
            return status;
        at = found + fatbin.size;
    }
}

static Elf64_Shdr host_section(const uint8_t *data, const Elf64_Ehdr *header, size_t index)
{
    Elf64_Shdr section;

    memcpy(&section, data + header->e_shoff + index * sizeof section, sizeof section);
    return section;
}

/* A program built with -rdc has each kernel twice: linked, and among the inputs of that link.
 * Returns the section of those inputs, or an empty one. */
static Elf64_Shdr find_link_inputs(const uint8_t *data, size_t size, const Elf64_Ehdr *header)
{
    static const char name[] = "__nv_relfatbin";

    if (header->e_type == ET_REL || header->e_shstrndx >= header->e_shnum)
        return (Elf64_Shdr){0};

    uint64_t names = host_section(data, header, header->e_shstrndx).sh_offset;

    for (size_t i = 1; names < size && i < header->e_shnum; i++) {
        Elf64_Shdr section = host_section(data, header, i);

        if (range_fits(names + section.sh_name, sizeof name, size) &&
            memcmp(data + names + section.sh_name, name, sizeof name) == 0 &&
            range_fits(section.sh_offset, section.sh_size, size))
            return section;
    }
    return (Elf64_Shdr){0};
}

static int scan_host_file(const struct scan *scan, const uint8_t *data, size_t size)
{
    Elf64_Ehdr header = {0};

    memcpy(&header, data, min_u64(size, sizeof header));
    if (size >= sizeof header &&
        (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB))
        return error_set(scan->error, ENOTSUP, "not a 64-bit little-endian ELF file");
    if (size < sizeof header ||
        !range_fits(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), size))
        return error_set(scan->error, EINVAL, "the ELF file is truncated after %zu bytes", size);

    Elf64_Shdr skipped = find_link_inputs(data, size, &header);
    int status = search_images(scan, data, data + skipped.sh_offset);

    if (status)
        return status;
    return search_images(scan, data + skipped.sh_offset + skipped.sh_size, data + size);
}

static bool is_binary(const uint8_t *data, size_t size)
{
    return starts_with(data, size, ELFMAG, SELFMAG) || fatbin_has_magic(data, size);
}

static int scan_binary(const struct scan *scan, const uint8_t *data, size_t size)
{
    struct fatbin fatbin;
    struct cubin cubin;
    int status;

    if (cubin_has_magic(data, size)) {
        status = cubin_open(data, size, &cubin, scan->error);
        return status ? status : scan_cubin(scan, &cubin, cubin_variant(&cubin));
    }
    if (!fatbin_has_magic(data, size))
        return scan_host_file(scan, data, size);
    status = fatbin_open(data, size, &fatbin, scan->error);
    if (!status)
        status = scan_fatbin(scan, &fatbin);
    /* A dump of .nv_fatbin holds many in a row. */
    return status ? status : search_images(scan, data + fatbin.size, data + size);
}

/* SIZE_MAX if the header is damaged. */
static size_t archive_member_size(const uint8_t *at)
{
    const struct ar_hdr *header = (const struct ar_hdr *)at;
    char digits[sizeof header->ar_size + 1] = "";

    memcpy(digits, header->ar_size, sizeof header->ar_size);
    if (memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0)
        return SIZE_MAX;
    return strtoull(digits, NULL, 10);
}

static int scan_archive(const struct scan *scan, const uint8_t *data, size_t size)
{
    int status = 0;

    for (size_t at = SARMAG; !status && at < size;) {
        size_t start = at + sizeof(struct ar_hdr);
        size_t length = start <= size ? archive_member_size(data + at) : SIZE_MAX;

        if (!range_fits(start, length, size))
            return error_set(scan->error, EINVAL, "the archive is truncated or damaged at byte %zu",
                             at);
        if (is_binary(data + start, length))
            status = scan_binary(scan, data + start, length);
        at = round_up(start + length, 2);
    }
    return status;
}

int scan_kernels(const void *data, size_t size, unsigned arch, scan_callback *callback,
                 void *context, struct error *error)
{
    struct scan scan = {arch, callback, context, error};
    struct ptx_header ptx;

    if (size == 0)
        return error_set(error, EINVAL, "the file is empty");
    if (starts_with(data, size, ARMAG, SARMAG))
        return scan_archive(&scan, data, size);
    if (is_binary(data, size))
        return scan_binary(&scan, data, size);
    if (ptx_read_header(data, size, &ptx))
        return arch ? 0 : scan_ptx(&scan, data, size);
    return error_set(error, EINVAL, "not a program, library, fat binary, cubin or PTX");
}

unsigned scan_parse_arch(const char *text)
{
    const char *number = strncmp(text, "sm_", 3) == 0 ? text + 3 : text;
    size_t digits = strspn(number, "0123456789");
    const char *rest = number + digits;

    if (*rest == 'a' || *rest == 'f')
        rest++;
    return digits >= 2 && digits <= 3 && !*rest ? strtoul(number, NULL, 10) : 0;
}
