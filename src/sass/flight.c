#include "sass/flight.h"

#include "base/util.h"

enum { TENSOR_CYCLES = 40 };

/* The lists that a drain (sass/drain.h), a wait for all barriers and some time will empty. */
enum {
    DRAINABLE = SASS_ALL_BARRIERS << FLIGHT_BARRIER |
                (1 << UNIT_SHARED | 1 << UNIT_MATH) << FLIGHT_BARE_READ |
                (1 << UNIT_SHARED | 1 << UNIT_MATH) << FLIGHT_BARE_WRITE | 1 << FLIGHT_TENSOR,
};

static unsigned take_lowest(uint32_t *bits)
{
    unsigned lowest = __builtin_ctz(*bits);

    *bits &= *bits - 1;
    return lowest;
}

static struct sass_set *open_list(struct sass_flight *flight, unsigned list)
{
    if (!(flight->used_lists >> list & 1))
        flight->lists[list] = (struct sass_set){0};
    flight->used_lists |= 1U << list;
    return &flight->lists[list];
}

static void move_list(struct sass_flight *flight, unsigned from, unsigned to)
{
    if (!(flight->used_lists >> from & 1))
        return;
    sass_set_join(open_list(flight, to), &flight->lists[from]);
    flight->used_lists &= ~(1U << from);
}

static void release(struct sass_flight *flight, unsigned barriers)
{
    flight->used_lists &= ~(barriers << FLIGHT_BARRIER);
    flight->pending_barriers &= ~barriers;
    flight->slow_barriers &= ~barriers;
}

void sass_flight_enter(struct sass_flight *flight)
{
    flight->written = SASS_EVERYTHING;
    flight->pending_barriers = SASS_ALL_BARRIERS;
}

void sass_flight_wait(struct sass_flight *flight, struct sass_word word)
{
    release(flight, sass_get(word, SASS_WAIT_MASK));
}

/* DEPBAR lists barriers to wait for, and may also wait until one has fallen to a count. Only a
 * count of 0 is taken to settle anything. */
static void wait_for_count(struct sass_flight *flight, struct sass_word word)
{
    unsigned barriers = sass_get(word, SASS_FIELD(32, 6));

    if (sass_bit(word, 47) && !sass_get(word, SASS_FIELD(38, 6)))
        barriers |= 1U << sass_get(word, SASS_FIELD(44, 3)) & SASS_ALL_BARRIERS;
    if (sass_get(word, SASS_GUARD) == SASS_ALWAYS)
        release(flight, barriers);
}

static void order_warpgroup(struct sass_flight *flight, struct sass_word word)
{
    bool is_wait = sass_get(word, SASS_FIELD(79, 2)) == 2;

    if (!is_wait)
        flight->warpgroup_is_busy = true;
    else if (!sass_get(word, SASS_FIELD(72, 3)) && sass_get(word, SASS_GUARD) == SASS_ALWAYS)
        flight->warpgroup_is_busy = flight->warpgroup_is_open;
}

/* A queue reads operands in order and delivers results in order, so a barrier also stands for what
 * went before without one. A result comes after its own operands are read. */
static void enqueue(struct sass_flight *flight, const struct sass_operands *operands,
                    unsigned read_barrier, unsigned write_barrier)
{
    unsigned unit = operands->unit;
    bool has_results = operands->write_count || operands->predicates_written;
    unsigned reads = FLIGHT_BARE_READ + unit, writes = FLIGHT_BARE_WRITE + unit;

    if (read_barrier >= SASS_BARRIERS)
        read_barrier = write_barrier;
    if (read_barrier < SASS_BARRIERS) {
        if (unit != UNIT_UNORDERED)
            move_list(flight, reads, FLIGHT_BARRIER + read_barrier);
        reads = FLIGHT_BARRIER + read_barrier;
    }
    if (write_barrier < SASS_BARRIERS) {
        if (unit != UNIT_UNORDERED && has_results)
            move_list(flight, writes, FLIGHT_BARRIER + write_barrier);
        writes = FLIGHT_BARRIER + write_barrier;
    }
    if (operands->read_count || operands->predicates_read)
        sass_set_add_reads(open_list(flight, reads), operands);
    if (has_results)
        sass_set_add_writes(open_list(flight, writes), operands);
}

static void run_fixed(struct sass_flight *flight, const struct sass_operands *operands,
                      unsigned read_barrier, unsigned write_barrier)
{
    /* The compiler overwrites nothing that is in flight, whatever it relies on to know that. */
    if (operands->kills)
        for (uint32_t lists = flight->used_lists; lists;)
            sass_set_remove_writes(&flight->lists[take_lowest(&lists)], operands);
    if (read_barrier >= SASS_BARRIERS)
        read_barrier = write_barrier;
    if (read_barrier < SASS_BARRIERS)
        sass_set_add_reads(open_list(flight, FLIGHT_BARRIER + read_barrier), operands);
    if (write_barrier < SASS_BARRIERS)
        sass_set_add_writes(open_list(flight, FLIGHT_BARRIER + write_barrier), operands);
}

static void count_barriers(struct sass_flight *flight, unsigned operation, unsigned read_barrier,
                           unsigned write_barrier)
{
    unsigned reads = 1U << read_barrier & SASS_ALL_BARRIERS;
    unsigned writes = 1U << write_barrier & SASS_ALL_BARRIERS;

    flight->pending_barriers |= reads | writes;
    if (sass_operations[operation].traits & IS_SLOW)
        flight->slow_barriers |= writes;
    if (operation == OP_UTMACMDFLUSH)
        flight->slow_barriers |= reads;
}

static void pass_time(struct sass_flight *flight, unsigned cycles)
{
    flight->tensor_cycles -= min_u64(flight->tensor_cycles, cycles);
    if (!flight->tensor_cycles)
        flight->used_lists &= ~(1U << FLIGHT_TENSOR);
}

void sass_flight_issue(struct sass_flight *flight, struct sass_word word,
                       const struct sass_operands *operands)
{
    unsigned operation = sass_get(word, SASS_OPERATION);
    unsigned read_barrier = sass_get(word, SASS_READ_BARRIER);
    unsigned write_barrier = sass_get(word, SASS_WRITE_BARRIER);

    if (operands->known)
        sass_set_add_writes(&flight->written, operands);
    else
        flight->written = SASS_EVERYTHING;
    if (operation == OP_DEPBAR)
        wait_for_count(flight, word);
    else if (operation == OP_WARPGROUP)
        order_warpgroup(flight, word);

    if (operands->unit < SASS_QUEUES) {
        enqueue(flight, operands, read_barrier, write_barrier);
    } else if (operands->unit == UNIT_FIXED) {
        run_fixed(flight, operands, read_barrier, write_barrier);
    } else if (operands->unit == UNIT_TENSOR) {
        sass_set_add_reads(open_list(flight, FLIGHT_TENSOR), operands);
        sass_set_add_writes(&flight->lists[FLIGHT_TENSOR], operands);
        flight->tensor_cycles = TENSOR_CYCLES;
    } else {
        flight->warpgroup_is_busy = true;
        flight->warpgroup_is_open =
            sass_get(word, SASS_FIELD(84, 3)) || sass_get(word, SASS_GUARD) != SASS_ALWAYS;
    }
    count_barriers(flight, operation, read_barrier, write_barrier);
    pass_time(flight, sass_get(word, SASS_STALL));
}

bool sass_flight_join(struct sass_flight *flight, const struct sass_flight *other)
{
    bool grew = other->pending_barriers & ~flight->pending_barriers ||
                other->slow_barriers & ~flight->slow_barriers ||
                other->tensor_cycles > flight->tensor_cycles ||
                other->warpgroup_is_busy > flight->warpgroup_is_busy ||
                other->warpgroup_is_open > flight->warpgroup_is_open;

    flight->pending_barriers |= other->pending_barriers;
    flight->slow_barriers |= other->slow_barriers;
    flight->tensor_cycles = max_u64(flight->tensor_cycles, other->tensor_cycles);
    flight->warpgroup_is_busy |= other->warpgroup_is_busy;
    flight->warpgroup_is_open |= other->warpgroup_is_open;
    grew |= sass_set_join(&flight->written, &other->written);
    for (uint32_t lists = other->used_lists; lists;) {
        unsigned list = take_lowest(&lists);

        grew |= sass_set_join(open_list(flight, list), &other->lists[list]);
    }
    return grew;
}

void sass_flight_describe(const struct sass_flight *flight, const struct sass_set *warpgroup,
                          struct sass_moment *moment)
{
    /* A live accumulator may go straight into the next wgmma, which needs a fence after a write. */
    moment->pinned = *warpgroup;
    if (!flight->warpgroup_is_busy)
        sass_set_intersect(&moment->pinned, &moment->live);
    moment->in_flight = moment->pinned;
    for (uint32_t lists = flight->used_lists; lists;) {
        unsigned list = take_lowest(&lists);

        sass_set_join(&moment->in_flight, &flight->lists[list]);
        if (!(DRAINABLE >> list & 1))
            sass_set_join(&moment->pinned, &flight->lists[list]);
    }
    moment->pending_barriers = flight->pending_barriers;
    moment->slow_barriers = flight->slow_barriers;
}
