/* Map memory in one piece (map_set_image_bytes), for compiled probes that run on the CPU. */
#pragma once

#include "exec/exec.h"

/* Begins with values, and has its header filled in. NULL when memory runs out; release with free.
 */
uint8_t *map_image_new(const struct exec_job *job, const uint8_t *values, uint64_t host_base);

/* After the launch: folds the copies into values, and delivers the events. */
int map_image_finish(const struct exec_job *job, uint8_t *image, uint8_t *values,
                     struct error *error);
