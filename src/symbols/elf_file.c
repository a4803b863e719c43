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

/* In hexadecimal; "" if there is none. libdw's function for this would bring in bzip2 and xz. */
static void read_build_id(Elf *elf, char text[2 * MAX_BUILD_ID_BYTES + 1])
{
    GElf_Shdr header;
    GElf_Nhdr note;
    size_t name, id;

    *text = '\0';
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool has_notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
        Elf_Data *data = has_notes ? elf_getdata(section, NULL) : NULL;

        for (size_t next = 0; data && (next = gelf_getnote(data, next, &note, &name, &id));) {
            const uint8_t *bytes = data->d_buf;

            if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
                memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
                continue;
            for (size_t i = 0; i < note.n_descsz && i < MAX_BUILD_ID_BYTES; i++)
                snprintf(text + 2 * i, 3, "%02x", bytes[id + i]);
        }
    }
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
