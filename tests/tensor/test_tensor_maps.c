/* When the checker trusts its decoder, and what it does otherwise. Trust is never regained, so the
 * tests build on each other. */
#include <string.h>

#include "checker/tensor_maps.h"
#include "support/test.h"
#include "tensor/surroundings.h"

static struct tensor_map matrix_at(uint64_t address)
{
    return (struct tensor_map){address, {100, 50}, {4, 512},  {1, 1},
                               {32, 8}, .rank = 2, SITE_TILED};
}

static CUtensorMap encoded(struct tensor_map map, bool seen)
{
    CUtensorMap bytes;

    assert_int_equal(encode_map(&map, seen, &bytes), 0);
    return bytes;
}

static void assert_known(const CUtensorMap *bytes, struct tensor_map expected)
{
    struct tensor_map map;

    assert_null(tensor_map_describe(bytes, expected.mode, &map));
    assert_memory_equal(&map, &expected, sizeof map);
}

static void assert_unknown(const CUtensorMap *bytes, enum site_tensor_mode mode, const char *why)
{
    struct tensor_map map;
    const char *problem = tensor_map_describe(bytes, mode, &map);

    assert_non_null(problem);
    assert_non_null(strstr(problem, why));
}

static void the_decoder_waits_for_the_driver_to_confirm_it(void **state)
{
    (void)state;
    use_context(true);

    CUtensorMap unseen = encoded(matrix_at(0x1000), false), seen = encoded(matrix_at(0x2000), true);

    use_context(false);
    assert_unknown(&unseen, SITE_TILED, "does not confirm");
    assert_known(&seen, matrix_at(0x2000));
    use_context(true);
    assert_known(&unseen, matrix_at(0x1000));
}

static void a_map_that_a_kernel_changed_is_decoded(void **state)
{
    CUtensorMap bytes = encoded(matrix_at(0x1000), true);

    (void)state;
    bytes.opaque[0] = 0x3000;
    assert_known(&bytes, matrix_at(0x3000));
    bytes.opaque[1] |= 15 << 7;
    assert_unknown(&bytes, SITE_TILED, "unknown type");
    bytes.opaque[1] |= 1 << 11;
    assert_unknown(&bytes, SITE_TILED, "interleaved");
    bytes.opaque[1] |= 7 << 4;
    assert_unknown(&bytes, SITE_TILED, "no valid rank");
    assert_unknown(&(CUtensorMap){0}, SITE_TILED, "no valid address");
    assert_unknown(&bytes, SITE_OTHER_MODE, "neither tiled nor im2col");
}

static void the_drivers_refusals_reach_the_program(void **state)
{
    struct tensor_map map = matrix_at(0x1001);
    CUtensorMap bytes;

    (void)state;
    assert_int_equal(encode_map(&map, true, &bytes), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(encode_map(&map, true, NULL), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(replace_address(NULL, 0x1000), CUDA_ERROR_INVALID_VALUE);
}

static void samples_show_another_layout(void **state)
{
    const struct tensor_map images = {0x1000,  {16, 8, 2}, {1, 16, 128}, {1, 1, 1},
                                      {16, 4}, .rank = 3,  SITE_IM2COL};
    CUtensorMap bytes = encoded(images, false);

    (void)state;
    surroundings.layout = LAYOUT_SWAPS_WORDS;
    assert_unknown(&bytes, SITE_IM2COL, "does not confirm");
    bytes = encoded(images, true);
    assert_known(&bytes, images);
}

static void so_does_one_of_the_programs_maps(void **state)
{
    (void)state;
    surroundings.layout = LAYOUT_USUAL;

    CUtensorMap usual = encoded(matrix_at(0x4000), false);

    assert_known(&usual, matrix_at(0x4000));
    surroundings.layout = LAYOUT_SWAPS_WORDS;

    CUtensorMap strange = encoded(matrix_at(0x5000), true);

    assert_unknown(&usual, SITE_TILED, "does not confirm");
    assert_known(&strange, matrix_at(0x5000));
    assert_int_equal(replace_address(&strange, 0x6000), 0);
    assert_known(&strange, matrix_at(0x6000));
}

static void old_maps_are_forgotten(void **state)
{
    CUtensorMap first = encoded(matrix_at(0x10000), true), last = first;

    (void)state;
    for (uint64_t i = 1; i <= 20000; i++)
        last = encoded(matrix_at(0x10000 + 16 * i), true);
    assert_unknown(&first, SITE_TILED, "was not seen");
    assert_known(&last, matrix_at(0x10000 + 16 * 20000));
}

static void maps_that_begin_alike_are_not_told_apart(void **state)
{
    (void)state;
    surroundings.layout = LAYOUT_OMITS_ADDRESS;

    CUtensorMap bytes = encoded(matrix_at(0x1000), true);

    assert_known(&bytes, matrix_at(0x1000));
    bytes = encoded(matrix_at(0x2000), true);
    assert_unknown(&bytes, SITE_TILED, "does not confirm");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_decoder_waits_for_the_driver_to_confirm_it),
        cmocka_unit_test(a_map_that_a_kernel_changed_is_decoded),
        cmocka_unit_test(the_drivers_refusals_reach_the_program),
        cmocka_unit_test(samples_show_another_layout),
        cmocka_unit_test(so_does_one_of_the_programs_maps),
        cmocka_unit_test(old_maps_are_forgotten),
        cmocka_unit_test(maps_that_begin_alike_are_not_told_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
