/* Where each node of the program's graphs was added or captured. */
#pragma once

#include "checker/graph_api.h"

struct node_origin {
    cu_node node;
    uint32_t place;
    cu_context context; /* of the stream that it was captured from, or NULL */
    uint64_t capture;   /* that capture's id */
};

/* Zeroed if unknown. Must not have the lock. */
struct node_origin node_origin_find(cu_node node);
