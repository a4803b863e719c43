/* Hands what a launch left in the rings to the job's sink. */
#pragma once

#include "driver/driver.h"
#include "exec/exec.h"

/* Where ring memory starts: on the GPU if there is a driver. */
struct ring_source {
    uint8_t *memory;
    const struct driver *driver;
    cu_address address;
};

int events_deliver(const struct exec_job *job, const struct ring_source *source,
                   struct error *error);
