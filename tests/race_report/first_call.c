/* A driver that only publishes a race at the place where the real runtime first calls it. */
#include <unistd.h>

#include "staged.h"

__attribute__((visibility("default"))) int cuGetProcAddress_v2(void);

int cuGetProcAddress_v2(void)
{
    staged_start();
    struct staged_access access = {{ACTION_COPY, .place = staged_place()}, .writes = true};

    staged_pair(access, access, RACE_UNORDERED, RACE_DEVICE, (struct note){0});
    _exit(0);
}
