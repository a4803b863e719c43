#include "trace/host_range.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not by syscall(), which the loader and the shim both stand in front of. */
static long open_linux_map(uint32_t id)
{
    union bpf_attr attributes;

    memset(&attributes, 0, sizeof attributes);
    attributes.map_id = id;
#ifdef __x86_64__
    long result = SYS_bpf;

    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)BPF_MAP_GET_FD_BY_ID), "S"(&attributes), "d"(sizeof attributes)
                     : "rcx", "r11", "memory");
    return result;
#else
    long fd = syscall(SYS_bpf, BPF_MAP_GET_FD_BY_ID, &attributes, sizeof attributes);

    return fd < 0 ? -errno : fd;
#endif
}

/* It is mapped aside first: a fixed mapping that fails may leave a hole. */
static int map_linux_array(const struct map *map, uint8_t *place)
{
    size_t size = round_up(map_bytes(map), sysconf(_SC_PAGESIZE));
    int fd = (int)open_linux_map(map->linux_id);

    if (fd < 0)
        return fd;
    void *array = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int status = array == MAP_FAILED ? -errno : 0;

    close(fd);
    if (!status && mremap(array, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
        status = -errno;
        munmap(array, size);
    }
    return status;
}

int host_range_map(const struct trace_client *client, uint8_t **out, struct error *unshared,
                   struct error *error)
{
    const struct map_set *set = client->plan.maps;
    int status = trace_client_map(client, client->layout.host_offset, set->host_bytes, out, error);

    for (uint32_t i = 0; !status && i < set->count; i++) {
        const struct map *map = &set->maps[i];
        int problem = map->linux_id ? map_linux_array(map, *out + map->layout.offset) : 0;

        if (problem)
            error_format(unshared, "cannot open Linux's array behind map '%s': %s", map->name,
                         strerror(-problem));
    }
    return status;
}

void host_range_unmap(const struct trace_client *client, uint8_t *host)
{
    if (host)
        munmap(host, client->plan.maps->host_bytes);
}
