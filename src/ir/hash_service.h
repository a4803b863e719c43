/* The kernel that serves the host's requests to a hash map on the device: see abi/hash_request.h.
 */
#pragma once

#include "abi/map.h"
#include "ir/ir.h"

/* Run it as an entry probe of an empty kernel without arguments, in one block of at most
 * request_count threads. Thread i serves request i. Release it with ir_program_free. */
int ir_hash_service(const struct map_set *maps, const struct map *map, struct ir_program *out,
                    struct error *error);
