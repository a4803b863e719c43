/* Files in memory that another process opens through /proc. A random token in the name tells such
 * a file from whatever later has the same process id and descriptor. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct shared_file {
    uint64_t token; /* 0 if there is no file */
    int64_t descriptor;
};

/* Its size cannot be changed afterwards. */
int shared_file_create(struct shared_file *file, size_t size, struct error *error);
void shared_file_close(struct shared_file *file);

/* Returns a descriptor for a file of that process. -EOWNERDEAD if it has no such file any more. */
int shared_file_open(pid_t owner, struct shared_file file, struct error *error);
