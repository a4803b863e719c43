/* Events and prints. */
#include <inttypes.h>
#include <string.h>

#include "abi/format.h"
#include "abi/helper.h"
#include "abi/ring.h"
#include "exec/thread_state.h"

/* record is 0 if there is no room. */
static int reserve(const struct thread *thread, const struct map *ring, uint64_t size,
                   uint32_t *record, struct error *error)
{
    if (size > ring_shape_of(ring).record_bytes)
        return error_set(error, EFAULT, "a record of %" PRIu64 " bytes is too large for ring '%s'",
                         size, ring->name);
    *record = ring_reserve(ring, thread->runner->rings, size, thread->warp->time);
    if (!*record)
        thread_count_loss(thread, ring, LOSS_FULL);
    return 0;
}

static int send(const struct thread *thread, const struct map *ring, const uint8_t *data,
                uint64_t size, uint64_t *result, struct error *error)
{
    uint32_t record = 0;
    int status = reserve(thread, ring, size, &record, error);

    *result = record ? 0 : (uint64_t)-ENOSPC;
    if (record && size)
        memcpy(thread->runner->rings + record, data, size);
    if (record)
        ring_commit(ring, thread->runner->rings, record, false);
    return status;
}

/* A helper's ARG_BYTES in the given register, and its ARG_SIZE in the next. */
static int find_bytes(struct thread *thread, unsigned reg, enum ebpf_access access, uint8_t **bytes,
                      struct error *error)
{
    const uint64_t *registers = thread->state->registers;

    *bytes = NULL;
    if (!registers[reg + 1])
        return 0;
    return thread_memory(thread, registers[reg], min_u64(registers[reg + 1], UINT32_MAX), access,
                         bytes, error);
}

static int output(struct thread *thread, const struct map *ring, unsigned reg, uint64_t *result,
                  struct error *error)
{
    uint8_t *data;
    int status = find_bytes(thread, reg, READ_WITH_PADDING, &data, error);

    return status ? status
                  : send(thread, ring, data, thread->state->registers[reg + 1], result, error);
}

static int hold(struct thread *thread, const struct map *ring, uint64_t *result,
                struct error *error)
{
    uint64_t size = thread->state->registers[2];
    uint32_t record = 0;

    if (thread->record_count == THREAD_MAX_RECORDS)
        return error_set(error, EFAULT, "more than %d records are held", THREAD_MAX_RECORDS);

    int status = reserve(thread, ring, size, &record, error);
    if (record) {
        thread->records[thread->record_count++] = (struct held_record){ring, record, size};
        *result = address_make(SPACE_RINGS, record);
    }
    return status;
}

static int release(struct thread *thread, bool discard, struct error *error)
{
    for (struct held_record *record = thread->records;
         record < thread->records + thread->record_count; record++) {
        if (thread->state->registers[1] == address_make(SPACE_RINGS, record->offset)) {
            ring_commit(record->ring, thread->runner->rings, record->offset, discard);
            *record = thread->records[--thread->record_count];
            return 0;
        }
    }
    return error_set(error, EFAULT, "not a record that the thread holds");
}

int thread_call_ring(struct thread *thread, uint64_t id, uint64_t *result, struct error *error)
{
    bool is_perf = id == HELPER_PERF_EVENT_OUTPUT;
    const struct map *ring;

    if (id == HELPER_RINGBUF_SUBMIT || id == HELPER_RINGBUF_DISCARD)
        return release(thread, id == HELPER_RINGBUF_DISCARD, error);

    int status = thread_map_in(thread, is_perf ? 2 : 1, true, &ring, error);
    if (status)
        return status;
    if (id == HELPER_RINGBUF_RESERVE)
        return hold(thread, ring, result, error);
    if (id != HELPER_RINGBUF_QUERY)
        return output(thread, ring, is_perf ? 4 : 2, result, error);
    *result = ring_query(ring, thread->runner->rings, thread->state->registers[2]);
    return 0;
}

/* Each read starts over, so that the text ends with the value or the frame that holds it. */
static void read_string(void *thread, uint64_t pointer, char *room, size_t size)
{
    uint8_t *bytes;

    for (size_t i = 0;
         i < size && !thread_memory(thread, pointer, i + 1, EBPF_READ, &bytes, NULL) && bytes[i];
         i++)
        room[i] = (char)bytes[i];
}

struct print {
    const char *format;
    size_t format_size;
    uint64_t arguments[FORMAT_MAX_ARGS];
    size_t argument_count;
};

static int read_print(struct thread *thread, uint64_t id, struct print *print, struct error *error)
{
    const uint64_t *registers = thread->state->registers;
    uint8_t *format, *array;

    if (id == HELPER_PUTS) {
        *print = (struct print){"%s", sizeof "%s", {registers[1]}, 1};
        return 0;
    }
    int status = find_bytes(thread, 1, EBPF_READ, &format, error);

    *print = (struct print){format ? (const char *)format : "",
                            registers[2],
                            {registers[3], registers[4], registers[5]},
                            3};
    if (status || id == HELPER_TRACE_PRINTK)
        return status;
    status = find_bytes(thread, 3, EBPF_READ, &array, error);
    print->argument_count = min_u64(registers[4] / sizeof(uint64_t), FORMAT_MAX_ARGS);
    if (array)
        memcpy(print->arguments, array, print->argument_count * sizeof(uint64_t));
    return status;
}

int thread_call_print(struct thread *thread, uint64_t id, uint64_t *result, struct error *error)
{
    const struct map *ring = map_set_find_own(thread->runner->maps, ROLE_PRINTS);
    _Alignas(uint64_t) uint8_t record[FORMAT_RECORD_BYTES];
    struct print print;

    if (!ring)
        return error_set(error, EFAULT, "the maps have no ring for prints");

    int status = read_print(thread, id, &print, error);
    if (status)
        return status;

    int size = format_pack(record, print.format, print.format_size, print.arguments,
                           print.argument_count, read_string, thread);
    if (size < 0)
        return error_set(error, EFAULT, "a print's format is bad, or lacks arguments");
    return send(thread, ring, record, size, result, error);
}
