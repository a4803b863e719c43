#include "ir/interpret_launch.h"

#include <string.h>

static uint32_t site_input(const struct site_visit *visit, enum ir_special which, uint32_t index,
                           unsigned lane)
{
    const struct lane_visit *own = &visit->lanes[lane];

    switch (which) {
    case IR_SITE_ID:
        return visit->id;
    case IR_SITE_ADDRESS:
        return own->address >> 32 * index;
    case IR_SITE_SPACE:
        return own->space;
    case IR_SITE_SIZE:
        return own->size;
    case IR_SITE_VALUE:
        return own->value[index];
    default:
        return own->taken;
    }
}

uint32_t ir_special_value(const struct warp *warp, enum ir_special which, uint32_t index,
                          unsigned lane)
{
    const struct launch *launch = warp->launch;

    switch (which) {
    case IR_LANE:
        return lane;
    case IR_LANES_BELOW:
        return (UINT32_C(1) << lane) - 1;
    case IR_LANES_ABOVE:
        return ~UINT32_C(1) << lane;
    case IR_WARP_SLOT:
        return warp->index;
    case IR_SM:
        return warp->sm;
    case IR_THREAD_INDEX:
        return warp_thread_index(warp, lane, index);
    case IR_BLOCK_INDEX:
        return warp->block[index];
    case IR_BLOCK_SIZE:
        return launch->block[index];
    case IR_GRID_SIZE:
        return launch->grid[index];
    case IR_KERNEL_ID:
        return launch->kernel_id;
    case IR_ARG_OFFSET:
        return index < launch->arg_count ? launch->args[index].offset : 0;
    case IR_ARG_SIZE:
        return index < launch->arg_count ? launch->args[index].size : 0;
    case IR_LAUNCH_ID:
        return launch->id >> 32 * index;
    case IR_GRID_ID:
        return launch->grid_id >> 32 * index;
    case IR_STREAM:
        return launch->stream >> 32 * index;
    default:
        return warp->visit ? site_input(warp->visit, which, index, lane) : 0;
    }
}

bool ir_load_parameter(const struct launch *launch, uint32_t address, uint64_t *word)
{
    uint8_t bytes[4] = {0xde, 0xad, 0xbe, 0xef};
    bool inside = false;

    for (const struct kernel_arg *arg = launch->args; arg && arg < launch->args + launch->arg_count;
         arg++) {
        for (unsigned i = 0; i < sizeof bytes; i++) {
            if (address + i - arg->offset < arg->size) {
                bytes[i] = launch->parameters[address + i];
                inside = true;
            }
        }
    }
    memcpy(word, bytes, sizeof bytes);
    return inside;
}
