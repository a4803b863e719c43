/* The bpf() system call, answered in this process. Descriptors are real ones, which the caller may
 * duplicate, close and map as it would the kernel's. What they name lives as long as the service.
 * Programs are kept, not judged: the verifier runs once it is known where they attach, and
 * attaching is the caller's business. */
#pragma once

#include "bpf/program.h"
#include "maps/table_entries.h"

struct served_map;

/* What holds a map's content. Keys and values are packed, and errors are Linux's. *count is how
 * many to do, and then how many were done. */
struct map_store {
    int (*lookup)(struct served_map *map, const void *key, void *value, struct error *error);
    int (*next_key)(struct served_map *map, const void *key, void *next, struct error *error);
    int (*update)(struct served_map *map, const void *keys, const void *values, uint32_t *count,
                  uint64_t flags, struct error *error);
    int (*remove)(struct served_map *map, const void *keys, uint32_t *count, struct error *error);
    /* From *position on, which it advances. -ENOENT, with *count set, at the end. */
    int (*read)(struct served_map *map, uint32_t *position, void *keys, void *values,
                uint32_t *count, struct error *error);
};

/* A map's first store: its entries. */
extern const struct map_store map_store_local;

struct served_map {
    uint32_t index; /* what programs call it */
    struct map definition;
    uint32_t flags;
    bool frozen;           /* for bpf(); probes may still write it */
    const struct btf *btf; /* or NULL */
    uint32_t key_type_id, value_type_id;
    struct map_entries entries; /* an array's are what its descriptor maps; a ring has none */
    const struct map_store *store;
    void *caller_data;
};

struct served_program {
    uint32_t id;
    const char *name;
    struct ebpf_program code; /* loads maps by index, not by descriptor */
    const struct btf *btf;    /* or NULL */
    /* What Linux would need of it. */
    uint32_t type, flags, expected_attach_type, attach_btf_id;
    const char *license;
};

struct bpf_service;

/* NULL when memory runs out. */
struct bpf_service *bpf_service_new(void);
void bpf_service_free(struct bpf_service *service);

/* The system call's arguments and its result, or a negative errno. The error is left alone by
 * failures that are answers, such as a missing key. */
int bpf_service_call(struct bpf_service *service, int command, const void *attributes, size_t size,
                     struct error *error);

/* What a descriptor names, or NULL. */
struct served_map *bpf_service_map(const struct bpf_service *service, int fd);
const struct served_program *bpf_service_program(const struct bpf_service *service, int fd);

/* NULL past the last. */
struct served_map *bpf_service_map_at(const struct bpf_service *service, uint32_t index);
