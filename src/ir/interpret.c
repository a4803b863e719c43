#include "ir/interpret.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "bpf/insn.h"
#include "ir/interpret_launch.h"

/* Stands for results that a GPU leaves undefined, so that a use of one shows. */
#define UNDEFINED UINT32_C(0xdeadbeef)

struct ir_machine {
    const struct ir_program *program;
    struct warp *warp;
    uint32_t (*values)[WARP_LANES];
    uint32_t *label_at;
    const struct map_set *maps;
    uint8_t *local, *image;
    uint32_t enabled;
    unsigned first_lane;
    uint32_t at, waiting; /* the instruction, and the lanes that have yet to run it */
    bool announced;       /* the last step stopped before the first of those */
};

static uint32_t read_operand(const struct ir_machine *machine, struct ir_operand operand,
                             unsigned lane)
{
    return operand.is_value ? machine->values[operand.bits][lane] : operand.bits;
}

static void read_sources(const struct ir_machine *machine, const struct ir_insn *insn,
                         unsigned lane, uint32_t src[IR_SOURCES])
{
    for (unsigned i = 0; i < IR_SOURCES; i++)
        src[i] = read_operand(machine, insn->src[i], lane);
}

/* The lanes, of those given, where the condition holds for the instruction's sources. */
static uint32_t lanes_where(const struct ir_machine *machine, const struct ir_insn *insn,
                            enum ir_condition condition, uint32_t lanes)
{
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
        unsigned lane = __builtin_ctz(rest);
        uint32_t src[IR_SOURCES];

        read_sources(machine, insn, lane, src);
        if (!ir_condition_holds(condition, src))
            lanes &= ~(UINT32_C(1) << lane);
    }
    return lanes;
}

static uint32_t lanes_holding(const struct ir_machine *machine, struct ir_operand operand,
                              uint32_t wanted)
{
    struct ir_insn test = {.src = {operand, ir_constant(0), ir_constant(wanted)}};

    return lanes_where(machine, &test, IR_EQ, machine->enabled);
}

/* Where an access falls, in the image or in local memory. False if a GPU would fault on it. */
static bool locate(const struct ir_machine *machine, const struct ir_insn *insn, unsigned lane,
                   uint64_t *at)
{
    const struct map_set *maps = machine->maps;
    uint32_t address = read_operand(machine, insn->src[IR_ADDRESS], lane) + insn->offset;
    uint32_t local_bytes = machine->program->local_bytes;

    *at = address;
    if (address % insn->size)
        return false;
    switch (insn->space) {
    case IR_MAPS:
        return address >= maps->host_bytes &&
               range_fits(address, insn->size,
                          map_set_of_type(maps, MAP_SCRATCH) ? map_set_image_bytes(maps)
                                                             : maps->total_bytes);
    case IR_HOST:
        return range_fits(address, insn->size, maps->host_bytes);
    case IR_RINGS:
        *at += maps->total_bytes;
        return range_fits(address, insn->size, maps->ring_bytes);
    case IR_LOCAL:
        *at += (uint64_t)lane * local_bytes;
        return range_fits(address, insn->size, local_bytes);
    default:
        return true;
    }
}

static bool access_memory(struct ir_machine *machine, const struct ir_insn *insn, unsigned lane,
                          const uint32_t src[IR_SOURCES], uint64_t *old)
{
    uint64_t at, data = 0, expected = 0;

    *old = 0;
    if (!locate(machine, insn, lane, &at))
        return false;
    if (insn->space == IR_PARAMETERS)
        return ir_load_parameter(machine->warp->launch, at, old);
    if (insn->space == IR_TENSOR_MAP)
        return ir_load_tensor_map(machine->warp->visit, lane, &src[IR_DATA_LOW], at, insn->size,
                                  old);

    uint8_t *memory = (insn->space == IR_LOCAL ? machine->local : machine->image) + at;
    if (insn->op == IR_STORE) {
        memcpy(memory, &src[IR_DATA_LOW], insn->size);
        return true;
    }
    memcpy(old, memory, insn->size);
    if (insn->op == IR_ATOMIC) {
        memcpy(&data, &src[IR_DATA_LOW], sizeof data);
        memcpy(&expected, &src[IR_EXPECTED_LOW], insn->size);
        data = ebpf_atomic_result(insn->detail, insn->size, *old, data, expected);
        memcpy(memory, &data, insn->size);
    }
    return true;
}

/* False on a fault. */
static bool run_in_lane(struct ir_machine *machine, const struct ir_insn *insn, unsigned lane,
                        uint64_t *result)
{
    uint32_t src[IR_SOURCES];

    read_sources(machine, insn, lane, src);
    *result = (uint64_t)UNDEFINED << 32 | UNDEFINED;
    if (insn->size)
        return src[IR_UNLESS] || access_memory(machine, insn, lane, src, result);
    if (insn->op == IR_SPECIAL)
        *result = ir_special_value(machine->warp, insn->detail, insn->offset, lane);
    else if (ir_op_is_pure(insn->op))
        *result = ir_evaluate(insn->op, insn->detail, src);
    else if (insn->op == IR_BALLOT)
        *result = machine->enabled;
    else if (insn->op == IR_MATCH)
        *result = lanes_holding(machine, insn->src[0], src[0]);
    else if (insn->op == IR_SHUFFLE && src[1] < WARP_LANES && machine->enabled >> src[1] & 1)
        *result = read_operand(machine, insn->src[0], src[1]);
    else if (insn->op == IR_ENABLED)
        *result = machine->enabled >> lane & 1;
    else if (insn->op == IR_TIMER)
        *result = machine->warp->time;
    return true;
}

/* Returns whether to jump. */
static bool run_control(struct ir_machine *machine, const struct ir_insn *insn)
{
    switch (insn->op) {
    case IR_END_THREAD:
        machine->warp->lanes &= ~machine->enabled;
        machine->enabled = 0;
        return false;
    case IR_ENABLE_ALL:
        machine->enabled = machine->warp->lanes;
        return false;
    case IR_ENABLE:
    case IR_NARROW:
        machine->enabled =
            lanes_where(machine, insn, insn->detail,
                        insn->op == IR_NARROW ? machine->enabled : machine->warp->lanes);
        return false;
    case IR_JUMP_IF_NONE:
        return !machine->enabled;
    case IR_JUMP_IF_ANY:
        return lanes_holding(machine, insn->src[0], 0);
    default:
        return false;
    }
}

/* Moves on to the first instruction from at that some lane has to run, or to the end. */
static void advance(struct ir_machine *machine, uint32_t at)
{
    const struct ir_program *program = machine->program;

    for (; at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        if (insn->op >= IR_FENCE)
            at = run_control(machine, insn) ? machine->label_at[insn->offset] : at;
        else if ((machine->waiting = insn->op == IR_ENABLED ? UINT32_MAX : machine->enabled))
            break;
    }
    machine->at = at;
}

static bool reaches_image(const struct ir_machine *machine, unsigned lane, struct ir_access *access)
{
    const struct ir_insn *insn = access->insn = &machine->program->insns[machine->at];

    return insn->size && insn->space != IR_LOCAL && insn->space != IR_PARAMETERS &&
           insn->space != IR_TENSOR_MAP && !read_operand(machine, insn->src[IR_UNLESS], lane) &&
           locate(machine, insn, lane, &access->at);
}

int ir_machine_step(struct ir_machine *machine, struct ir_access *next, struct error *error)
{
    while (machine->waiting) {
        const struct ir_insn *insn = &machine->program->insns[machine->at];
        uint32_t later = machine->waiting & UINT32_MAX << machine->first_lane;
        unsigned lane = __builtin_ctz(later ? later : machine->waiting);
        uint64_t result;

        machine->announced = !machine->announced && reaches_image(machine, lane, next);
        if (machine->announced)
            return 1;
        if (!run_in_lane(machine, insn, lane, &result))
            return error_set(error, EFAULT,
                             "lane %u makes a misaligned or stray access at instruction %u", lane,
                             machine->at);
        machine->values[insn->dst[0]][lane] = result;
        machine->values[insn->dst[1]][lane] = result >> 32;
        machine->waiting &= ~(UINT32_C(1) << lane);
        if (!machine->waiting)
            advance(machine, machine->at + 1);
    }
    return 0;
}

struct ir_machine *ir_machine_new(const struct ir_program *program, struct warp *warp,
                                  const struct map_set *maps, uint8_t *image, unsigned first_lane)
{
    struct ir_machine *machine = malloc(sizeof *machine);

    if (!machine)
        return NULL;
    *machine = (struct ir_machine){
        .program = program,
        .warp = warp,
        .values = calloc(program->value_count + 1, sizeof *machine->values),
        .label_at = calloc(program->label_count + 1, sizeof *machine->label_at),
        .maps = maps,
        .local = calloc(program->local_bytes + 1, WARP_LANES),
        .image = image,
        .enabled = warp->lanes,
        .first_lane = first_lane,
    };
    if (!machine->values || !machine->label_at || !machine->local) {
        ir_machine_free(machine);
        return NULL;
    }
    for (uint32_t at = 0; at < program->insn_count; at++)
        if (program->insns[at].op == IR_LABEL)
            machine->label_at[program->insns[at].offset] = at;
    advance(machine, 0);
    return machine;
}

void ir_machine_free(struct ir_machine *machine)
{
    if (!machine)
        return;
    free(machine->values);
    free(machine->label_at);
    free(machine->local);
    free(machine);
}

int ir_interpret(const struct ir_program *program, struct warp *warp, const struct map_set *maps,
                 uint8_t *image, struct error *error)
{
    struct ir_machine *machine = ir_machine_new(program, warp, maps, image, 0);
    struct ir_access next;
    int status = machine ? 1 : error_no_memory(error);

    while (status > 0)
        status = ir_machine_step(machine, &next, error);
    ir_machine_free(machine);
    return status;
}
