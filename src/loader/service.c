#include "loader/service.h"

#include <bpf/btf.h>
#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/util.h"
#include "loader/slots.h"

enum { MAX_PROGRAM_SLOTS = 1000000 }; /* as in Linux */

enum resource_kind { RESOURCE_MAP, RESOURCE_PROGRAM, RESOURCE_BTF };

/* Known by the inode of an anonymous file, which outlasts dup and is not reused like a number. */
struct resource {
    struct resource *next;
    enum resource_kind kind;
    dev_t device;
    ino_t inode;
    struct served_map map;
    struct ebpf_program program;
    struct btf *btf;
};

struct bpf_service {
    struct resource *resources;
    uint32_t map_count;
    struct arena arena;
};

static size_t values_bytes(const struct served_map *map)
{
    return (size_t)map->value_size * map->max_entries;
}

struct bpf_service *bpf_service_new(void)
{
    return calloc(1, sizeof(struct bpf_service));
}

void bpf_service_free(struct bpf_service *service)
{
    if (!service)
        return;
    for (struct resource *resource = service->resources; resource; resource = resource->next) {
        if (resource->map.values)
            munmap(resource->map.values, values_bytes(&resource->map));
        btf__free(resource->btf);
    }
    arena_free(&service->arena);
    free(service);
}

static struct resource *find_resource(const struct bpf_service *service, enum resource_kind kind,
                                      int fd)
{
    struct stat status;

    if (fstat(fd, &status))
        return NULL;
    for (struct resource *resource = service->resources; resource; resource = resource->next)
        if (resource->inode == status.st_ino && resource->device == status.st_dev)
            return resource->kind == kind ? resource : NULL;
    return NULL;
}

const struct served_map *bpf_service_map(const struct bpf_service *service, int fd)
{
    const struct resource *resource = find_resource(service, RESOURCE_MAP, fd);

    return resource ? &resource->map : NULL;
}

const struct ebpf_program *bpf_service_program(const struct bpf_service *service, int fd)
{
    const struct resource *resource = find_resource(service, RESOURCE_PROGRAM, fd);

    return resource ? &resource->program : NULL;
}

static bool back_values(struct served_map *map, int fd)
{
    if (ftruncate(fd, round_up(values_bytes(map), getpagesize())))
        return false;
    void *values = mmap(NULL, values_bytes(map), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    map->values = values == MAP_FAILED ? NULL : values;
    return map->values;
}

/* Returns a new descriptor for a copy of the draft. */
static int add_resource(struct bpf_service *service, struct resource draft, bool has_values,
                        struct error *error)
{
    struct resource *resource = arena_copy(&service->arena, &draft, sizeof draft);
    struct stat status;

    if (!resource)
        return error_no_memory(error);
    int fd = memfd_create("warpbee-bpf", MFD_CLOEXEC);

    if (fd < 0 || fstat(fd, &status) || (has_values && !back_values(&resource->map, fd))) {
        int code = errno;

        if (fd >= 0)
            close(fd);
        return error_set(error, code, "cannot make a descriptor: %s", strerror(code));
    }
    resource->device = status.st_dev;
    resource->inode = status.st_ino;
    resource->next = service->resources;
    service->resources = resource;
    return fd;
}

static const void *user_pointer(uint64_t address)
{
    return (const void *)(uintptr_t)address;
}

static const char *find_map_fault(const struct served_map *map)
{
    enum map_kind kind = map_kind_of(map->type);
    bool has_values = map->type != MAP_RINGBUF;

    if (kind == KIND_UNKNOWN)
        return "this map type is not supported on the GPU";
    if (!map->max_entries || (has_values && !map->value_size))
        return "it needs max_entries and a value";
    if ((kind == KIND_ARRAY || kind == KIND_THREAD_ARRAY) && map->key_size != sizeof(uint32_t))
        return "an array's key must have 4 bytes";
    if (kind == KIND_HASH && (!map->key_size || map->key_size > EBPF_FRAME_BYTES))
        return "a hash map's key must have 1 to 512 bytes";
    return NULL;
}

static int create_map(struct bpf_service *service, const union bpf_attr *attr, struct error *error)
{
    struct served_map map = {
        .index = service->map_count++,
        .type = attr->map_type,
        .key_size = attr->key_size,
        .value_size = attr->value_size,
        .max_entries = attr->max_entries,
        .read_only = attr->map_flags & BPF_F_RDONLY_PROG,
    };
    const char *fault = find_map_fault(&map);

    if (fault)
        return error_set(error, EINVAL, "map '%.*s' (type %u): %s", (int)BPF_OBJ_NAME_LEN,
                         attr->map_name, map.type, fault);
    if (values_bytes(&map) > MAP_MEMORY_LIMIT)
        return error_set(error, E2BIG, "map '%.*s' needs %zu bytes; the limit is %d MiB",
                         (int)BPF_OBJ_NAME_LEN, attr->map_name, values_bytes(&map),
                         MAP_MEMORY_LIMIT >> 20);
    return add_resource(service, (struct resource){.kind = RESOURCE_MAP, .map = map},
                        map_kind_of(map.type) == KIND_ARRAY, error);
}

static int update_element(struct served_map *map, const union bpf_attr *attr, struct error *error)
{
    uint32_t key;

    if (!map->values)
        return error_set(error, ENOTSUP, "filling a map of type %u is not supported yet",
                         map->type);
    if (map->frozen)
        return error_set(error, EPERM, "the map is frozen");
    if (!attr->key || !attr->value)
        return error_set(error, EFAULT, "a map update needs a key and a value");
    if (attr->flags > BPF_EXIST)
        return error_set(error, EINVAL, "unknown flags in a map update");
    memcpy(&key, user_pointer(attr->key), sizeof key);
    if (key >= map->max_entries)
        return error_set(error, E2BIG, "key %u is past the end of the array", key);
    if (attr->flags == BPF_NOEXIST)
        return error_set(error, EEXIST, "all keys of an array exist");
    memcpy(map->values + (size_t)key * map->value_size, user_pointer(attr->value), map->value_size);
    return 0;
}

static int change_map(struct bpf_service *service, int command, const union bpf_attr *attr,
                      struct error *error)
{
    struct resource *resource = find_resource(service, RESOURCE_MAP, attr->map_fd);

    if (!resource)
        return error_set(error, EBADF, "descriptor %u is not a map", attr->map_fd);
    if (command == BPF_MAP_UPDATE_ELEM)
        return update_element(&resource->map, attr, error);
    resource->map.frozen = true;
    return 0;
}

static int load_btf(struct bpf_service *service, const union bpf_attr *attr, struct error *error)
{
    struct btf *btf = attr->btf ? btf__new(user_pointer(attr->btf), attr->btf_size) : NULL;

    if (!btf)
        return error_set(error, EINVAL, "the type information (BTF) is damaged");
    int fd =
        add_resource(service, (struct resource){.kind = RESOURCE_BTF, .btf = btf}, false, error);

    if (fd < 0)
        btf__free(btf);
    return fd;
}

static int name_maps_by_index(const struct bpf_service *service, struct ebpf_slot *slots,
                              uint32_t count, struct error *error)
{
    for (struct ebpf_slot *slot = slots; slot < slots + count; slot++) {
        if (slot_loads_map_index(slot))
            return error_set(error, ENOTSUP, "arrays of map descriptors are not supported");
        if (slot_is_failed_relocation(slot))
            return error_set(error, ENOTSUP,
                             "it uses a relocatable (CO-RE) type, and a GPU has no Linux types");
        if (!slot_loads_map_fd(slot))
            continue;
        const struct served_map *map = bpf_service_map(service, slot->imm);

        if (!map)
            return error_set(error, EBADF, "instruction %td names no map", slot - slots);
        slot->src = slot->src == BPF_PSEUDO_MAP_FD ? BPF_PSEUDO_MAP_IDX : BPF_PSEUDO_MAP_IDX_VALUE;
        slot->imm = map->index;
    }
    return 0;
}

/* Line info only improves messages, so what is unusable is left out. So is line 0, which compilers
 * give to code that they merged: the line before it is the better guess. */
static int copy_lines(struct bpf_service *service, const union bpf_attr *attr,
                      struct ebpf_program *program, struct error *error)
{
    const struct resource *types = find_resource(service, RESOURCE_BTF, attr->prog_btf_fd);
    const uint8_t *records = user_pointer(attr->line_info);
    uint32_t count = min_u64(attr->line_info_cnt, program->slot_count);
    struct bpf_line_info record;

    if (!types || !records || !count || attr->line_info_rec_size < sizeof record)
        return 0;
    struct ebpf_line *lines = arena_alloc(&service->arena, count, sizeof *lines);

    if (!lines)
        return error_no_memory(error);
    program->lines = lines;
    for (size_t i = 0; i < count; i++) {
        memcpy(&record, records + i * attr->line_info_rec_size, sizeof record);
        struct ebpf_line line = {
            .pc = record.insn_off,
            .line = BPF_LINE_INFO_LINE_NUM(record.line_col),
            .column = BPF_LINE_INFO_LINE_COL(record.line_col),
            .file = btf__str_by_offset(types->btf, record.file_name_off),
            .text = btf__str_by_offset(types->btf, record.line_off),
        };

        if (line.line && line.file && line.text && line.pc < program->slot_count &&
            (!program->line_count || line.pc > lines[program->line_count - 1].pc))
            lines[program->line_count++] = line;
    }
    return 0;
}

static int load_program(struct bpf_service *service, const union bpf_attr *attr,
                        struct error *error)
{
    if (!attr->insns || !attr->insn_cnt || attr->insn_cnt > MAX_PROGRAM_SLOTS)
        return error_set(error, E2BIG, "a program has %u instructions; it may have 1 to %d",
                         attr->insn_cnt, MAX_PROGRAM_SLOTS);
    struct ebpf_slot *slots =
        arena_copy(&service->arena, user_pointer(attr->insns), attr->insn_cnt * sizeof *slots);

    if (!slots)
        return error_no_memory(error);
    struct resource draft = {
        .kind = RESOURCE_PROGRAM,
        .program = {.slots = slots, .slot_count = attr->insn_cnt},
    };
    int status = name_maps_by_index(service, slots, attr->insn_cnt, error);

    if (!status)
        status = copy_lines(service, attr, &draft.program, error);
    return status ? status : add_resource(service, draft, false, error);
}

int bpf_service_call(struct bpf_service *service, int command, const void *attributes, size_t size,
                     struct error *error)
{
    union bpf_attr attr;

    if (!attributes)
        return error_set(error, EFAULT, "bpf() was called without attributes");
    /* Callers pass only as much as they know of; the rest reads as zero. */
    memset(&attr, 0, sizeof attr);
    memcpy(&attr, attributes, min_u64(size, sizeof attr));
    switch (command) {
    case BPF_MAP_CREATE:
        return create_map(service, &attr, error);
    case BPF_MAP_UPDATE_ELEM:
    case BPF_MAP_FREEZE:
        return change_map(service, command, &attr, error);
    case BPF_BTF_LOAD:
        return load_btf(service, &attr, error);
    case BPF_PROG_LOAD:
        return load_program(service, &attr, error);
    case BPF_PROG_BIND_MAP:
        return 0; /* it keeps a map alive, and ours all stay */
    default:
        return error_set(error, EINVAL, "bpf() command %d is not supported yet", command);
    }
}
