#include "shim/buffers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "shim/next.h"
#include "shim/user_ring.h"

#define EVENT_NAME "warpbee-perf"

struct buffer {
    struct file_id id;
    bool is_event;
    const struct served_map *map; /* whose events it takes; NULL for all but one CPU's */
    uint32_t key;                 /* of an event in its map */
    struct user_ring ring;
    int bell;      /* what is watched in its place, or -1 */
    uint64_t lost; /* samples that an event's reader is yet to hear of */
    bool saw_too_large;
};

static VEC(struct buffer) buffers;

static struct buffer *find_buffer(int fd)
{
    struct file_id id = file_id_of(fd);

    vec_for_each (buffer, &buffers)
        if (file_ids_equal(buffer->id, id))
            return buffer;
    return NULL;
}

struct buffer *buffer_of(const struct served_map *map)
{
    vec_for_each (buffer, &buffers)
        if (buffer->map == map)
            return buffer;
    return NULL;
}

int buffers_prepare(int map_fd, struct error *error)
{
    const struct served_map *map = bpf_service_map(shim.service, map_fd);
    struct buffer buffer = {.id = file_id_of(map_fd), .map = map, .bell = -1};

    if (map->definition.type != MAP_RINGBUF)
        return 0;
    int status = user_ring_open(map_fd, false, map->definition.max_entries, &buffer.ring, error);

    if (status || vec_push(&buffers, buffer))
        return status;
    user_ring_close(&buffer.ring);
    return error_no_memory(error);
}

int buffers_open_event(struct error *error)
{
    int fd = memfd_create(EVENT_NAME, MFD_CLOEXEC);
    struct buffer buffer = {.id = file_id_of(fd), .is_event = true, .bell = -1};

    if (fd >= 0 && !fchmod(fd, S_IRUSR | S_IWUSR) && !ftruncate(fd, getpagesize()) &&
        vec_push(&buffers, buffer))
        return fd;
    int status = error_set(error, EMFILE, "cannot make a perf buffer: %s", strerror(errno));

    if (fd >= 0)
        close(fd);
    return status;
}

bool buffers_is_event(int fd)
{
    const struct buffer *buffer = find_buffer(fd);

    return buffer && buffer->is_event;
}

/* A perf buffer is as large as its reader has mapped it. 0 if it has not. */
static size_t measure_event(const struct buffer *buffer)
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    uint64_t start, end, inode;
    char line[256];
    size_t size = 0;

    while (mappings && !size && fgets(line, sizeof line, mappings))
        /* NOLINTNEXTLINE(cert-err34-c): Linux writes these numbers. */
        if (strstr(line, EVENT_NAME) &&
            sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*s %*s %" SCNu64, &start, &end, &inode) ==
                3 &&
            inode == buffer->id.inode)
            size = end - start - getpagesize();
    if (mappings)
        fclose(mappings);
    return size;
}

/* A GPU is no CPU, so the first buffer gets all events. */
int buffers_store_event(const struct served_map *map, int command, const union bpf_attr *attr,
                        struct error *error)
{
    struct buffer *current = buffer_of(map);
    uint32_t key;
    int fd;

    if (!attr->key || (command == BPF_MAP_UPDATE_ELEM && !attr->value))
        return -EFAULT;
    memcpy(&key, (const void *)(uintptr_t)attr->key, sizeof key);
    if (current && current->key == key) {
        user_ring_close(&current->ring);
        current->map = NULL;
    }
    if (command == BPF_MAP_DELETE_ELEM || buffer_of(map))
        return 0;
    memcpy(&fd, (const void *)(uintptr_t)attr->value, sizeof fd);
    struct buffer *buffer = find_buffer(fd);
    size_t size = buffer && buffer->is_event && !buffer->map ? measure_event(buffer) : 0;

    if (!size)
        return error_set(error, EINVAL, "map '%s' takes only perf buffers that are already mapped",
                         map->definition.name);
    int status = user_ring_open(fd, true, size, &buffer->ring, error);

    buffer->map = status ? NULL : map;
    buffer->key = key;
    return status;
}

/* libbpf never reads what it waits on, so only a new signal may count. */
int buffers_watch(int epoll, int operation, int fd, const struct epoll_event *event)
{
    struct buffer *buffer = find_buffer(fd);
    struct epoll_event edge = event ? *event : (struct epoll_event){0};

    if (!buffer)
        return -EPERM;
    if (!buffer->map)
        return 0; /* nothing will come */
    if (buffer->bell < 0)
        buffer->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    edge.events |= EPOLLET;
    return buffer->bell < 0 || next_epoll_ctl(epoll, operation, buffer->bell, &edge) ? -errno : 0;
}

bool buffer_put(struct buffer *buffer, const void *data, uint32_t size)
{
    int status = user_ring_put(&buffer->ring, data, size);

    if (status == -E2BIG && !buffer->saw_too_large)
        shim_say("map '%s': events of %u bytes are lost, as they do not fit the loader's buffer",
                 buffer->map->definition.name, size);
    buffer->saw_too_large |= status == -E2BIG;
    buffer->lost += status == -E2BIG;
    return status != -ENOSPC;
}

void buffer_tell_lost(struct buffer *buffer, uint64_t more)
{
    buffer->lost += more;
    if (buffer->is_event && buffer->lost && user_ring_put_lost(&buffer->ring, buffer->lost))
        buffer->lost = 0;
}

void buffer_signal(const struct buffer *buffer)
{
    if (buffer->bell >= 0 && !user_ring_is_empty(&buffer->ring))
        eventfd_write(buffer->bell, 1);
}
