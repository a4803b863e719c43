#include "tensor/surroundings.h"

#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/publish.h"
#include "checker/tensor_calls.h"
#include "checker/tensor_rows.h"
#include "support/test.h"

_Static_assert(sizeof(struct opaque_tensor_map) == sizeof(CUtensorMap) &&
                   _Alignof(struct opaque_tensor_map) >= _Alignof(CUtensorMap) &&
                   (int)TENSOR_TYPES == (int)CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B,
               "as in cuda.h");

struct surroundings surroundings;

static bool is_locked;

void checker_lock(void)
{
    assert_false(is_locked);
    is_locked = true;
}

void checker_unlock(void)
{
    is_locked = false;
}

void agent_log(const char *format, ...)
{
    (void)format;
}

void publish_unchecked(uint64_t count, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(surroundings.last_unchecked, sizeof surroundings.last_unchecked, format, arguments);
    va_end(arguments);
    surroundings.unchecked += count;
}

struct checked_call call_named(const char *symbol)
{
#define ROW(name, handler, variant) \
    if (!strcmp(symbol, #name))     \
        return (struct checked_call){#name, variant, .real = (name)};
    TENSOR_ROWS(ROW)
    return (struct checked_call){.name = symbol};
}

static void swap_words(CUtensorMap *map)
{
    uint64_t first = map->opaque[0];

    map->opaque[0] = map->opaque[1];
    map->opaque[1] = first;
}

cu_result call_proceed(const struct checked_call *call)
{
    typedef uint64_t word;
    cu_result (*real)(word, word, word, word, word, word, word, word, word, word, word, word, word,
                      word, word) = call->real;
    const uint64_t *w = call->args;
    CUtensorMap *map = call_pointer(call, 0);

    assert_false(is_locked);
    if (surroundings.layout == LAYOUT_SWAPS_WORDS && call->real == cuTensorMapReplaceAddress)
        swap_words(map);

    cu_result result = real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                            w[11], w[12], w[13], w[14]);

    if (!result && surroundings.layout == LAYOUT_SWAPS_WORDS)
        swap_words(map);
    if (!result && surroundings.layout == LAYOUT_OMITS_ADDRESS)
        map->opaque[0] = 0;
    return result;
}

void use_context(bool has_one)
{
    CUcontext context = NULL;

    assert_int_equal(cuInit(0), 0);
    if (has_one)
        assert_int_equal(cuDevicePrimaryCtxRetain(&context, 0), 0);
    assert_int_equal(cuCtxSetCurrent(context), 0);
}

CUresult encode_map(const struct tensor_map *map, bool seen, CUtensorMap *out)
{
    static const uint8_t types[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                    [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                    [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                    [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
    const uint64_t junk = UINT64_C(0xbad) << 32; /* above a 32-bit argument */
    const uint64_t common[] = {
        (uintptr_t)out,        junk | types[map->pitches[0]],
        junk | map->rank,      map->address,
        (uintptr_t)map->sizes, map->rank > 1 ? (uintptr_t)(map->pitches + 1) : 0};
    const uint64_t tiled[6] = {(uintptr_t)map->box, (uintptr_t)map->steps, junk};
    const uint64_t im2col[6] = {(uintptr_t)map->lower, (uintptr_t)map->upper, junk | map->box[0],
                                junk | map->box[1],    (uintptr_t)map->steps, junk};
    bool is_tiled = map->mode == SITE_TILED;
    struct checked_call call =
        call_named(is_tiled ? "cuTensorMapEncodeTiled" : "cuTensorMapEncodeIm2col");

    memcpy(call.args, common, sizeof common);
    memcpy(call.args + 6, is_tiled ? tiled : im2col, sizeof tiled);
    return seen ? tensor_map_encode(&call) : call_proceed(&call);
}

CUresult replace_address(CUtensorMap *map, uint64_t address)
{
    struct checked_call call = call_named("cuTensorMapReplaceAddress");

    call.args[0] = (uintptr_t)map;
    call.args[1] = address;
    return tensor_map_replace_address(&call);
}
