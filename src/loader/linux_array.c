#include "loader/linux_array.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/loader.h"

int linux_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
#ifdef __x86_64__
    long result;

    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"((long)SYS_bpf), "D"((long)command), "S"(attributes),
                       "d"(sizeof *attributes)
                     : "rcx", "r11", "memory");
    return (int)result;
#else
    register long number __asm__("x8") = SYS_bpf, result __asm__("x0") = command;
    register long address __asm__("x1") = (long)attributes, size __asm__("x2") = sizeof *attributes;

    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(address), "r"(size) : "memory");
    return (int)result;
#endif
}

/* Linux refuses attributes whose unused bytes are not zero. */
static union bpf_attr *cleared(union bpf_attr *attributes)
{
    return memset(attributes, 0, sizeof *attributes);
}

static int create(linux_bpf_call *bpf, const struct map *map)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    union bpf_attr attributes;

    cleared(&attributes)->map_type = BPF_MAP_TYPE_ARRAY;
    attributes.key_size = map->key_size;
    attributes.value_size = map->value_size;
    attributes.max_entries = map->max_entries;
    attributes.map_flags = BPF_F_MMAPABLE;
    memcpy(attributes.map_name, map->name,
           min_u64(strspn(map->name, allowed), sizeof attributes.map_name - 1));
    return bpf(BPF_MAP_CREATE, &attributes);
}

static int use_path(linux_bpf_call *bpf, enum bpf_cmd command, const char *path, int fd)
{
    union bpf_attr attributes;

    cleared(&attributes)->pathname = (uintptr_t)path;
    attributes.bpf_fd = fd;
    return bpf(command, &attributes);
}

static int explain(int status, const char *action, const struct map *map, struct error *error)
{
    if (status == -EPERM || status == -ENOSYS)
        return error_set(error, ENOSYS,
                         "map '%s' is not shared with Linux, as bpf() is not permitted here (%s); "
                         "it is in plain host memory",
                         map->name, strerror(-status));
    return error_set(error, -status, "map '%s': cannot %s its Linux array: %s", map->name, action,
                     strerror(-status));
}

/* Agents find the array by its id, which takes more privilege than making it. */
static int identify(linux_bpf_call *bpf, int fd, struct map *map, const char *pin_path,
                    struct error *error)
{
    struct bpf_map_info info = {0};
    union bpf_attr attributes;

    cleared(&attributes)->info.bpf_fd = fd;
    attributes.info.info_len = sizeof info;
    attributes.info.info = (uintptr_t)&info;
    int status = bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes);

    if (status)
        return explain(status, "examine", map, error);
    if (info.type != BPF_MAP_TYPE_ARRAY || !(info.map_flags & BPF_F_MMAPABLE) ||
        info.value_size != map->value_size || info.max_entries != map->max_entries)
        return error_set(error, EINVAL,
                         "map '%s': %.200s is not a BPF_F_MMAPABLE array of %u values of %u bytes",
                         map->name, pin_path ? pin_path : "what Linux made", map->max_entries,
                         map->value_size);
    cleared(&attributes)->map_id = info.id;
    status = bpf(BPF_MAP_GET_FD_BY_ID, &attributes);
    if (status < 0)
        return explain(status, "find", map, error);
    close(status);
    map->linux_id = info.id;
    return 0;
}

int linux_array_open(linux_bpf_call *bpf, struct map *map, const char *pin_path,
                     struct error *error)
{
    int fd = pin_path ? use_path(bpf, BPF_OBJ_GET, pin_path, 0) : -ENOENT;
    bool is_new = fd == -ENOENT;

    if (is_new)
        fd = create(bpf, map);
    if (fd < 0)
        return explain(fd == -EACCES ? -EPERM : fd, is_new ? "make" : "open", map, error);
    int status = identify(bpf, fd, map, pin_path, error);
    int pinned = !status && is_new && pin_path ? use_path(bpf, BPF_OBJ_PIN, pin_path, fd) : 0;

    if (pinned)
        status =
            error_set(error, EINVAL, "map '%s': cannot pin it at %.200s (%s); is bpffs mounted?",
                      map->name, pin_path, strerror(-pinned));
    if (!status)
        return fd;
    map->linux_id = 0;
    close(fd);
    return status;
}

int probe_set_share_with_linux(struct probe_set *set, struct error *error)
{
    for (uint32_t i = 0; i < set->maps.count; i++) {
        struct map *map = &set->maps.maps[i];
        struct error why;

        if (map->type != MAP_GPU_KERNEL_ARRAY || map->linux_id)
            continue;
        int fd = linux_array_open(linux_bpf, map, set->views[i].pin_path, &why);

        if (fd == -ENOSYS) {
            set->views[i].note = arena_strdup(&set->arena, why.text);
            if (!set->views[i].note)
                return error_no_memory(error);
        } else if (fd < 0) {
            return error_set(error, -fd, "%s", why.text);
        } else if (!vec_push(&set->linux_fds, fd)) {
            close(fd);
            return error_no_memory(error);
        }
    }
    return 0;
}
