#include "checker/tensor_calls.h"

#include <string.h>

#include "checker/tensor_rows.h"

enum { MAP, TYPE, RANK, ADDRESS, SIZES, PITCHES, OWN_ARGUMENTS };
enum { BOX = OWN_ARGUMENTS, TILED_STEPS };
enum { LOWER = OWN_ARGUMENTS, UPPER, CHANNELS, PIXELS, IM2COL_STEPS };
enum { STEPS_TO_INTERLEAVE = 1, SAMPLE_ALIGNMENT = 32 };

static const uint8_t type_bytes[TENSOR_TYPES] = TENSOR_TYPE_BYTES;

bool tensor_read_call(const struct checked_call *call, struct tensor_map *out)
{
    bool is_im2col = call->variant & TENSOR_IM2COL;
    unsigned steps = is_im2col ? IM2COL_STEPS : TILED_STEPS;
    size_t rank = call_u32(call, RANK);

    if (call_u32(call, TYPE) >= TENSOR_TYPES || rank < (is_im2col ? 3 : 1) ||
        rank > SITE_MAX_RANK || call_u32(call, steps + STEPS_TO_INTERLEAVE))
        return false;
    *out = (struct tensor_map){call->args[ADDRESS], .pitches = {type_bytes[call_u32(call, TYPE)]},
                               .rank = rank, .mode = is_im2col ? SITE_IM2COL : SITE_TILED};
    memcpy(out->sizes, call_pointer(call, SIZES), rank * sizeof *out->sizes);
    memcpy(out->steps, call_pointer(call, steps), rank * sizeof *out->steps);
    if (rank > 1)
        memcpy(out->pitches + 1, call_pointer(call, PITCHES), (rank - 1) * sizeof *out->pitches);
    if (is_im2col) {
        memcpy(out->lower, call_pointer(call, LOWER), (rank - 2) * sizeof *out->lower);
        memcpy(out->upper, call_pointer(call, UPPER), (rank - 2) * sizeof *out->upper);
        out->box[0] = call_u32(call, CHANNELS);
        out->box[1] = call_u32(call, PIXELS);
    } else {
        memcpy(out->box, call_pointer(call, BOX), rank * sizeof *out->box);
    }
    return !tensor_map_settle(out);
}

/* Plain tensors with small boxes, so that no driver has a reason to refuse them. The last pitch of
 * five dimensions needs more than 36 bits. */
cu_result tensor_encode_sample(enum site_tensor_mode mode, unsigned index, uint64_t address,
                               struct opaque_tensor_map *encoded, struct tensor_map *out)
{
    static const uint64_t sizes[SITE_MAX_RANK] = {4000, 1100, 190, 70, 9};
    static const int32_t lower[TENSOR_MAX_SPATIAL] = {-1, -2, -3};
    static const int32_t upper[TENSOR_MAX_SPATIAL] = {-4, 2, -5};
    bool is_im2col = mode == SITE_IM2COL;
    unsigned rank = is_im2col ? 3 + index % 3 : 1 + index % SITE_MAX_RANK;
    uint32_t box[SITE_MAX_RANK] = {16 + index % 2 * 16, 7, 6, 4, 3};
    uint32_t steps[SITE_MAX_RANK] = {1, 1 + index % 3, 1 + index % 2, 1 + index % 4, 2};
    uint64_t pitches[SITE_MAX_RANK] = {type_bytes[index]};
    struct checked_call call =
        call_named(is_im2col ? "cuTensorMapEncodeIm2col" : "cuTensorMapEncodeTiled");

    for (unsigned i = 1; i < SITE_MAX_RANK; i++)
        pitches[i] = pitches[i - 1] * (sizes[i - 1] + 32);
    call.args[MAP] = (uintptr_t)encoded;
    call.args[TYPE] = index;
    call.args[RANK] = rank;
    call.args[ADDRESS] = address - address % SAMPLE_ALIGNMENT;
    call.args[SIZES] = (uintptr_t)sizes;
    call.args[PITCHES] = (uintptr_t)(pitches + 1);
    call.args[is_im2col ? IM2COL_STEPS : TILED_STEPS] = (uintptr_t)steps;
    if (is_im2col) {
        steps[rank - 1] = 1;
        call.args[LOWER] = (uintptr_t)lower;
        call.args[UPPER] = (uintptr_t)upper;
        call.args[CHANNELS] = box[0];
        call.args[PIXELS] = 64 + 4 * index;
    } else {
        call.args[BOX] = (uintptr_t)box;
    }

    cu_result result = call_proceed(&call);

    return result || tensor_read_call(&call, out) ? result : CUDA_NOT_SUPPORTED;
}
