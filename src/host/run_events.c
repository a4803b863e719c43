/* The helpers that send events and text. */
#include <stdatomic.h>
#include <string.h>

#include "abi/format.h"
#include "abi/helper.h"
#include "base/util.h"
#include "host/run.h"
#include "trace/events.h"

static int find_ring(struct run *run, uint64_t handle, uint64_t size, struct host_map **out)
{
    int status = run_map(run, handle, out);

    if (!status && (!(*out)->producer || size > (*out)->record_bytes))
        return error_set(run->error, EFAULT, "map '%s' takes no such event", (*out)->map->name);
    return status;
}

static int output(struct run *run, uint64_t handle, uint64_t address, uint64_t size,
                  uint64_t *result)
{
    struct host_map *ring;
    uint8_t *data;
    int status = find_ring(run, handle, size, &ring);

    if (!status)
        status = run_memory(run, address, size, EBPF_READ, &data, run->error);
    if (!status)
        *result = (int64_t)event_producer_send(ring->producer, data, size);
    return status;
}

static bool take_slot(struct host_map *ring, uint32_t *slot)
{
    uint64_t taken = ring->records_taken;

    for (unsigned tries = 0; ~taken && tries < 64; tries++) {
        *slot = __builtin_ctzll(~taken);
        taken = atomic_fetch_or(&ring->records_taken, UINT64_C(1) << *slot);
        if (!(taken >> *slot & 1))
            return true;
    }
    return false;
}

static void give_back(struct run_record *record)
{
    atomic_fetch_and(&record->ring->records_taken, ~(UINT64_C(1) << record->slot));
    record->ring = NULL;
}

static int reserve(struct run *run, uint64_t handle, uint64_t size, uint64_t *result)
{
    struct run_record record = {.size = size};
    uint32_t number = 0;
    int status = find_ring(run, handle, size, &record.ring);

    if (status)
        return status;
    while (number < RUN_MAX_RECORDS && run->records[number].ring)
        number++;
    if (number == RUN_MAX_RECORDS || !take_slot(record.ring, &record.slot)) {
        event_producer_drop(record.ring->producer, 1);
        return 0;
    }
    memset(run_record_bytes(&record), 0, size);
    run->records[number] = record;
    *result = address_make(SPACE_RINGS, number << RUN_RECORD_SHIFT);
    return 0;
}

static int commit(struct run *run, uint64_t address, bool discard)
{
    for (uint32_t number = 0; number < RUN_MAX_RECORDS; number++) {
        struct run_record *record = &run->records[number];

        if (!record->ring || address != address_make(SPACE_RINGS, number << RUN_RECORD_SHIFT))
            continue;
        if (!discard)
            event_producer_send(record->ring->producer, run_record_bytes(record), record->size);
        give_back(record);
        return 0;
    }
    return error_set(run->error, EFAULT, "it submits a record that it does not hold");
}

int run_ring_helper(struct run *run, uint64_t id, uint64_t *result)
{
    const uint64_t *registers = run->state->registers;
    struct host_map *ring;

    switch (id) {
    case HELPER_PERF_EVENT_OUTPUT:
        return output(run, registers[2], registers[4], registers[5], result);
    case HELPER_RINGBUF_OUTPUT:
        return output(run, registers[1], registers[2], registers[3], result);
    case HELPER_RINGBUF_RESERVE:
        return reserve(run, registers[1], registers[2], result);
    case HELPER_RINGBUF_QUERY: {
        int status = find_ring(run, registers[1], 0, &ring);

        if (!status)
            *result = event_producer_query(ring->producer, registers[2]);
        return status;
    }
    default:
        return commit(run, registers[1], id == HELPER_RINGBUF_DISCARD);
    }
}

void run_drop_records(struct run *run)
{
    for (uint32_t number = 0; number < RUN_MAX_RECORDS; number++)
        if (run->records[number].ring)
            give_back(&run->records[number]);
}

static void read_string(void *context, uint64_t pointer, char *room, size_t size)
{
    uint32_t available = 0;
    const uint8_t *text = run_locate(context, pointer, EBPF_READ, &available);

    if (text)
        memccpy(room, text, 0, min_u64(size, available));
}

static int send_text(struct run *run, const char *format, size_t format_size,
                     const uint64_t *arguments, size_t count, uint64_t *result)
{
    const struct map_set *maps = run->runner->maps;
    const struct map *own = map_set_find_own(maps, ROLE_PRINTS);
    struct event_producer *producer =
        own ? run->runner->host_maps[own - maps->maps].producer : NULL;
    _Alignas(8) uint8_t record[FORMAT_RECORD_BYTES];

    if (!producer)
        return error_set(run->error, EFAULT, "it prints, and there is no ring for that");
    int size = format_pack(record, format, format_size, arguments, count, read_string, run);

    *result = (int64_t)(size < 0 ? size : event_producer_send(producer, record, size));
    return 0;
}

/* The format is copied, since others can change a map between its check and its use. */
int run_print_helper(struct run *run, uint64_t id, uint64_t *result)
{
    const uint64_t *registers = run->state->registers;
    uint64_t arguments[FORMAT_MAX_ARGS];
    char format[FORMAT_MAX_BYTES];
    uint8_t *bytes;

    if (id == HELPER_PUTS)
        return send_text(run, "%s", sizeof "%s", &registers[1], 1, result);

    size_t format_size = min_u64(registers[2], sizeof format);
    int status = run_memory(run, registers[1], format_size, EBPF_READ, &bytes, run->error);
    if (status)
        return status;
    memcpy(format, bytes, format_size);
    if (id == HELPER_TRACE_PRINTK)
        return send_text(run, format, format_size, &registers[3], 3, result);

    size_t size = min_u64(registers[4], sizeof arguments);
    status = run_memory(run, registers[3], size, EBPF_READ, &bytes, run->error);
    if (status)
        return status;
    memcpy(arguments, bytes, size);
    return send_text(run, format, format_size, arguments, size / sizeof *arguments, result);
}
