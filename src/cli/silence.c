#include "cli/silence.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/driver.h"

/* Finds the file as execvp did. */
static int open_command(const char *command)
{
    const char *folders = getenv("PATH");
    char path[PATH_MAX];

    if (strchr(command, '/'))
        return open(command, O_RDONLY | O_CLOEXEC);
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = strcspn(at, ":");

        snprintf(path, sizeof path, "%.*s%s%s", length, at, length ? "/" : "", command);
        if (!access(path, X_OK))
            return open(path, O_RDONLY | O_CLOEXEC);
        at += length;
        if (!*at)
            return -1;
    }
}

static bool is_statically_linked(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    size_t count = 0;
    bool is_static = elf && !elf_getphdrnum(elf, &count) && count;
    GElf_Phdr segment;

    for (size_t i = 0; is_static && i < count; i++)
        is_static = gelf_getphdr(elf, i, &segment) && segment.p_type != PT_INTERP;
    elf_end(elf);
    return is_static;
}

static bool changes_identity(int fd)
{
    struct stat status;

    return !fstat(fd, &status) && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                                   (status.st_mode & S_ISGID && status.st_gid != getgid()));
}

const char *silence_find_preload_obstacle(const char *command)
{
    int fd = open_command(command);
    const char *obstacle = NULL;

    if (fd < 0)
        return NULL;
    if (changes_identity(fd))
        obstacle = "setuid or setgid";
    else if (is_statically_linked(fd))
        obstacle = "statically linked";
    close(fd);
    return obstacle;
}

static const char *find_machine_obstacle(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    if (!dlopen(DRIVER_LIBRARY, RTLD_LAZY))
        return "no NVIDIA driver: " DRIVER_LIBRARY " cannot be loaded";
    if (visible && (!*visible || *visible == '-'))
        return "no GPU: CUDA_VISIBLE_DEVICES hides them all";
    if (access("/dev/nvidiactl", F_OK) && access("/dev/dxg", F_OK)) /* the second is WSL's */
        return "no GPU: /dev/nvidiactl is missing";
    return NULL;
}

void silence_explain(struct report *report, const char *command)
{
    const char *preload = silence_find_preload_obstacle(command),
               *machine = find_machine_obstacle();

    if (preload)
        report_add_note(report, "%s is %s, so warpbee cannot load into it; nothing was probed",
                        command, preload);
    else
        report_add_note(report, "the command never used CUDA, so nothing was probed");
    if (machine)
        report_add_note(report, "%s", machine);
}
