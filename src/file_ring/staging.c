#include "file_ring/staging.h"

#include <sys/mman.h>

#include "buffer/host_memory.h"

int staging_provide(struct staging *staging, size_t size, int device, _Atomic uint64_t *total,
                    struct error *error)
{
    uint8_t *start = NULL;

    if (staging->start && (device < 0 || staging->device >= 0))
        return 0;
    staging_free(staging, total);
    int status = device < 0 ? host_memory_map(size, -1, &start, error)
                            : gpu_allocate_staging(size, (void **)&start, error);
    if (status)
        return status;
    *staging = (struct staging){start, size, device};
    *total += size;
    return 0;
}

void staging_free(struct staging *staging, _Atomic uint64_t *total)
{
    struct gpu_visit visit;

    if (!staging->start)
        return;
    if (staging->device < 0) {
        munmap(staging->start, staging->size);
    } else if (!gpu_enter(staging->device, &visit, NULL)) {
        gpu_free_staging(staging->start);
        gpu_leave(&visit);
    }
    *total -= staging->size;
    staging->start = NULL;
}
