#include "tensor/boxes.h"

#include <stdlib.h>

#include "base/util.h"

enum { FEWEST_WORTH_JOINING = 1 << 14 };

struct direction {
    const struct tensor_map *map;
    unsigned axis;
};

/* Grows `box` by `other` if they differ in that axis alone, and meet there. */
static bool join_along(struct direction along, struct tensor_box *box,
                       const struct tensor_box *other)
{
    unsigned axis = along.axis, step = along.map->steps[axis];

    if (other->first[axis] > box->end[axis] || box->first[axis] > other->end[axis])
        return false;
    for (unsigned i = 0; i < along.map->rank; i++)
        if (i != axis && (box->first[i] != other->first[i] || box->end[i] != other->end[i]))
            return false;
    if (step > 1 && box->first[axis] % step != other->first[axis] % step)
        return false;
    box->first[axis] = min_u64(box->first[axis], other->first[axis]);
    box->end[axis] = max_u64(box->end[axis], other->end[axis]);
    return true;
}

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

/* Makes neighbours of the boxes that can be joined in the direction. */
static int compare_boxes(const void *left, const void *right, void *direction)
{
    const struct tensor_box *a = left, *b = right;
    const struct direction *along = direction;
    unsigned axis = along->axis, step = along->map->steps[axis];
    int order = compare_numbers(a->first[axis] % step, b->first[axis] % step);

    for (unsigned i = 0; !order && i < along->map->rank; i++) {
        if (i != axis)
            order = compare_numbers(a->first[i], b->first[i]);
        if (i != axis && !order)
            order = compare_numbers(a->end[i], b->end[i]);
    }
    return order ? order : compare_numbers(a->first[axis], b->first[axis]);
}

static void join_all(struct tensor_boxes *set)
{
    struct tensor_box *boxes = set->boxes.items;

    for (struct direction along = {set->map, 0};
         along.axis < set->map->rank && set->boxes.count > 1; along.axis++) {
        size_t last = 0;

        qsort_r(boxes, set->boxes.count, sizeof *boxes, compare_boxes, &along);
        for (size_t i = 1; i < set->boxes.count; i++)
            if (!join_along(along, &boxes[last], &boxes[i]))
                boxes[++last] = boxes[i];
        set->boxes.count = last + 1;
    }
    set->joined_count = set->boxes.count;
}

/* Tiles that come row by row become one box without any sorting. */
static void join_newest(struct tensor_boxes *set)
{
    struct direction along = {set->map, 0};

    while (set->boxes.count > 1 && along.axis < set->map->rank) {
        struct tensor_box *newest = &set->boxes.items[set->boxes.count - 1];

        if (join_along(along, newest - 1, newest))
            set->boxes.count--;
        else
            along.axis++;
    }
}

/* A copy's coordinates have 31 bits and a sign, so the ends fit in 32. */
static bool clip(const struct tensor_map *map, unsigned axis, int64_t first, int64_t count,
                 struct tensor_box *box)
{
    int64_t step = map->steps[axis], end = first + count * step, size = (int64_t)map->sizes[axis];

    if (first < 0)
        first += (step - 1 - first) / step * step;
    if (end > size)
        end -= (end - size) / step * step;
    box->first[axis] = (uint32_t)first;
    box->end[axis] = (uint32_t)end;
    return first < end;
}

int tensor_boxes_add(struct tensor_boxes *set, const int64_t first[SITE_MAX_RANK],
                     const uint32_t counts[SITE_MAX_RANK], struct error *error)
{
    struct tensor_box box = {0};

    for (unsigned axis = 0; axis < set->map->rank; axis++)
        if (!clip(set->map, axis, first[axis], counts[axis], &box))
            return 0;
    if (!vec_push(&set->boxes, box))
        return error_no_memory(error);
    join_newest(set);
    if (set->boxes.count >= max_u64(FEWEST_WORTH_JOINING, 2 * set->joined_count))
        join_all(set);
    if (set->joined_count > TENSOR_MAX_BOXES)
        return error_set(error, E2BIG, "they form more than %d separate boxes", TENSOR_MAX_BOXES);
    return 0;
}

/* A box in memory: rows of one width, repeated in up to four ways. */
struct rows {
    uint64_t start, width;
    struct repeat {
        uint64_t count, pitch;
    } repeats[SITE_MAX_RANK];
};

typedef VEC(struct race_run) run_list;

/* Repeats that leave no gap only widen the rows, in whatever order the dimensions lie. */
static void widen_rows(struct rows *rows)
{
    for (unsigned round = 1; round < SITE_MAX_RANK; round++) {
        for (struct repeat *repeat = rows->repeats; repeat < rows->repeats + SITE_MAX_RANK;
             repeat++) {
            if (repeat->pitch > rows->width)
                continue;
            rows->width += (repeat->count - 1) * repeat->pitch;
            repeat->count = 1;
        }
    }
}

static int by_falling_count(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;

    return (a->count < b->count) - (a->count > b->count);
}

/* False if the box reaches past the last address. */
static bool lay_out(const struct tensor_map *map, const struct tensor_box *box, struct rows *out)
{
    unsigned __int128 end = map->address + map->pitches[0];

    *out = (struct rows){map->address, .width = map->pitches[0]};
    for (unsigned i = 0; i < SITE_MAX_RANK; i++)
        out->repeats[i].count = 1;
    for (unsigned i = 0; i < map->rank; i++) {
        out->start += box->first[i] * map->pitches[i];
        out->repeats[i] = (struct repeat){(box->end[i] - box->first[i]) / map->steps[i],
                                          map->steps[i] * map->pitches[i]};
        end += (unsigned __int128)(box->end[i] - map->steps[i]) * map->pitches[i];
    }
    widen_rows(out);
    qsort(out->repeats, SITE_MAX_RANK, sizeof *out->repeats, by_falling_count);
    return end <= RACE_ADDRESS_LIMIT;
}

static bool take_rows(const struct rows *rows, uint64_t *rows_left)
{
    uint64_t count = 1;

    for (unsigned i = 0; i < SITE_MAX_RANK && count <= *rows_left; i++)
        count *= rows->repeats[i].count;
    if (count > *rows_left)
        return false;
    *rows_left -= count;
    return true;
}

/* The elements of dimension 0 are always in the width, so the last repeat is empty. */
static int append_rows(const struct rows *rows, run_list *runs, struct error *error)
{
    const struct repeat *by = rows->repeats;
    struct race_box box = {0, rows->width, by[0].count, by[0].pitch, by[1].count, by[1].pitch};
    struct race_bytes part = {0};
    int status = 0;

    for (uint64_t i = 0; !status && i < by[2].count * by[3].count; i++) {
        box.start = rows->start + i % by[2].count * by[2].pitch + i / by[2].count * by[3].pitch;
        status = race_bytes_from_box(&part, box, error);
        for (size_t run = 0; !status && run < part.runs.count; run++)
            if (!vec_push(runs, part.runs.items[run]))
                status = error_no_memory(error);
    }
    race_bytes_free(&part);
    return status;
}

static int append_boxes(const struct tensor_boxes *set, run_list *runs, struct error *error)
{
    uint64_t rows_left = TENSOR_MAX_ROWS;

    vec_for_each (box, &set->boxes) {
        struct rows rows;

        if (!lay_out(set->map, box, &rows))
            return error_set(error, EINVAL, "their map reaches past the last address");
        if (!take_rows(&rows, &rows_left))
            return error_set(error, E2BIG, "they cover more than %d separate rows",
                             TENSOR_MAX_ROWS);

        int status = append_rows(&rows, runs, error);

        if (status)
            return status;
    }
    return 0;
}

int tensor_boxes_to_bytes(struct tensor_boxes *set, struct race_bytes *bytes, struct error *error)
{
    struct race_bytes own = {0};
    run_list runs = {0};

    join_all(set);

    int status = append_boxes(set, &runs, error);

    if (!status)
        status = race_bytes_from_runs(&own, runs.items, runs.count, error);
    if (!status && race_bytes_unite(bytes, bytes, &own))
        status = error_no_memory(error);
    race_bytes_free(&own);
    vec_free(&runs);
    return status;
}

void tensor_boxes_free(struct tensor_boxes *set)
{
    vec_free(&set->boxes);
}
