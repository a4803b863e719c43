/* Instructions that work on registers: in each lane alone, across lanes, or from special registers.
 */
#include "base/util.h"
#include "machine/warp.h"

enum special_register {
    SR_LANE = 0x00,
    SR_VIRTUAL_ID = 0x03,
    SR_THREAD = 0x21, /* x, y, z */
    SR_BLOCK = 0x25,  /* x, y, z */
    SR_EQUAL_MASK = 0x38,
    SR_LESS_MASK,
    SR_LESS_EQUAL_MASK,
    SR_GREATER_MASK,
    SR_GREATER_EQUAL_MASK,
    SR_VIRTUAL_SM = 0x43,
    SR_CLOCK = 0x50,
    SR_GLOBAL_TIMER = 0x52,
    SR_BLOCK_IN_CLUSTER = 0x88,
    SR_ZERO = 0xff,
};

enum { TIMER_STEP_NS = 32 };

uint64_t warp_read(const struct warp *warp, const struct operand *operand, unsigned lane)
{
    uint64_t value = operand->width ? warp->cells[operand->cell][lane] : operand->value;

    if (operand->width > 1)
        value |= (uint64_t)warp->cells[operand->cell + 1][lane] << 32;
    return value;
}

void warp_write(struct warp *warp, const struct operand *operand, unsigned lane, uint64_t value)
{
    bool uniform = cell_is_uniform(operand->cell);

    for (unsigned i = 0; i < operand->width; i++, value >>= 32)
        for (unsigned to = uniform ? 0 : lane; to < (uniform ? LANES : lane + 1); to++)
            warp->cells[operand->cell + i][to] = (uint32_t)value;
}

static uint32_t coordinate(uint64_t index, const uint32_t sizes[3], unsigned axis)
{
    for (unsigned i = 0; i < axis; i++)
        index /= sizes[i];
    return index % sizes[axis];
}

static int read_special(const struct warp *warp, unsigned number, unsigned lane, uint64_t *value)
{
    const struct machine *machine = warp->machine;
    uint32_t sm = machine->launch.first_sm + machine->block % machine->launch.sm_count;
    uint32_t self = UINT32_C(1) << lane, less = self - 1;
    const uint32_t masks[] = {self, less, less | self, ~(less | self), ~less};

    if (number == SR_LANE)
        *value = lane;
    else if (number == SR_VIRTUAL_ID)
        *value = sm << 20 | warp->index << 8 | lane;
    else if (number - SR_THREAD < 3)
        *value = coordinate(warp->index * LANES + lane, machine->launch.block, number - SR_THREAD);
    else if (number - SR_BLOCK < 3)
        *value = coordinate(machine->block, machine->launch.grid, number - SR_BLOCK);
    else if (number - SR_EQUAL_MASK < ARRAY_COUNT(masks))
        *value = masks[number - SR_EQUAL_MASK];
    else if (number == SR_VIRTUAL_SM)
        *value = sm;
    else if (number == SR_CLOCK)
        *value = machine->counts.steps;
    else if (number == SR_GLOBAL_TIMER)
        *value = machine->time;
    else if (number == SR_BLOCK_IN_CLUSTER || number == SR_ZERO)
        *value = 0;
    else
        return error_set(machine->error, EILSEQ, "unknown special register 0x%x", number);
    return 0;
}

static uint32_t lanes_holding(lane_values values[LANES], uint32_t lanes, enum slot slot,
                              uint64_t value)
{
    uint32_t found = 0;

    for (; lanes; lanes &= lanes - 1)
        found |= (uint32_t)(values[first_lane(lanes)][slot] == value) << first_lane(lanes);
    return found;
}

/* C holds the last lane of a segment, and above it the lane bits that name the segment. */
static void shuffle(struct warp *warp, word128 word, lane_values values[LANES], uint32_t lanes,
                    int lane)
{
    enum { INDEX, UP, DOWN, BUTTERFLY } mode = word_bits(word, 58, 59);
    uint64_t *own = values[lane];
    int by = own[SLOT_B] % LANES, segment = (own[SLOT_C] >> 8) % LANES;
    int limit = (lane & segment) | ((int)(own[SLOT_C] % LANES) & ~segment);
    const int sources[] = {(lane & segment) | (by & ~segment), lane - by, lane + by, lane ^ by};
    bool inside = mode == UP ? sources[mode] >= limit : sources[mode] <= limit;
    int source = inside ? sources[mode] : lane;

    own[SLOT_P_OUT] = inside;
    own[SLOT_D] =
        lanes >> source & 1 ? values[source][SLOT_A] : random_next(&warp->machine->poison);
}

static uint32_t reduce(word128 word, lane_values values[LANES], uint32_t lanes)
{
    uint32_t result = values[first_lane(lanes)][SLOT_A], sign = word_bit(word, 73) ? 1u << 31 : 0;

    while (lanes &= lanes - 1) {
        uint32_t next = values[first_lane(lanes)][SLOT_A];
        bool less = (next ^ sign) < (result ^ sign);
        const uint32_t by_mode[8] = {result & next, result | next,        result ^ next,
                                     result + next, less ? next : result, less ? result : next};

        result = by_mode[word_bits(word, 78, 80)];
    }
    return result;
}

static int compute_lane(struct warp *warp, const struct instruction *instruction,
                        lane_values values[LANES], uint32_t lanes, unsigned lane)
{
    uint64_t *own = values[lane];

    switch (instruction->operation) {
    case OP_SPECIAL:
        return read_special(warp, word_bits(instruction->word, 72, 79), lane, &own[SLOT_D]);
    case OP_VOTE:
        own[SLOT_D] = lanes_holding(values, lanes, SLOT_P_IN, 1);
        own[SLOT_P_OUT] = word_bit(instruction->word, 72) ? own[SLOT_D] != 0 : own[SLOT_D] == lanes;
        break;
    case OP_MATCH:
        own[SLOT_D] = lanes_holding(values, lanes, SLOT_A, own[SLOT_A]);
        break;
    case OP_SHFL:
        shuffle(warp, instruction->word, values, lanes, (int)lane);
        break;
    case OP_ELECT:
        own[SLOT_P_OUT] = lane == first_lane(lanes);
        break;
    case OP_TO_UNIFORM:
        own[SLOT_D] = values[first_lane(lanes)][SLOT_A];
        break;
    case OP_REDUX:
        own[SLOT_D] = reduce(instruction->word, values, lanes);
        break;
    default:
        arithmetic_compute(instruction, own);
    }
    return 0;
}

/* P2R and R2P: bit n of the register goes with Pn. */
static void move_predicates(struct warp *warp, const struct instruction *instruction, unsigned lane)
{
    bool packs = instruction->operation == OP_PACK_PREDICATES;
    const struct operand *chosen = &instruction->operands[packs ? SLOT_P_IN : SLOT_P_OUT];
    uint32_t bits = warp_read(warp, &instruction->operands[SLOT_A], lane);

    for (unsigned n = 0; n < chosen->width; n++) {
        uint32_t *predicate = &warp->cells[chosen->cell + n][lane];

        if (chosen->holes >> n & 1)
            continue;
        if (packs)
            bits = (bits & ~(1u << n)) | *predicate << n;
        else
            *predicate = bits >> n & 1;
    }
    warp_write(warp, &instruction->operands[SLOT_D], lane, bits);
}

int lanes_execute(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct operand *operands = instruction->operands;
    lane_values values[LANES] = {0};

    if (instruction->operation == OP_PACK_PREDICATES ||
        instruction->operation == OP_UNPACK_PREDICATES) {
        for (; lanes; lanes &= lanes - 1)
            move_predicates(warp, instruction, first_lane(lanes));
        return 0;
    }
    for (int slot = RESULT_COUNT; slot < SLOT_GUARD; slot++) {
        bool inverts = slot >= SLOT_P_IN && operands[slot].negated;

        if (operands[slot].width || operands[slot].value || inverts)
            for (unsigned lane = 0; lane < LANES; lane++)
                values[lane][slot] = warp_read(warp, &operands[slot], lane) ^ inverts;
    }
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        unsigned lane = first_lane(rest);
        int status = compute_lane(warp, instruction, values, lanes, lane);

        if (status < 0)
            return status;
        for (int slot = 0; slot < RESULT_COUNT; slot++)
            if (operands[slot].width)
                warp_write(warp, &operands[slot], lane, values[lane][slot]);
    }
    if (instruction->operation == OP_SPECIAL &&
        word_bits(instruction->word, 72, 79) == SR_GLOBAL_TIMER)
        warp->machine->time += TIMER_STEP_NS;
    return 0;
}
