/* What a wbee_buffer_id holds. It has no padding, since all of it is summed. */
#pragma once

#include "buffer/gpu.h"
#include "buffer/ledger.h"

struct share_id {
    uint32_t magic, version;
    uint64_t system; /* stands for the boot and the PID namespace */
    struct ledger_entry entry;
    uint64_t offset, size;     /* in the allocation */
    struct shared_file memory; /* of a host buffer; the next two are a device buffer's */
    uint8_t uuid[GPU_UUID_BYTES];
    uint8_t handle[GPU_HANDLE_BYTES];
    uint8_t reserved[24];
    uint64_t checksum;
};

_Static_assert(sizeof(struct share_id) == sizeof(struct wbee_buffer_id), "an id is this structure");

/* Fills in the first three fields and the last. */
void share_id_seal(struct share_id *id);

/* -EBADMSG if it is damaged or of another version, and -EXDEV if it is from another system. */
int share_id_read(const struct wbee_buffer_id *given, struct share_id *id, struct error *error);
