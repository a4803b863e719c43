/* The error text, and the structures that may grow. */
#include <string.h>

#include "abi/map_bytes.h"
#include "api/handles.h"
#include "base/util.h"

/* A larger size is taken for one that was never set. */
enum { MAX_STRUCTURE_BYTES = 4096 };

struct error *api_error(void)
{
    static __thread struct error error;

    return &error;
}

const char *wbee_last_error(void)
{
    return api_error()->text;
}

static int read_size(const void *structure, size_t *size)
{
    memcpy(size, structure, sizeof *size);
    if (*size <= sizeof *size || *size > MAX_STRUCTURE_BYTES)
        return api_fail(EINVAL, "a structure's size field holds %zu; set it to its sizeof", *size);
    return 0;
}

int api_take_sized(void *ours, size_t size, const void *theirs)
{
    size_t their_size;
    int status = read_size(theirs, &their_size);

    if (status)
        return status;
    if (their_size > size && !bytes_are_zero((const uint8_t *)theirs + size, their_size - size))
        return api_fail(E2BIG, "options are set that libwarpbee " WARPBEE_VERSION " does not know");
    memset(ours, 0, size);
    memcpy(ours, theirs, min_u64(size, their_size));
    return 0;
}

int api_give_sized(void *theirs, const void *ours, size_t size)
{
    size_t their_size;
    int status = read_size(theirs, &their_size);

    if (status)
        return status;
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, min_u64(size, their_size));
    memcpy(theirs, &their_size, sizeof their_size);
    return 0;
}
