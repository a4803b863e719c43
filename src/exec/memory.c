#include "exec/memory.h"

#include <stdlib.h>
#include <string.h>

#include "exec/events.h"

uint8_t *map_image_new(const struct exec_job *job, const uint8_t *values, uint64_t host_base)
{
    const struct map_header header = {.host_base = host_base, .pid_tgid = job->launch.pid_tgid};
    uint8_t *image = calloc(1, map_set_image_bytes(job->maps));

    if (image) {
        memcpy(image, values, job->maps->primary_bytes);
        memcpy(image + job->maps->header_offset, &header, sizeof header);
    }
    return image;
}

int map_image_finish(const struct exec_job *job, uint8_t *image, uint8_t *values,
                     struct error *error)
{
    map_set_fold_copies(job->maps, image, values);
    return events_deliver(job, &(struct ring_source){.memory = image + job->maps->total_bytes},
                          error);
}
