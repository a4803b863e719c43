/* Sorts the calls among the bpf() service, the attachments, the buffers and Linux. */
#include "shim/calls.h"

#include <unistd.h>

#include "base/util.h"
#include "loader/linux_array.h"
#include "shim/attach.h"
#include "shim/buffers.h"
#include "shim/linux.h"
#include "shim/next.h"
#include "shim/pmu.h"

enum { ATTACH_UPROBE_MULTI = 48, ATTACH_UPROBE_SESSION = 57 }; /* newer than our headers */

static int refuse_program(int fd, struct error *error)
{
    return error_set(error, EBADF, "descriptor %d is not a program", fd);
}

/* program_fd points into attr. */
static int attach_in_linux(int command, union bpf_attr *attr, uint32_t *program_fd,
                           struct error *error)
{
    const struct served_program *program = bpf_service_program(shim.service, (int)*program_fd);
    int fd = program ? linux_load(program, error) : refuse_program((int)*program_fd, error);

    if (fd < 0)
        return fd;
    *program_fd = fd;
    int result = linux_bpf(command, attr);

    close(fd);
    if (result < 0)
        return linux_blame(program, "attach it", result, error);
    attach_note_linux(program);
    return result;
}

static int create_link(union bpf_attr *attr, struct error *error)
{
    int program_fd = (int)attr->link_create.prog_fd, target = (int)attr->link_create.target_fd;
    uint32_t type = attr->link_create.attach_type;
    const struct served_program *program = bpf_service_program(shim.service, program_fd);

    if (!program)
        return refuse_program(program_fd, error);
    if (type == BPF_PERF_EVENT && target < 0)
        return -EBADF; /* by which libbpf learns that there are such links */
    if (type == ATTACH_UPROBE_MULTI || type == ATTACH_UPROBE_SESSION)
        return error_set(error, ENOTSUP, "uprobe.multi is not supported: attach plain uprobes");
    if (type == BPF_PERF_EVENT && attach_is_event(target))
        return attach_by_link(target, program, error);
    return attach_in_linux(BPF_LINK_CREATE, attr, &attr->link_create.prog_fd, error);
}

static int create_map(void *attributes, size_t size, struct error *error)
{
    int fd = bpf_service_call(shim.service, BPF_MAP_CREATE, attributes, size, error);
    int status = fd < 0 ? 0 : buffers_prepare(fd, error);

    if (status)
        close(fd);
    return status ? status : fd;
}

static int load_program(void *attributes, size_t size, struct error *error)
{
    int fd = bpf_service_call(shim.service, BPF_PROG_LOAD, attributes, size, error);

    if (fd >= 0)
        attach_note_loaded(bpf_service_program(shim.service, fd));
    return fd;
}

static int describe(void *attributes, size_t size, union bpf_attr *attr, struct error *error)
{
    int status = bpf_service_call(shim.service, BPF_OBJ_GET_INFO_BY_FD, attributes, size, error);

    if (status != -EBADF)
        return status;
    status = attach_describe_link(attr);
    if (status == -EBADF)
        status = linux_bpf(BPF_OBJ_GET_INFO_BY_FD, attr);
    if (!status)
        memcpy(attributes, attr, min_u64(size, sizeof attr->info));
    return status;
}

int call_bpf(int command, void *attributes, size_t size, struct error *error)
{
    const struct served_map *map;
    union bpf_attr attr;

    if (!attributes)
        return -EFAULT;
    memset(&attr, 0, sizeof attr);
    memcpy(&attr, attributes, min_u64(size, sizeof attr));
    switch (command) {
    case BPF_MAP_CREATE:
        return create_map(attributes, size, error);
    case BPF_PROG_LOAD:
        return load_program(attributes, size, error);
    case BPF_OBJ_GET_INFO_BY_FD:
        return describe(attributes, size, &attr, error);
    case BPF_LINK_CREATE:
        return create_link(&attr, error);
    case BPF_RAW_TRACEPOINT_OPEN:
        return attach_in_linux(command, &attr, &attr.raw_tracepoint.prog_fd, error);
    case BPF_LINK_DETACH:
        return attach_end_link((int)attr.link_detach.link_fd) ? 0 : linux_bpf(command, &attr);
    case BPF_MAP_UPDATE_ELEM:
    case BPF_MAP_DELETE_ELEM:
        map = bpf_service_map(shim.service, (int)attr.map_fd);
        if (map && map->definition.type == MAP_PERF_EVENTS)
            return buffers_store_event(map, command, &attr, error);
        break;
    default:
        if (command > BPF_PROG_BIND_MAP)
            return -EINVAL; /* tokens and the like, which libbpf tries and can do without */
    }
    return bpf_service_call(shim.service, command, attributes, size, error);
}

int call_perf_event_open(const struct perf_event_attr *attr, pid_t pid, struct error *error)
{
    enum event_kind kind = pmu_classify(attr);

    return kind == EVENT_OUTPUT ? buffers_open_event(error)
                                : attach_open_event(kind, attr, pid, error);
}

int call_perf_ioctl(int fd, unsigned long request, unsigned long argument, struct error *error)
{
    const struct served_program *program =
        request == PERF_EVENT_IOC_SET_BPF ? bpf_service_program(shim.service, (int)argument) : NULL;

    if (!attach_is_event(fd) && !buffers_is_event(fd)) {
        int result = program ? linux_attach(fd, program, error) : next_ioctl(fd, request, argument);

        if (program && !result)
            attach_note_linux(program);
        return result < 0 && !program ? -errno : result;
    }
    /* As in Linux, a program runs whether or not its event is enabled. */
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        return 0;
    return program && attach_is_event(fd) ? attach_to_event(fd, program, error) : -EINVAL;
}
