#include "verify/state.h"

#include <string.h>

#include "base/util.h"
#include "verify/pairing.h"

struct state *state_new(void)
{
    struct state *state = calloc(1, sizeof *state);

    if (state)
        state->registers[1] = (struct value){.kind = VALUE_CONTEXT, .number = scalar_constant(0)};
    return state;
}

struct state *state_copy(const struct state *state)
{
    size_t count = state->stack.cells.count, bytes = count * sizeof(struct cell);
    struct state *copy = malloc(sizeof *copy);
    struct cell *cells = count ? malloc(bytes) : NULL;

    if (!copy || (count && !cells)) {
        free(copy);
        free(cells);
        return NULL;
    }
    *copy = *state;
    copy->next = NULL;
    copy->stack.cells.items = count ? memcpy(cells, state->stack.cells.items, bytes) : NULL;
    copy->stack.cells.capacity = count;
    return copy;
}

void state_free(struct state *state)
{
    if (state)
        vec_free(&state->stack.cells);
    free(state);
}

struct value state_register(const struct state *state, unsigned reg, unsigned depth)
{
    if (reg != EBPF_FRAME_POINTER)
        return state->registers[register_place(reg, depth)];
    return (struct value){.kind = VALUE_STACK,
                          .frame = depth,
                          .number = scalar_constant((depth + 1) * EBPF_FRAME_BYTES)};
}

/* The registers, then the cells; NULL after the last. */
static struct value *nth_value(struct state *state, size_t n)
{
    if (n < ALL_REGISTERS)
        return &state->registers[n];
    n -= ALL_REGISTERS;
    return n < state->stack.cells.count ? &state->stack.cells.items[n].value : NULL;
}

static void settle_null(struct value *pointer, bool is_null)
{
    if (is_null)
        *pointer = value_number(scalar_constant(0));
    else
        pointer->nullable = false;
}

static bool points_to_record(const struct value *value, unsigned index)
{
    return value->kind == VALUE_RECORD && value->frame == index;
}

static void settle_record(struct state *state, unsigned index, bool is_null)
{
    struct value *value;

    if (state->records[index].status == RECORD_UNCHECKED)
        state->records[index].status = is_null ? RECORD_FREE : RECORD_HELD;
    for (size_t n = 0; (value = nth_value(state, n)); n++)
        if (points_to_record(value, index))
            settle_null(value, is_null);
}

unsigned state_free_record(const struct state *state)
{
    unsigned index = 0;

    while (index < MAX_HELD_RECORDS && state->records[index].status != RECORD_FREE)
        index++;
    return index;
}

void state_release_record(struct state *state, unsigned index)
{
    struct value *value;

    state->records[index].status = RECORD_FREE;
    for (size_t n = 0; (value = nth_value(state, n)); n++)
        if (points_to_record(value, index))
            *value = value_lost(LOSS_RELEASED);
}

static void settle_lookup(struct state *state, struct value *pointer, bool is_null)
{
    uint32_t lookup = pointer->lookup;
    struct value *value;

    settle_null(pointer, is_null);
    for (size_t n = 0; lookup && (value = nth_value(state, n)); n++)
        if (value->lookup == lookup && value->nullable)
            settle_null(value, is_null);
}

/* Like nth_value, but moves n past the values with no link, and past dead registers. */
static struct value *next_linked(struct state *state, const struct liveness *live, size_t *n)
{
    struct value *value;

    while ((value = nth_value(state, (*n)++)))
        if (value->link.term && (*n > ALL_REGISTERS || (live->registers >> (*n - 1) & 1)))
            break;
    return value;
}

static void make_room_for_lessons(struct state *state, struct terms *terms,
                                  const struct liveness *live)
{
    struct value *value;
    uint32_t useful = 0;

    if (!lessons_are_crowded(&state->lessons))
        return;
    for (size_t n = 0; (value = next_linked(state, live, &n));)
        useful |= lessons_about(&state->lessons, terms, value->link, ~useful);
    lessons_keep(&state->lessons, useful);
}

static void share_gap(struct state *state, const struct liveness *live, struct value *number,
                      struct gap gap)
{
    struct value *value;

    number->gap = gap;
    for (size_t n = 0; number->link.term && (value = next_linked(state, live, &n));)
        if (value->kind == VALUE_NUMBER && links_equal(value->link, number->link))
            value->gap = gap;
}

bool state_refine(struct state *state, struct terms *terms, const struct node *node, unsigned reg,
                  const struct value *refined)
{
    struct value *target, *value;
    struct scalar before;
    uint32_t learnt = 0;

    if (reg == EBPF_FRAME_POINTER)
        return true;
    target = &state->registers[register_place(reg, node->depth)];
    if (target->nullable && !refined->nullable) {
        if (target->kind == VALUE_RECORD)
            settle_record(state, target->frame, value_is_null(refined));
        else
            settle_lookup(state, target, value_is_null(refined));
        return true;
    }
    if (refined->gap.bits)
        share_gap(state, &node->live, target, refined->gap);
    if (target->kind != refined->kind || scalar_includes(&refined->number, &target->number))
        return true;
    before = target->number;
    if (!scalar_meet(&target->number, &refined->number))
        return false;
    if (!target->link.term)
        return true;
    make_room_for_lessons(state, terms, &node->live);
    if (!lessons_learn(&state->lessons, terms, target->link, &before, &target->number, &learnt))
        return false;
    for (size_t n = 0; (value = next_linked(state, &node->live, &n));)
        if (value != target &&
            !lessons_apply(&state->lessons, terms, value->link, learnt, &value->number))
            return false;
    return true;
}

void state_leave_frame(struct state *state, unsigned depth)
{
    struct value *value;

    stack_leave_frame(&state->stack, depth);
    for (size_t n = 0; (value = nth_value(state, n)); n++)
        if (value->kind == VALUE_STACK && value->frame == depth)
            *value = value_lost(LOSS_RETURN);
}

static void join_into(struct pairing *pairing, struct value *a, const struct value *b)
{
    struct value joined = value_join(a, b);

    if (joined.kind == VALUE_MAP_VALUE) {
        /* All NULLs count as one lookup's. */
        uint32_t lookup_a = value_is_null(a) ? UINT32_MAX : a->lookup;
        uint32_t lookup_b = value_is_null(b) ? UINT32_MAX : b->lookup;

        joined.lookup = pairing_lookup(pairing, lookup_a, lookup_b);
    }
    if (a->kind == b->kind && a->frame == b->frame && a->kind != VALUE_UNSET && !joined.nullable)
        joined.link = pairing_link(pairing, operand_of(a->link, &a->number, 64),
                                   operand_of(b->link, &b->number, 64));
    *a = joined;
}

static void join_record(struct record *into, const struct record *other)
{
    enum record_status status = into->status == other->status ? into->status : RECORD_UNCERTAIN;

    if (into->status == RECORD_FREE)
        *into = *other;
    into->status = status;
    into->size_min = min_u64(into->size_min, other->size_min);
    into->size_max = max_u64(into->size_max, other->size_max);
}

void state_join(struct state *into, const struct state *other, const struct liveness *live,
                struct terms *terms)
{
    struct pairing pairing;
    size_t kept = 0;

    pairing_begin(&pairing, terms);
    for (unsigned place = 0; place < ALL_REGISTERS; place++)
        if (live->registers >> place & 1)
            join_into(&pairing, &into->registers[place], &other->registers[place]);
        else if (into->registers[place].kind != VALUE_UNSET)
            into->registers[place] = (struct value){0};
    for (size_t i = 0; i < ARRAY_COUNT(into->stack.written); i++)
        into->stack.written[i] &= other->stack.written[i];
    vec_for_each (cell, &into->stack.cells) {
        struct value theirs = stack_load_at(&other->stack, cell->offset, cell->size);

        join_into(&pairing, &cell->value, &theirs);
        if (stack_first_unwritten(&into->stack, cell->offset, 1) != cell->offset)
            into->stack.cells.items[kept++] = *cell;
    }
    into->stack.cells.count = kept;
    pairing_join_lessons(&pairing, &into->lessons, &other->lessons);
    for (unsigned i = 0; i < MAX_HELD_RECORDS; i++)
        join_record(&into->records[i], &other->records[i]);
    into->executed = max_u64(into->executed, other->executed);
}

static uint64_t hash_value(uint64_t hash, const struct value *value)
{
    hash = hash_bytes(hash, &value->kind, sizeof value->kind);
    hash = hash_bytes(hash, &value->nullable, sizeof value->nullable);
    hash = hash_bytes(hash, &value->maps, sizeof value->maps);
    return hash_bytes(hash, &value->number, sizeof value->number);
}

uint64_t state_hash(const struct state *state, const struct liveness *live)
{
    uint64_t hash = HASH_SEED;

    for (uint64_t places = live->registers; places; places &= places - 1)
        hash = hash_value(hash, &state->registers[trailing_zeros(places)]);
    for (unsigned i = 0; i < MAX_HELD_RECORDS; i++)
        hash = hash_bytes(hash, &state->records[i].status, sizeof state->records[i].status);
    for (size_t i = 0; i < state->stack.cells.count; i++)
        hash = hash_value(hash + state->stack.cells.items[i].offset,
                          &state->stack.cells.items[i].value);
    return hash;
}
