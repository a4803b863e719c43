#include "trace/canary.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "driver/probed.h"

enum { BLOCKS = 3, BLOCK_THREADS = 78, THREADS = BLOCKS * BLOCK_THREADS, TIMEOUT_MS = 10000 };

/* What has gone wrong in splices before: the last warp is partial, lanes leave at three exits with
 * stores in flight, and a barrier and a shuffle follow a conditional exit. */
static const char canary_ptx[] =
    OWN_PTX_HEADER ".visible .entry " CANARY_KERNEL "(.param .u64 results)\n"
                   "{\n"
                   "  .shared .align 4 .b32 squares[78];\n"
                   "  .reg .pred leave;\n"
                   "  .reg .b32 thread, block, index, role, base, at, value, other;\n"
                   "  .reg .b64 out, offset;\n"
                   "  ld.param.u64 out, [results];\n"
                   "  cvta.to.global.u64 out, out;\n"
                   "  mov.u32 thread, %tid.x;\n"
                   "  mov.u32 block, %ctaid.x;\n"
                   "  mad.lo.u32 index, block, 78, thread;\n"
                   "  mul.wide.u32 offset, index, 8;\n"
                   "  add.u64 out, out, offset;\n"
                   "  mad.lo.u32 value, index, 7, 1;\n"
                   "  and.b32 role, thread, 3;\n"
                   "  setp.eq.u32 leave, role, 0;\n"
                   "  st.global.u32 [out], value;\n"
                   "  @leave ret;\n"
                   "  mov.u32 base, squares;\n"
                   "  mad.lo.u32 at, thread, 4, base;\n"
                   "  mul.lo.u32 value, index, index;\n"
                   "  st.shared.u32 [at], value;\n"
                   "  bar.sync 0;\n"
                   "  sub.u32 other, 78, thread;\n"
                   "  or.b32 other, other, 1;\n"
                   "  mad.lo.u32 at, other, 4, base;\n"
                   "  ld.shared.u32 value, [at];\n"
                   "  or.b32 other, thread, 1;\n"
                   "  and.b32 other, other, 31;\n"
                   "  shfl.sync.idx.b32 other, index, other, 31, 0xffffffff;\n"
                   "  add.u32 value, value, other;\n"
                   "  st.global.u32 [out+4], value;\n"
                   "  setp.eq.u32 leave, role, 2;\n"
                   "  @leave ret;\n"
                   "  xor.b32 value, value, index;\n"
                   "  st.global.u32 [out], value;\n"
                   "  ret;\n"
                   "}\n";

/* The kernel's results, behind the probes' map memory. */
struct canary_memory {
    uint32_t sums[2]; /* by enum probe_kind */
    uint32_t results[THREADS][2];
};

struct canary {
    const struct driver *driver;
    struct spliced_image image;
    cu_function function;
    cu_address slots, memory;
    cu_stream stream;
};

enum { PROBE_INSNS = 7, PROBE_LOCAL_BYTES = 16 };

/* sums[kind] += kernel id + thread index, with the id passed through local memory. */
static struct splice_probe make_probe(enum probe_kind kind, struct ir_insn *insns)
{
    enum { ID = 1, THREAD, PLACE, RELOADED, SUM, VALUES };
    const struct ir_insn code[PROBE_INSNS] = {
        {IR_SPECIAL, IR_KERNEL_ID, .dst = {ID}},
        {IR_SPECIAL, IR_THREAD_INDEX, .dst = {THREAD}},
        {IR_AND, .dst = {PLACE}, .src = {ir_value(THREAD), ir_constant(PROBE_LOCAL_BYTES - 4)}},
        {IR_STORE, .space = IR_LOCAL, .size = 4,
         .src = {[IR_ADDRESS] = ir_value(PLACE), [IR_DATA_LOW] = ir_value(ID)}},
        {IR_LOAD, .space = IR_LOCAL, .size = 4, .dst = {RELOADED}, .src = {ir_value(PLACE)}},
        {IR_ADD, .dst = {SUM}, .src = {ir_value(RELOADED), ir_value(THREAD)}},
        {IR_ATOMIC, EBPF_ATOMIC_ADD, .space = IR_MAPS, .size = 4, .offset = kind * 4,
         .src = {[IR_DATA_LOW] = ir_value(SUM)}},
    };

    memcpy(insns, code, sizeof code);
    return (struct splice_probe){
        kind, CANARY_KERNEL,
        .program = {insns, PROBE_INSNS, .value_count = VALUES, .local_bytes = PROBE_LOCAL_BYTES}};
}

static void expect(uint32_t id, struct canary_memory *memory)
{
    *memory = (struct canary_memory){0};
    for (uint32_t index = 0; index < THREADS; index++) {
        uint32_t thread = index % BLOCK_THREADS, first = index - thread;
        uint32_t partner = first + ((BLOCK_THREADS - thread) | 1);
        uint32_t value = partner * partner + first + (thread | 1);

        memory->results[index][0] = thread % 2 ? value ^ index : index * 7 + 1;
        memory->results[index][1] = thread % 4 ? value : 0;
        memory->sums[PROBE_ENTRY] += id ? id + thread : 0;
    }
    memory->sums[PROBE_EXIT] = memory->sums[PROBE_ENTRY];
}

static int build(struct canary *canary, enum backend backend, struct error *error)
{
    struct ir_insn insns[2][PROBE_INSNS];
    struct splice_probe probes[] = {make_probe(PROBE_ENTRY, insns[0]),
                                    make_probe(PROBE_EXIT, insns[1])};
    struct probed_request request = {canary_ptx, probes, ARRAY_COUNT(probes), .backend = backend};

    return driver_build_probed(canary->driver, &request, &canary->image, error);
}

static int load(struct canary *canary, struct error *error)
{
    const struct driver *driver = canary->driver;
    cu_module module;
    cu_result result = driver->stream_create(&canary->stream, CUDA_STREAM_NON_BLOCKING);

    if (!result)
        result = driver->memory_alloc(&canary->memory, sizeof(struct canary_memory));
    if (result)
        return driver_check(driver, result, "prepare the test kernel", error);

    result = driver->module_load_data(&module, canary->image.cubin.data);
    if (!result)
        result = driver->module_get_function(&canary->function, module, CANARY_KERNEL);
    if (!result)
        result = driver->module_get_global(&canary->slots, NULL, module, SPLICE_SLOTS_SYMBOL);
    int status = driver_check(driver, result, "load the probed test kernel", error);
    return status == -EIO ? -EILSEQ : status;
}

/* Id 0 leaves the slots empty. The copies are from pageable memory, which the driver reads before
 * it returns. */
static cu_result launch(const struct canary *canary, uint32_t id, struct canary_memory *memory)
{
    const struct driver *driver = canary->driver;
    cu_stream stream = canary->stream;
    cu_address results = canary->memory + offsetof(struct canary_memory, results);
    cu_address id_slot = canary->slots + canary->image.kernels[0].id_slot;
    cu_result result = driver->copy_to_device_async(canary->memory, memory, sizeof *memory, stream);

    if (!result && id)
        result = driver->copy_to_device_async(canary->slots, &canary->memory, 8, stream);
    if (!result && id)
        result = driver->copy_to_device_async(id_slot, &id, sizeof id, stream);
    if (!result)
        result = driver->launch_kernel(canary->function, BLOCKS, 1, 1, BLOCK_THREADS, 1, 1, 0,
                                       stream, (void *[]){&results}, NULL);
    if (!result)
        result = driver_wait(driver, stream, TIMEOUT_MS);
    if (!result)
        result = driver->copy_to_host_async(memory, canary->memory, sizeof *memory, stream);
    return result ? result : driver->stream_synchronize(stream);
}

static int check(const struct canary *canary, uint32_t id, struct error *error)
{
    struct canary_memory seen = {0}, expected;
    cu_result result = launch(canary, id, &seen);
    int status = driver_check(canary->driver, result, "run the probed test kernel", error);

    if (status)
        return status == -EIO && result != CUDA_NOT_READY ? -EILSEQ : status;
    expect(id, &expected);
    if (memcmp(seen.results, expected.results, sizeof seen.results) != 0)
        return error_set(error, EILSEQ, "probes changed the test kernel's results");
    if (memcmp(seen.sums, expected.sums, sizeof seen.sums) != 0)
        return error_set(error, EILSEQ,
                         "the test probes counted %u at entry and %u at exit instead of %u",
                         seen.sums[PROBE_ENTRY], seen.sums[PROBE_EXIT], expected.sums[PROBE_ENTRY]);
    return 0;
}

int canary_run(const struct driver *driver, enum backend backend, struct error *error)
{
    /* The last round shows that a launch sees a slot that changed after the module first ran. */
    static const uint32_t ids[] = {0, 1000, 77777};
    struct canary canary = {.driver = driver};
    int status = build(&canary, backend, error);

    if (!status)
        status = load(&canary, error);
    for (size_t i = 0; !status && i < ARRAY_COUNT(ids); i++)
        status = check(&canary, ids[i], error);
    if (canary.stream)
        driver->stream_destroy(canary.stream);
    spliced_image_free(&canary.image);
    return status;
}
