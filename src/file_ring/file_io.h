/* The file's side of pieces: between the file and piece->memory. */
#pragma once

#include "file_ring/request.h"
#include "file_ring/uring.h"

/* Skips pieces that have failed or are done. A host buffer's staged bytes are copied too.
 * uring may be NULL; count is URING_DEPTH at most. */
void file_io_run(struct uring *uring, struct piece *pieces, unsigned count);
