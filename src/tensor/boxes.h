/* Sets of a tensor's elements, as boxes that are joined where they meet. */
#pragma once

#include "race/bytes.h"
#include "tensor/map.h"

/* Past these, a set is refused with -E2BIG. */
enum { TENSOR_MAX_BOXES = 1 << 19, TENSOR_MAX_ROWS = 1 << 22 };

/* In each dimension, the elements from first on, in the map's steps, until end is reached. */
struct tensor_box {
    uint32_t first[SITE_MAX_RANK], end[SITE_MAX_RANK];
};

/* Set map and leave the rest zero. */
struct tensor_boxes {
    const struct tensor_map *map;
    VEC(struct tensor_box) boxes;
    size_t joined_count; /* how many were left by the last joining */
};

/* Adds counts[i] elements from first[i] on, less those that lie outside the tensor. */
int tensor_boxes_add(struct tensor_boxes *set, const int64_t first[SITE_MAX_RANK],
                     const uint32_t counts[SITE_MAX_RANK], struct error *error);

/* Adds the set's bytes to those in `bytes`, which a failure leaves as they were. */
int tensor_boxes_to_bytes(struct tensor_boxes *set, struct race_bytes *bytes, struct error *error);

void tensor_boxes_free(struct tensor_boxes *set);
