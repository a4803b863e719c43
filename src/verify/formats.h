/* The formats that each print may have, gathered over all paths. */
#pragma once

#include "base/vec.h"
#include "verify/step.h"

struct gathered_format {
    uint32_t next; /* 1 + the index of the same step's next format, or 0 */
    uint32_t step;
    char text[FORMAT_MAX_BYTES];
    uint32_t argument_count;
    struct verified_string strings[FORMAT_MAX_ARGS];
    uint32_t cuts[FORMAT_MAX_ARGS]; /* the least size of those that may have no NUL */
};

struct formats {
    VEC(struct gathered_format) list;
    uint32_t *firsts; /* by step, like next; NULL until there is a print */
};

int formats_add(struct formats *formats, const struct machine *machine, uint32_t step,
                const struct print *print, struct fault *fault);
int formats_publish(const struct formats *formats, struct arena *arena,
                    struct verified_step *steps);
void formats_free(struct formats *formats);
