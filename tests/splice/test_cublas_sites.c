/* Probes at the sites of the toolkit's cuBLAS, held against the checker. Arguments: another
 * library, and the share of its cubins to check, as 1 in so many. */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "splice/site_fixtures.h"

static struct bytes library;
static size_t stride = 32, largest_cubin = 400 << 10;

struct trial {
    struct splicer *splicer;
    size_t turn;
    struct site_survey survey;
};

static void splice_cubin(struct bytes cubin, void *context)
{
    struct trial *trial = context;
    struct spliced_image image;
    struct error error;

    if (cubin_of(cubin).relocatable || cubin.size > largest_cubin || trial->turn++ % stride)
        return;
    assert_succeeded(splicer_rewrite(trial->splicer, cubin.data, cubin.size, &image, &error),
                     &error);
    survey_sites(&image, &trial->survey);
    if (image.cubin.size)
        assert_sites_sound(cubin, &image, &trial->survey);
    spliced_image_free(&image);
}

/* Each trial takes other cubins. */
static struct site_survey try_probes(const struct splice_probe *probes, size_t count)
{
    static size_t trials;
    struct trial trial = {.turn = trials++};
    struct site_survey *survey = &trial.survey;
    struct error error;

    assert_succeeded(splicer_new(probes, count, NULL, &trial.splicer, &error), &error);
    library_for_each_cubin(library, splice_cubin, &trial);
    splicer_free(trial.splicer);
    printf("%zu sites, %zu use the stack, %zu not covered; %zu kernels checked, %zu unknown\n",
           survey->sites, survey->spilling, survey->uncovered, survey->checked, survey->unknown);
    assert_true(survey->sites > 100 * survey->uncovered);
    assert_true(survey->checked > survey->unknown);
    return *survey;
}

static struct site_survey try_at_accesses(enum site_program which)
{
    struct splice_probe probe = site_probe(PROBE_BEFORE_SITE, "*", SITE_MEMORY_CLASSES, which);

    return try_probes(&probe, 1);
}

static void a_count_seldom_spills(void **state)
{
    struct site_survey survey = try_at_accesses(SITE_COUNTS);

    (void)state;
    assert_true(survey.spilling < survey.sites / 2);
}

static void a_probe_with_inputs_is_sound(void **state)
{
    (void)state;
    try_at_accesses(SITE_TALLIES);
}

static void a_probe_that_spills_is_sound(void **state)
{
    (void)state;
    assert_true(try_at_accesses(SITE_SPILLS).spilling > 0);
}

static void a_called_probe_is_sound(void **state)
{
    struct site_survey survey = try_at_accesses(SITE_CALLED);

    (void)state;
    assert_int_equal(survey.spilling, survey.sites);
}

static void probes_around_instructions_are_sound(void **state)
{
    unsigned classes = 1 << SITE_ATOMIC | 1 << SITE_BARRIER | 1 << SITE_MMA | 1 << SITE_BRANCH;
    struct splice_probe probes[] = {site_probe(PROBE_BEFORE_SITE, "*", classes, SITE_TALLIES),
                                    site_probe(PROBE_AFTER_SITE, "*", classes, SITE_TALLIES)};

    (void)state;
    try_probes(probes, ARRAY_COUNT(probes));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_seldom_spills),
        cmocka_unit_test(a_probe_with_inputs_is_sound),
        cmocka_unit_test(a_probe_that_spills_is_sound),
        cmocka_unit_test(a_called_probe_is_sound),
        cmocka_unit_test(probes_around_instructions_are_sound),
    };

    library = toolkit_library(argc > 1 ? argv[1] : "libcublas.so");
    if (argc > 2) {
        stride = max_u64(strtoul(argv[2], NULL, 10), 1);
        largest_cubin = SIZE_MAX;
    }
    return library.data ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
