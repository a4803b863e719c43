/* What the files of the bpf() service share. */
#pragma once

#include <linux/bpf.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"
#include "loader/service.h"

/* Known by the inode of an anonymous file, which outlasts dup and is not reused like a number.
 * It is one of the three. */
struct resource {
    dev_t device;
    ino_t inode;
    struct served_map *map;
    const struct served_program *program;
    struct btf *btf;
};

struct bpf_service {
    VEC(struct resource) resources;
    VEC(struct served_map *) maps;
    uint32_t program_count;
    struct arena arena;
};

static inline void *user_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

/* Returns a new descriptor for it. */
int service_add(struct bpf_service *service, struct resource resource, struct error *error);
const struct btf *service_find_btf(const struct bpf_service *service, int fd);

int service_create_map(struct bpf_service *service, const union bpf_attr *attr,
                       struct error *error);
void service_free_map(struct served_map *map);

/* The commands on one key, and those on a batch, which leave its count in attr. */
int service_access_key(struct served_map *map, int command, const union bpf_attr *attr,
                       struct error *error);
int service_access_batch(struct served_map *map, int command, union bpf_attr *attr,
                         struct error *error);

int service_load_program(struct bpf_service *service, const union bpf_attr *attr,
                         struct error *error);
