#include "shim/linux.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "base/vec.h"
#include "loader/linux_array.h"
#include "loader/slots.h"
#include "shim/mirror.h"
#include "shim/next.h"
#include "shim/publish.h"

enum { LOG_BYTES = 1 << 20, LOG_SHOWN = 300 };

struct linux_array {
    const struct served_map *map;
    int fd;
};

static VEC(struct linux_array) arrays;

int linux_blame(const struct served_program *program, const char *deed, int status,
                struct error *error)
{
    return error_set(error, -status, "%s is for the Linux kernel, which would not %s: %s%s",
                     program->name, deed, strerror(-status),
                     status == -EPERM ? " (that takes root, or CAP_BPF and CAP_PERFMON)" : "");
}

static int write_in_place(struct served_map *map, uint32_t key, size_t offset, const void *bytes,
                          size_t size, struct error *error)
{
    (void)error;
    memcpy(map_entries_value(&map->entries, key) + offset, bytes, size);
    return 0;
}

static uint8_t *copy_to_pages(const struct served_map *map, int fd)
{
    size_t size = map_bytes(&map->definition);
    uint8_t *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return pages == MAP_FAILED ? NULL : memcpy(pages, map->entries.values, size);
}

/* Constants are copied. An array of type 1504 moves into Linux's pages for good. */
static int make_array(struct served_map *map, struct error *error)
{
    struct map definition = map->definition;
    int fd = linux_array_open(linux_bpf, &definition, NULL, error);

    if (fd < 0)
        return fd;
    uint8_t *pages = copy_to_pages(map, fd);
    bool moves = definition.type == MAP_GPU_KERNEL_ARRAY;

    if (!pages || (moves && mirror_add(map, NULL, write_in_place, error)) ||
        !vec_push(&arrays, (struct linux_array){map, fd})) {
        close(fd);
        fd = error_no_memory(error);
    }
    if (fd >= 0 && moves) {
        map->definition = definition;
        map->entries.values = pages;
    } else if (pages) {
        munmap(pages, map_bytes(&definition));
    }
    return fd;
}

/* The descriptor stays ours. */
static int find_array(const struct served_program *program, struct served_map *map,
                      struct error *error)
{
    const struct map *definition = &map->definition;
    bool is_constant =
        definition->type == MAP_ARRAY && definition->frozen && definition->max_entries == 1;

    vec_for_each (array, &arrays)
        if (array->map == map)
            return array->fd;
    if (definition->type != MAP_GPU_KERNEL_ARRAY && !is_constant)
        return error_set(error, ENOTSUP,
                         "%s is for the Linux kernel, so it can use only constants and arrays of "
                         "type %d, not '%s'",
                         program->name, MAP_GPU_KERNEL_ARRAY, definition->name);
    if (!is_constant && !publish_withdraw())
        return error_set(error, EBUSY, "'%s' cannot move to Linux while a started command runs",
                         definition->name);
    int fd = make_array(map, error);

    return fd == -ENOSYS ? linux_blame(program, "make its array", -EPERM, error) : fd;
}

/* The end of the log of Linux's verifier holds the reason. */
static int explain_rejection(const struct served_program *program, union bpf_attr *attr, int status,
                             struct error *error)
{
    char *log = calloc(1, LOG_BYTES);

    attr->log_level = 1;
    attr->log_buf = (uintptr_t)log;
    attr->log_size = LOG_BYTES;
    int fd = linux_bpf(BPF_PROG_LOAD, attr);

    linux_blame(program, "load it", status, error);
    if (log && *log) {
        for (char *end = log; (end = strchr(end, '\n'));)
            *end = ' ';
        error_format(error, "%s: %s", error->text,
                     log + strlen(log) - min_u64(strlen(log), LOG_SHOWN));
    }
    free(log);
    return fd < 0 ? status : fd;
}

static int load_slots(const struct served_program *program, struct ebpf_slot *slots,
                      struct error *error)
{
    union bpf_attr attr;

    for (struct ebpf_slot *slot = slots; slot < slots + program->code.slot_count; slot++) {
        if (!slot_loads_map_index(slot))
            continue;
        slot->src = slot->src == BPF_PSEUDO_MAP_IDX ? BPF_PSEUDO_MAP_FD : BPF_PSEUDO_MAP_VALUE;
        slot->imm = find_array(program, bpf_service_map_at(shim.service, slot->imm), error);
        if (slot->imm < 0)
            return slot->imm;
    }
    memset(&attr, 0, sizeof attr);
    attr.prog_type = program->type;
    attr.prog_flags = program->flags;
    attr.expected_attach_type = program->expected_attach_type;
    attr.attach_btf_id = program->attach_btf_id;
    attr.insns = (uintptr_t)slots;
    attr.insn_cnt = program->code.slot_count;
    attr.license = (uintptr_t)program->license;
    snprintf(attr.prog_name, sizeof attr.prog_name, "%s", program->name);
    int fd = linux_bpf(BPF_PROG_LOAD, &attr);

    return fd < 0 ? explain_rejection(program, &attr, fd, error) : fd;
}

int linux_load(const struct served_program *program, struct error *error)
{
    struct arena arena = {0};
    struct ebpf_slot *slots =
        arena_copy(&arena, program->code.slots, program->code.slot_count * sizeof *slots);
    int fd = slots ? load_slots(program, slots, error) : error_no_memory(error);

    arena_free(&arena);
    return fd;
}

int linux_attach(int event, const struct served_program *program, struct error *error)
{
    int fd = linux_load(program, error);

    if (fd < 0)
        return fd;
    int status = next_ioctl(event, PERF_EVENT_IOC_SET_BPF, fd) ? -errno : 0;

    close(fd);
    return status ? linux_blame(program, "attach it", status, error) : 0;
}

static int open_kprobe(const struct target *target)
{
    struct perf_event_attr attr = {
        .type = pmu_linux_type(EVENT_KPROBE),
        .size = sizeof attr,
        .config = target->on_return,
        .config1 = (uintptr_t)target->name,
        .config2 = target->offset,
    };
    long args[SYSCALL_ARGUMENTS] = {(long)&attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC};

    if (!attr.type)
        return -ENOTSUP;
    long fd = next_syscall(SYS_perf_event_open, args);

    return fd < 0 ? -errno : (int)fd;
}

int linux_attach_kprobe(const struct target *target, const struct served_program *program,
                        struct error *error)
{
    int event = open_kprobe(target);
    int status = event < 0 ? linux_blame(program, "make a kprobe", event, error)
                           : linux_attach(event, program, error);

    if (!status)
        return event;
    if (event >= 0)
        close(event);
    return error_set(error, -status,
                     "%s. %.100s is a function of Linux; for a GPU kernel of that name, begin the "
                     "program's name with cuda__",
                     error->text, target->name);
}
