/* What trace.c and collect.c share. */
#pragma once

#include "trace/client.h"

struct trace {
    int fd;
    char locator[LOCATOR_BYTES];
    struct trace_client client;
};
