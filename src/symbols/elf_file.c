#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/util.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_BUILD_ID_BYTES = 64 };

int elf_file_open(const char *path, struct elf_file *out, struct error *error)
{
    struct stat status;

    *out = (struct elf_file){0};
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return error_set(error, EINVAL, "%s is not a plain file", path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

    if (fd < 0)
        return error_set(error, ENOENT, "%s: %s", path, strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

    if (elf && elf_kind(elf) == ELF_K_ELF) {
        *out = (struct elf_file){elf, fd};
        return 0;
    }
    elf_end(elf);
    close(fd);
    return error_set(error, ENOEXEC, "%s is not an ELF file", path);
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf) {
        elf_end(file->elf);
        close(file->fd);
    }
    *file = (struct elf_file){0};
}

/* In hexadecimal; "" if there is none. */
static void read_build_id(Elf *elf, char text[2 * MAX_BUILD_ID_BYTES + 1])
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

    *text = '\0';
    for (ssize_t i = 0; i < size && i < MAX_BUILD_ID_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
}

static struct elf_file open_by_build_id(const struct elf_file *file)
{
    char id[2 * MAX_BUILD_ID_BYTES + 1], path[PATH_MAX];
    struct elf_file found = {0};

    read_build_id(file->elf, id);
    if (!*id)
        return found;
    snprintf(path, sizeof path, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
    elf_file_open(path, &found, NULL);
    return found;
}

static bool has_checksum(Elf *elf, GElf_Word checksum)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);

    return bytes && crc32_z(0, (const uint8_t *)bytes, size) == checksum;
}

struct elf_file elf_file_open_debug(const struct elf_file *file, const char *path)
{
    static const struct {
        const char *before, *after; /* the file's own folder */
    } folders[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    struct elf_file found = open_by_build_id(file);
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(file->elf, &checksum), *slash = strrchr(path, '/');

    for (size_t i = 0; name && !found.elf && i < ARRAY_COUNT(folders); i++) {
        char candidate[PATH_MAX];

        snprintf(candidate, sizeof candidate, "%s%.*s%s%s", folders[i].before,
                 slash ? (int)(slash + 1 - path) : 0, path, folders[i].after, name);
        if (!elf_file_open(candidate, &found, NULL) && !has_checksum(found.elf, checksum))
            elf_file_close(&found);
    }
    return found;
}
