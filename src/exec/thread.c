#include <string.h>

#include "exec/thread_state.h"

static uint64_t enter_frame(void *context, unsigned depth)
{
    struct thread *thread = context;

    memset(thread->written + depth * EBPF_FRAME_BYTES, 0, EBPF_FRAME_BYTES);
    return address_of_frame_pointer(depth);
}

static bool copies_off_the_stack(const struct thread *thread)
{
    const struct ebpf_code *code = &thread->runner->code;
    const struct ebpf_insn *load = &code->insns[thread->state->pc], *store = load + 1;

    return thread->state->pc + 1 < code->program->slot_count && ebpf_is_copy(load, store) &&
           thread->state->registers[store->dst] >> 32 != SPACE_STACK;
}

static int find_memory(void *context, uint64_t address, uint32_t size, enum ebpf_access access,
                       uint8_t **out, struct error *error)
{
    if (access == EBPF_READ && copies_off_the_stack(context))
        access = READ_WITH_PADDING;
    return thread_memory(context, address, size, access, out, error);
}

static int load_map(void *context, const struct ebpf_insn *insn, uint64_t *out, struct error *error)
{
    const struct map *map;
    int status = thread_map(context, (uint64_t)insn->imm, &map, error);

    if (status)
        return status;
    if (insn->kind == EBPF_LOAD_MAP) {
        *out = address_make(SPACE_MAP_HANDLE, (uint32_t)insn->imm);
        return 0;
    }
    if (map_kind_of(map->type) != KIND_ARRAY || (uint32_t)insn->offset > map->value_size)
        return error_set(error, EFAULT, "offset %d is outside a value of map '%s'", insn->offset,
                         map->name);
    *out = address_make(SPACE_MAPS, map->layout.offset + (uint32_t)insn->offset);
    return 0;
}

static int call_helper(void *context, uint64_t id, struct ebpf_state *state, struct error *error)
{
    return thread_call_helper(context, id, &state->registers[0], error);
}

static void observe(void *context, const struct ebpf_state *state)
{
    const struct thread *thread = context;
    const struct thread_observer *observer = &thread->runner->observer;

    observer->see(observer->context, thread->warp, thread->lane, state);
}

static struct ebpf_host host_of(struct thread *thread)
{
    return (struct ebpf_host){.context = thread,
                              .step_limit = thread->runner->step_limit,
                              .enter_frame = enter_frame,
                              .memory = find_memory,
                              .load_map = load_map,
                              .helper = call_helper,
                              .observe = thread->runner->observer.see ? observe : NULL};
}

void thread_begin(struct thread *thread, const struct thread_runner *runner,
                  const struct warp *warp, unsigned lane, struct ebpf_state *state)
{
    *thread = (struct thread){.runner = runner, .warp = warp, .lane = lane, .state = state};
    *state = (struct ebpf_state){.registers[1] = address_make(SPACE_CONTEXT, 0)};
    context_fill(runner->probe, warp, lane, &thread->context);
}

int thread_step(struct thread *thread, struct error *error)
{
    struct ebpf_host host = host_of(thread);

    return ebpf_interpret_one(&thread->runner->code, &host, thread->state, error);
}

int thread_end(struct thread *thread, int status, struct error *error)
{
    thread_unpin_maps(thread);
    if (!status && thread->record_count)
        return error_set(error, EFAULT, "a record of ring '%s' is neither submitted nor discarded",
                         thread->records[0].ring->name);
    return status;
}

int thread_run(const struct thread_runner *runner, const struct warp *warp, unsigned lane,
               struct ebpf_state *out, struct error *error)
{
    struct thread thread;

    thread_begin(&thread, runner, warp, lane, out);

    struct ebpf_host host = host_of(&thread);
    return thread_end(&thread, ebpf_interpret(&runner->code, &host, out, error), error);
}
