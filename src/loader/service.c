/* Descriptors, and which command goes where. */
#include <bpf/btf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/service_parts.h"

struct bpf_service *bpf_service_new(void)
{
    return calloc(1, sizeof(struct bpf_service));
}

void bpf_service_free(struct bpf_service *service)
{
    if (!service)
        return;
    vec_for_each (map, &service->maps)
        service_free_map(*map);
    vec_for_each (resource, &service->resources)
        btf__free(resource->btf);
    vec_free(&service->maps);
    vec_free(&service->resources);
    arena_free(&service->arena);
    free(service);
}

static struct resource find_resource(const struct bpf_service *service, int fd)
{
    struct stat status;

    if (!fstat(fd, &status))
        vec_for_each (resource, &service->resources)
            if (resource->inode == status.st_ino && resource->device == status.st_dev)
                return *resource;
    return (struct resource){0};
}

struct served_map *bpf_service_map(const struct bpf_service *service, int fd)
{
    return find_resource(service, fd).map;
}

const struct served_program *bpf_service_program(const struct bpf_service *service, int fd)
{
    return find_resource(service, fd).program;
}

const struct btf *service_find_btf(const struct bpf_service *service, int fd)
{
    return find_resource(service, fd).btf;
}

struct served_map *bpf_service_map_at(const struct bpf_service *service, uint32_t index)
{
    return index < service->maps.count ? service->maps.items[index] : NULL;
}

int service_add(struct bpf_service *service, struct resource resource, struct error *error)
{
    int fd = memfd_create("warpbee-bpf", MFD_CLOEXEC);
    struct stat status;

    if (fd >= 0 && !fchmod(fd, S_IRUSR | S_IWUSR) && !fstat(fd, &status)) {
        resource.device = status.st_dev;
        resource.inode = status.st_ino;
        if (vec_push(&service->resources, resource))
            return fd;
    }
    int code = errno ? errno : ENOMEM;

    if (fd >= 0)
        close(fd);
    return error_set(error, code, "cannot make a descriptor: %s", strerror(code));
}

static int load_btf(struct bpf_service *service, const union bpf_attr *attr, struct error *error)
{
    struct btf *btf = attr->btf ? btf__new(user_pointer(attr->btf), attr->btf_size) : NULL;

    if (!btf)
        return error_set(error, EINVAL, "the type information (BTF) is damaged");
    int fd = service_add(service, (struct resource){.btf = btf}, error);

    if (fd < 0)
        btf__free(btf);
    return fd;
}

static int give_info(union bpf_attr *attr, const void *info, size_t size, struct error *error)
{
    if (!attr->info.info)
        return error_set(error, EFAULT, "there is no room for the object's description");
    attr->info.info_len = min_u64(attr->info.info_len, size);
    memcpy(user_pointer(attr->info.info), info, attr->info.info_len);
    return 0;
}

static int describe_map(const struct served_map *map, union bpf_attr *attr, struct error *error)
{
    struct bpf_map_info info = {
        .type = map->definition.type,
        .id = map->index + 1,
        .key_size = map->definition.key_size,
        .value_size = map->definition.value_size,
        .max_entries = map->definition.max_entries,
        .map_flags = map->flags,
        .btf_key_type_id = map->key_type_id,
        .btf_value_type_id = map->value_type_id,
    };

    memcpy(info.name, map->definition.name, sizeof info.name - 1);
    return give_info(attr, &info, sizeof info, error);
}

static int describe_program(const struct served_program *program, union bpf_attr *attr,
                            struct error *error)
{
    struct bpf_prog_info info = {
        .type = program->type,
        .id = program->id,
        .created_by_uid = getuid(),
        .verified_insns = program->code.slot_count,
    };

    snprintf(info.name, sizeof info.name, "%s", program->name);
    return give_info(attr, &info, sizeof info, error);
}

/* The caller says in the description where it wants the bytes. */
static int describe_btf(const struct btf *btf, union bpf_attr *attr, struct error *error)
{
    struct bpf_btf_info info = {0};
    uint32_t size;
    const void *raw = btf__raw_data(btf, &size);

    if (attr->info.info)
        memcpy(&info, user_pointer(attr->info.info), min_u64(attr->info.info_len, sizeof info));
    if (raw && info.btf)
        memcpy(user_pointer(info.btf), raw, min_u64(size, info.btf_size));
    info = (struct bpf_btf_info){.btf = info.btf, .btf_size = size, .name = info.name};
    return give_info(attr, &info, sizeof info, error);
}

static int describe(const struct bpf_service *service, union bpf_attr *attr, struct error *error)
{
    struct resource resource = find_resource(service, (int)attr->info.bpf_fd);

    if (resource.map)
        return describe_map(resource.map, attr, error);
    if (resource.program)
        return describe_program(resource.program, attr, error);
    return resource.btf ? describe_btf(resource.btf, attr, error) : -EBADF;
}

static int refuse_descriptor(uint32_t fd, struct error *error)
{
    return error_set(error, EBADF, "descriptor %d is not a map", (int)fd);
}

static int dispatch(struct bpf_service *service, int command, union bpf_attr *attr,
                    struct error *error)
{
    struct served_map *map;

    switch (command) {
    case BPF_MAP_CREATE:
        return service_create_map(service, attr, error);
    case BPF_MAP_LOOKUP_ELEM:
    case BPF_MAP_UPDATE_ELEM:
    case BPF_MAP_DELETE_ELEM:
    case BPF_MAP_GET_NEXT_KEY:
    case BPF_MAP_LOOKUP_AND_DELETE_ELEM:
    case BPF_MAP_FREEZE:
        map = bpf_service_map(service, (int)attr->map_fd);
        return map ? service_access_key(map, command, attr, error)
                   : refuse_descriptor(attr->map_fd, error);
    case BPF_MAP_LOOKUP_BATCH:
    case BPF_MAP_UPDATE_BATCH:
    case BPF_MAP_DELETE_BATCH:
    case BPF_MAP_LOOKUP_AND_DELETE_BATCH:
        map = bpf_service_map(service, (int)attr->batch.map_fd);
        return map ? service_access_batch(map, command, attr, error)
                   : refuse_descriptor(attr->batch.map_fd, error);
    case BPF_BTF_LOAD:
        return load_btf(service, attr, error);
    case BPF_PROG_LOAD:
        return service_load_program(service, attr, error);
    case BPF_OBJ_GET_INFO_BY_FD:
        return describe(service, attr, error);
    case BPF_PROG_BIND_MAP:
        return 0; /* it keeps a map alive, and ours all stay */
    case BPF_OBJ_GET:
    case BPF_BTF_GET_NEXT_ID:
        return -ENOENT; /* nothing is pinned, and there are no modules */
    case BPF_OBJ_PIN:
        return error_set(error, ENOTSUP,
                         "pinning is not supported: other processes reach maps by warpbee map");
    default:
        return error_set(error, EINVAL, "bpf() command %d is not supported", command);
    }
}

int bpf_service_call(struct bpf_service *service, int command, const void *attributes, size_t size,
                     struct error *error)
{
    union bpf_attr given, attr;

    if (!attributes)
        return error_set(error, EFAULT, "bpf() was called without attributes");
    /* Callers pass only as much as they know of; the rest reads as zero. */
    size = min_u64(size, sizeof attr);
    memset(&given, 0, sizeof given);
    memcpy(&given, attributes, size);
    memcpy(&attr, &given, sizeof attr);
    int result = dispatch(service, command, &attr, error);

    if (memcmp((const uint8_t *)&attr, (const uint8_t *)&given, size) != 0)
        memcpy((void *)attributes, &attr, size);
    return result;
}
