#include "sass/emulated.h"

#include <string.h>

#include "base/util.h"
#include "exec/memory.h"
#include "machine/hazards.h"
#include "sass/encode.h"

enum { PARAMETERS_OFFSET = 0x210, MAX_ARGS = 128, SM_COUNT = 132 };
#define MAPS_ADDRESS UINT64_C(0x7f00fffff000) /* the maps straddle a multiple of 2^32 */
#define HOST_ADDRESS UINT64_C(0x7e00ffffff00)

struct slots {
    uint64_t unrelated, maps;
    uint32_t kernel_id;
};

bool emulated_empty_kernel(sass_text *text)
{
    struct sass_insn stack = sass_load_stack_pointer();
    struct sass_insn exit = {SASS_EXIT, .control = {5, SASS_NO_BARRIER, SASS_NO_BARRIER, 0}};

    stack.control = (struct sass_control){1, SASS_NO_BARRIER, SASS_NO_BARRIER, 0};
    return vec_push(text, sass_encode(&stack)) && vec_push(text, sass_encode(&exit)) &&
           !sass_finish(text, NULL);
}

static int attach(const struct emulated *emulated, const struct launch *launch,
                  const struct sass_probe *probe, sass_text *text, struct error *error)
{
    struct kernel_arg args[MAX_ARGS];
    struct sass_site site = {&probe,
                             1,
                             offsetof(struct slots, maps),
                             offsetof(struct slots, kernel_id),
                             args,
                             .arg_count = min_u64(launch->arg_count, MAX_ARGS)};
    sass_text original = {0};

    for (uint32_t i = 0; i < site.arg_count; i++)
        args[i] =
            (struct kernel_arg){PARAMETERS_OFFSET + launch->args[i].offset, launch->args[i].size};

    int result = emulated_empty_kernel(text) && emulated_empty_kernel(&original)
                     ? 0
                     : error_no_memory(error);
    if (!result)
        result = (emulated->at_exit ? sass_attach_exit : sass_attach_entry)(text, &site, error);
    if (!result)
        result = sass_finish(text, error);
    if (!result)
        result = hazards_check_splice((struct machine_text){original.items, original.count},
                                      (struct machine_text){text->items, text->count},
                                      probe->registers, error);
    vec_free(&original);
    return result;
}

static int emulate(struct emulated *emulated, const struct exec_job *job,
                   const struct sass_probe *probe, const sass_text *text, uint8_t *values,
                   struct error *error)
{
    uint32_t host_bytes = job->maps->host_bytes;
    struct slots slots = {.maps = emulated->without_maps ? 0 : MAPS_ADDRESS - host_bytes,
                          .kernel_id = job->launch.kernel_id};
    uint8_t *memory = map_image_new(job, values, HOST_ADDRESS);
    struct emulator_launch launch = {
        .text = {text->items, text->count},
        .register_count = probe->registers,
        .parameters = {job->launch.parameters, 0},
        .banks[SASS_SLOT_BANK] = {&slots, sizeof slots},
        .local_size = probe->local_bytes,
        .sm_count = SM_COUNT,
        .start_time = UINT64_C(1) << 60,
    };

    if (!memory)
        return error_no_memory(error);
    launch.windows[0] = (struct emulator_window){HOST_ADDRESS, memory, host_bytes};
    launch.windows[1] = (struct emulator_window){MAPS_ADDRESS, memory + host_bytes,
                                                 map_set_image_bytes(job->maps) - host_bytes};
    memcpy(launch.grid, job->launch.grid, sizeof launch.grid);
    memcpy(launch.block, job->launch.block, sizeof launch.block);
    for (uint32_t i = 0; i < job->launch.arg_count; i++)
        launch.parameters.size =
            max_u64(launch.parameters.size, job->launch.args[i].offset + job->launch.args[i].size);
    emulated->counts = (struct emulator_counts){0};

    int result = emulator_run(&launch, &emulated->counts, error);
    if (!result)
        result = map_image_finish(job, memory, values, error);
    free(memory);
    return result;
}

static int run(void *context, const struct exec_job *job, uint8_t *values, struct error *error)
{
    struct emulated *emulated = context;
    struct sass_options options = {.register_budget = emulated->register_budget};
    struct sass_probe probe;
    sass_text text = {0};
    int result = sass_compile(job->program, &options, &probe, error);

    if (result)
        return result;
    emulated->probe_insns = probe.text.count;
    emulated->spilled = probe.spills;
    if (probe.registers > options.register_budget)
        result = error_set(error, ERANGE, "%u registers are over the budget", probe.registers);
    if (!result)
        result = attach(emulated, &job->launch, &probe, &text, error);
    if (!result)
        result = emulate(emulated, job, &probe, &text, values, error);
    vec_free(&text);
    sass_probe_free(&probe);
    return result;
}

struct exec_runner emulated_runner(struct emulated *emulated)
{
    return (struct exec_runner){run, emulated};
}
