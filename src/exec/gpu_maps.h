/* One launch's maps on the GPU. */
#pragma once

#include "exec/exec.h"
#include "maps/replica.h"

struct gpu_maps {
    struct replica *replica;
    uint8_t *host;
};

/* Close them after a failure too. values is as for executor_run. */
int gpu_maps_open(struct gpu_maps *maps, const struct driver *driver, const struct exec_job *job,
                  const uint8_t *values, struct error *error);

/* After the launch: reads the values and delivers the events. */
int gpu_maps_collect(struct gpu_maps *maps, const struct driver *driver, const struct exec_job *job,
                     uint8_t *values, struct error *error);

/* If a kernel may still be running, what it can reach is left as it is. */
void gpu_maps_close(struct gpu_maps *maps, bool may_be_in_use);
