/* Map memory's host range, with Linux's arrays mapped over their parts. */
#pragma once

#include "trace/client.h"

/* A new mapping, or NULL for an empty range. A Linux array that this process may not open leaves
 * plain shared memory in its place and the reason in unshared. */
int host_range_map(const struct trace_client *client, uint8_t **out, struct error *unshared,
                   struct error *error);
void host_range_unmap(const struct trace_client *client, uint8_t *host);
