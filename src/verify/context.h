/* What a load from a probe's context gives. */
#pragma once

#include "abi/context.h"
#include "verify/pattern.h"
#include "verify/visit.h"

struct scalar context_range(const struct probe *probe, const struct scalar *offset, unsigned size);
struct pattern context_pattern(const struct probe *probe, const struct visit_access *access,
                               const struct pattern *address, uint32_t step);

/* Refuses a read of nothing but what is always 0 after a site. */
int context_require_known(const struct probe *probe, const struct access *access, const char *what,
                          struct fault *fault);
