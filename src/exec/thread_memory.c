#include <inttypes.h>
#include <string.h>

#include "base/util.h"
#include "exec/thread_state.h"

/* These return what is wrong with the access, or NULL. */

static const char *find_stack(struct thread *thread, uint32_t offset, uint32_t size,
                              enum ebpf_access access, uint8_t **out)
{
    if (offset / EBPF_FRAME_BYTES > thread->state->depth ||
        !range_fits(offset % EBPF_FRAME_BYTES, size, EBPF_FRAME_BYTES))
        return "is not within one live stack frame";
    if (access & EBPF_READ && memchr(thread->written + offset, 0, size))
        return "covers uninitialised stack bytes";
    if (access & EBPF_WRITE)
        memset(thread->written + offset, 1, size);
    *out = thread->stack + offset;
    return NULL;
}

static const char *find_value(const struct thread_runner *runner, uint32_t offset, uint32_t size,
                              enum ebpf_access access, uint8_t **out)
{
    for (uint32_t i = 0; i < runner->maps->count; i++) {
        const struct map *map = &runner->maps->maps[i];
        uint32_t within = offset - map->layout.offset;

        if (offset < map->layout.offset || within >= map_bytes(map))
            continue;
        if (!range_fits(within % map->value_size, size, map->value_size))
            return "runs past the end of a map value";
        if (access & EBPF_WRITE && (map->read_only || map->frozen))
            return "is in a read-only map";
        *out = runner->values + offset;
        return NULL;
    }
    return "is outside every map";
}

static const char *find_record(const struct thread *thread, uint32_t offset, uint32_t size,
                               uint8_t **out)
{
    for (const struct held_record *record = thread->records;
         record < thread->records + thread->record_count; record++) {
        if (offset >= record->offset && range_fits(offset - record->offset, size, record->size)) {
            *out = thread->runner->rings + offset;
            return NULL;
        }
    }
    return "is not within a record that the thread holds";
}

static const char *find_context(struct thread *thread, uint32_t offset, uint32_t size,
                                enum ebpf_access access, uint8_t **out)
{
    size_t end = thread->warp->visit ? context_bytes(thread->runner->probe)
                                     : offsetof(struct probe_context, address);

    if (!range_fits(offset, size, end))
        return "is outside the context";
    if (access & EBPF_WRITE)
        return "is in the context, which is read-only";
    *out = (uint8_t *)&thread->context + offset;
    return NULL;
}

int thread_memory(struct thread *thread, uint64_t address, uint32_t size, enum ebpf_access access,
                  uint8_t **out, struct error *error)
{
    const char *problem = "is not through a pointer to memory";

    if (address >> 32 == SPACE_STACK)
        problem = find_stack(thread, (uint32_t)address, size, access, out);
    else if (address >> 32 == SPACE_MAPS)
        problem = find_value(thread->runner, (uint32_t)address, size, access, out);
    else if (address >> 32 == SPACE_RINGS)
        problem = find_record(thread, (uint32_t)address, size, out);
    else if (address >> 32 == SPACE_CONTEXT)
        problem = find_context(thread, (uint32_t)address, size, access, out);
    if (problem)
        return error_set(error, EFAULT, "the %u-byte %s at 0x%" PRIx64 " %s", size,
                         access & EBPF_WRITE ? "write" : "read", address, problem);
    return 0;
}

int thread_map(const struct thread *thread, uint64_t index, const struct map **out,
               struct error *error)
{
    const struct map_set *set = thread->runner->maps;

    if (index >= set->count)
        return error_set(error, EFAULT, "not one of the probe's %u maps", set->count);
    *out = &set->maps[index];
    return 0;
}

int thread_map_in(const struct thread *thread, unsigned reg, bool ring, const struct map **out,
                  struct error *error)
{
    uint64_t index = thread->state->registers[reg] - address_make(SPACE_MAP_HANDLE, 0);
    int status = thread_map(thread, index, out, error);

    if (!status && (map_kind_of((*out)->type) == KIND_RING) != ring)
        return error_set(error, EFAULT, "map '%s' is %s", (*out)->name,
                         ring ? "not a ring" : "a ring, which has no keys");
    return status;
}

void thread_count_loss(const struct thread *thread, const struct map *map, enum map_loss loss)
{
    const struct map_set *set = thread->runner->maps;
    const struct map *losses = map_set_find_own(set, ROLE_LOSSES);

    if (losses)
        ((struct map_losses *)(thread->runner->values + losses->layout.offset))[map - set->maps]
            .counts[loss]++;
}
