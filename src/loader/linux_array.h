/* The Linux array behind a MAP_GPU_KERNEL_ARRAY. */
#pragma once

#include <linux/bpf.h>

#include "abi/map.h"

/* bpf(), returning a negative errno for a failure. */
typedef int linux_bpf_call(enum bpf_cmd command, union bpf_attr *attributes);

/* The real one: it passes by libc's syscall(), which warpbee answers itself. */
int linux_bpf(enum bpf_cmd command, union bpf_attr *attributes);

/* Opens the array pinned at pin_path, or else makes one, and pins it if there is a path. Sets
 * map->linux_id and returns a descriptor. -ENOSYS means that this process may not use bpf(). */
int linux_array_open(linux_bpf_call *bpf, struct map *map, const char *pin_path,
                     struct error *error);
