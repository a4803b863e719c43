#include "buffer/share_id.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/util.h"

enum { MAGIC = 0x49426277 /* "wbBI" */, VERSION = 1, MAX_BOOT_ID_BYTES = 64 };

/* The high half is for the boot and the low for the namespace; each is 0 where it is unknown. */
static uint64_t this_system(void)
{
    struct bytes boot;
    struct stat space;
    uint64_t system = 0;

    if (!file_read("/proc/sys/kernel/random/boot_id", MAX_BOOT_ID_BYTES, &boot, NULL)) {
        system = hash_bytes(HASH_SEED, boot.data, boot.size) << 32;
        free(boot.data);
    }
    return stat("/proc/self/ns/pid", &space) ? system : system | (uint32_t)space.st_ino;
}

static bool differ(uint32_t ours, uint32_t theirs)
{
    return ours && theirs && ours != theirs;
}

static uint64_t checksum_of(const struct share_id *id)
{
    return hash_bytes(HASH_SEED, id, offsetof(struct share_id, checksum));
}

void share_id_seal(struct share_id *id)
{
    id->magic = MAGIC;
    id->version = VERSION;
    id->system = this_system();
    id->checksum = checksum_of(id);
}

int share_id_read(const struct wbee_buffer_id *given, struct share_id *id, struct error *error)
{
    memcpy(id, given, sizeof *id);
    if (id->magic != MAGIC)
        return error_set(error, EBADMSG, "this is not the id of a buffer");
    if (id->checksum != checksum_of(id))
        return error_set(error, EBADMSG, "the buffer's id is damaged");
    if (id->version != VERSION)
        return error_set(error, EBADMSG,
                         "the buffer's id has version %u, and this library reads %d", id->version,
                         VERSION);
    if (!id->size || !range_fits(id->offset, id->size, INT64_MAX) || !id->entry.serial ||
        id->entry.process <= 0 || id->entry.process > INT32_MAX)
        return error_set(error, EBADMSG, "the buffer's id is damaged");

    uint64_t system = this_system();
    if (differ(system >> 32, id->system >> 32))
        return error_set(error, EXDEV,
                         "the buffer's id is from another machine or an earlier boot");
    if (differ(system, id->system))
        return error_set(error, EXDEV, "the buffer's id is from another PID namespace");
    return 0;
}
