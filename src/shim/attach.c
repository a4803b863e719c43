#include "shim/attach.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/util.h"
#include "driver/clock.h"
#include "shim/linux.h"
#include "shim/publish.h"
#include "shim/target.h"

/* How long nothing must be loaded or attached, with every program attached and without. */
enum { SETTLED_MS = 50, PARTLY_SETTLED_MS = 1000 };

/* The loader gets the reading end of a pipe. The other end tells when its last copy is closed, by
 * whatever call. An event has a target, a link has a program, and an event may get a program. */
struct handle {
    struct file_id id;
    int writer;
    struct target target;
    struct placed_probe probe; /* without a section if Linux runs it */
    int linux_event;
};

static VEC(struct handle) handles;
static VEC(const struct served_program *) unattached;
static uint64_t last_change_ms;

static struct handle *find_handle(int fd)
{
    struct file_id id = file_id_of(fd);

    vec_for_each (handle, &handles)
        if (file_ids_equal(handle->id, id))
            return handle;
    return NULL;
}

static int add_handle(struct target target, struct error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return error_set(error, EMFILE, "cannot make a descriptor: %s", strerror(errno));
    struct handle handle = {
        .id = file_id_of(ends[0]), .writer = ends[1], .target = target, .linux_event = -1};

    if (vec_push(&handles, handle))
        return ends[0];
    close(ends[0]);
    close(ends[1]);
    return error_no_memory(error);
}

static void detach(struct handle *handle)
{
    if (handle->linux_event >= 0)
        close(handle->linux_event);
    if (handle->probe.section)
        publish_note_change(handle->probe.program, false);
    handle->linux_event = -1;
    handle->probe = (struct placed_probe){0};
}

void attach_reap(void)
{
    size_t kept = 0;

    vec_for_each (handle, &handles) {
        if (poll(&(struct pollfd){.fd = handle->writer}, 1, 0) != 1) {
            handles.items[kept++] = *handle;
            continue;
        }
        detach(handle);
        close(handle->writer);
    }
    handles.count = kept;
}

size_t attach_list(struct placed_probe *out)
{
    size_t count = 0;

    vec_for_each (handle, &handles)
        if (handle->probe.section)
            out[count++] = handle->probe;
    return count;
}

int attach_open_event(enum event_kind kind, const struct perf_event_attr *attr, pid_t pid,
                      struct error *error)
{
    struct target target;
    int status = target_read(kind, attr, pid, &target, error);

    attach_reap();
    last_change_ms = clock_now_ms();
    return status ? status : add_handle(target, error);
}

bool attach_is_event(int fd)
{
    const struct handle *handle = find_handle(fd);

    return handle && handle->target.name;
}

static void note_attached(const struct served_program *program)
{
    vec_for_each (waiting, &unattached)
        if (*waiting == program)
            *waiting = unattached.items[--unattached.count];
    last_change_ms = clock_now_ms();
}

static int attach_to_linux(struct handle *holder, const struct target *target,
                           const struct served_program *program, struct error *error)
{
    int event = linux_attach_kprobe(target, program, error);

    if (event < 0)
        return event;
    holder->linux_event = event;
    holder->probe.program = program;
    attach_note_linux(program);
    return 0;
}

static int attach(struct handle *holder, const struct target *target,
                  const struct served_program *program, struct error *error)
{
    struct placed_probe others[MAX_PROBES];

    if (holder->probe.program)
        return -EEXIST;
    if (target_is_linux_function(target, program))
        return attach_to_linux(holder, target, program, error);
    if (attach_list(others) == MAX_PROBES)
        return error_set(error, E2BIG, "more than %d probes are attached", MAX_PROBES);
    struct placed_probe probe = {program, NULL};
    int status = target_name_section(target, program, &probe.section, error);

    if (!status)
        status = probes_check(&probe, error);
    if (status)
        return status;
    holder->probe = probe;
    note_attached(program);
    publish_note_change(program, true);
    return 0;
}

int attach_to_event(int event, const struct served_program *program, struct error *error)
{
    struct handle *handle = find_handle(event);

    return attach(handle, &handle->target, program, error);
}

int attach_by_link(int event, const struct served_program *program, struct error *error)
{
    int link = add_handle((struct target){0}, error);
    int status =
        link < 0 ? 0 : attach(find_handle(link), &find_handle(event)->target, program, error);

    if (status)
        close(link);
    return status ? status : link;
}

int attach_describe_link(union bpf_attr *attr)
{
    const struct handle *handle = find_handle((int)attr->info.bpf_fd);

    if (!handle || handle->target.name)
        return -EBADF;
    struct bpf_link_info info = {
        .type = BPF_LINK_TYPE_PERF_EVENT,
        .id = handle->id.inode,
        .prog_id = handle->probe.program ? handle->probe.program->id : 0,
    };

    attr->info.info_len = min_u64(attr->info.info_len, sizeof info);
    memcpy((void *)(uintptr_t)attr->info.info, &info, attr->info.info_len);
    return 0;
}

bool attach_end_link(int fd)
{
    struct handle *handle = find_handle(fd);

    if (handle)
        detach(handle);
    return handle;
}

bool attach_has_settled(void)
{
    return clock_now_ms() - last_change_ms >= (unattached.count ? PARTLY_SETTLED_MS : SETTLED_MS);
}

/* libbpf's own programs, with which it tests for features, have no types. If memory runs out, the
 * wait is the shorter one. */
void attach_note_loaded(const struct served_program *program)
{
    if (program->code.line_count)
        (void)vec_push(&unattached, program);
    last_change_ms = clock_now_ms();
}

void attach_note_linux(const struct served_program *program)
{
    shim_say("%s runs in the Linux kernel", program->name);
    note_attached(program);
}
