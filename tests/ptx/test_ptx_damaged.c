/* Seeded damage to PTX: the splicer fails cleanly, or writes what parses again. */
#include <stdlib.h>

#include "base/util.h"
#include "ptx/fixtures.h"
#include "ptx/module.h"

enum { ROUNDS = 400, MAX_CHANGES = 3, MAX_RUN = 24 };

/* Each takes a run of bytes away, and puts nothing, noise or another run of the text there. */
static void change(struct ptx_text *text, uint64_t *random)
{
    static const char *const noises[] = {"{", "}",   "[",     "]",   "(",     ")",   ";",    ",",
                                         "@", "!",   "\"",    "/*",  ":",     ".",   "\xff", "0",
                                         "-", ".v8", ".b128", ".x4", ".pred", ".reg"};
    struct ptx_text changed = {0};
    const char *old = text->bytes.items, *noise = noises[random_below(random, ARRAY_COUNT(noises))];
    size_t size = text->bytes.count, at = random_below(random, size),
           from = random_below(random, size);
    size_t removed = min_u64(random_below(random, 2) * random_below(random, MAX_RUN), size - at);

    /* Cuts between tokens more often leave PTX that parses. */
    if (random_below(random, 2)) {
        at += strcspn(old + at, ".,;");
        from += strcspn(old + from, ".,;");
        removed = at < size && removed ? 1 + strcspn(old + at + 1, " .,;") : 0;
    }
    ptx_append(&changed, old, at);
    if (!random_below(random, 3))
        ptx_append(&changed, noise, strlen(noise));
    else if (from < size && random_below(random, 2))
        ptx_append(&changed, old + from, 1 + strcspn(old + from + 1, " .,;"));
    ptx_append(&changed, old + at + removed, size - at - removed);
    vec_free(&text->bytes);
    *text = changed;
}

/* Returns whether it was taken. The copy has no NUL, so that a sanitizer sees a read past it. */
static bool splice_exactly(struct splicer *splicer, const char *text, size_t size)
{
    char *exact = memcpy(malloc(size), text, size);
    struct spliced_image image;
    struct ptx_module again;
    struct error error;
    int status = splicer_rewrite_ptx(splicer, exact, size, NULL, &image, &error);

    if (status)
        assert_contains(error.text, "of the PTX: ");
    if (image.cubin.data) {
        assert_succeeded(ptx_parse((char *)image.cubin.data, image.cubin.size, &again, &error),
                         &error);
        ptx_module_free(&again);
    }
    spliced_image_free(&image);
    free(exact);
    return !status;
}

static void damage(struct bytes file, uint64_t seed)
{
    const struct splice_probe probes[] = {
        test_probe(PROBE_EXIT, "*", READS_KERNEL),
        test_probe(PROBE_BEFORE_SITE, "*", READS_SITE),
    };
    const char *wanted = getenv("WARPBEE_TEST_ROUNDS");
    long rounds = wanted ? strtol(wanted, NULL, 10) : ROUNDS, taken = 0;
    struct splicer *splicer;

    assert_int_equal(splicer_new(probes, ARRAY_COUNT(probes), NULL, &splicer, NULL), 0);
    for (long round = 0; round < rounds; round++) {
        struct ptx_text text = {0};

        ptx_append(&text, (char *)file.data, file.size);
        for (uint64_t left = 1 + random_below(&seed, MAX_CHANGES); left; left--)
            change(&text, &seed);
        taken += splice_exactly(splicer, text.bytes.items,
                                round % 8 ? text.bytes.count
                                          : 1 + random_below(&seed, text.bytes.count));
        vec_free(&text.bytes);
    }
    assert_in_range(taken, rounds / 20, rounds - rounds / 20);
    splicer_free(splicer);
    free(file.data);
}

static void written_modules_survive(void **state)
{
    (void)state;
    damage(written_module("forms.ptx"), 1);
    damage(written_module("hopper.ptx"), 2);
    damage(written_module("calls.ptx"), 3);
}

static void output_of_nvcc_survives(void **state)
{
    (void)state;
    damage(built_file("lines.ptx"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_modules_survive),
        cmocka_unit_test(output_of_nvcc_survives),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
