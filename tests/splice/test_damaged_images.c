/* Damaged images get an error or a readable result, and never a stray access. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "splice/image.h"
#include "splice/scan.h"
#include "splice/site_fixtures.h"

static struct splicer *splicer;
static uint64_t rounds = 1500;

/* A cubin has its header and tables at the two ends, so those get more than their share. */
static size_t choose_offset(uint64_t *seed, size_t size)
{
    switch (random_below(seed, 8)) {
    case 0:
        return random_below(seed, min_u64(size, 128));
    case 1:
    case 2:
    case 3:
        return size - 1 - random_below(seed, min_u64(size, 2560));
    default:
        return random_below(seed, size);
    }
}

static struct bytes mutate(struct bytes original, uint64_t *seed)
{
    size_t size = random_below(seed, 16) ? original.size : 1 + random_below(seed, original.size);
    uint8_t *data = memcpy(malloc(size), original.data, size);

    for (uint64_t changes = 1 + random_below(seed, 4); changes--;) {
        uint64_t values[] = {0, UINT64_MAX, random_below(seed, 40), random_below(seed, size),
                             random_next(seed)};
        size_t width = 1 << random_below(seed, 4), at = choose_offset(seed, size) / width * width;

        memcpy(data + at, &values[random_below(seed, ARRAY_COUNT(values))],
               min_u64(width, size - at));
    }
    return (struct bytes){data, size};
}

static int measure_name(const struct scanned_kernel *kernel, void *context)
{
    *(size_t *)context += strlen(kernel->name);
    return 0;
}

static int rewrite(const struct image *image, const struct image_code *code, struct error *error)
{
    struct spliced_image spliced;
    struct bytes replaced = {0};
    struct image reopened;
    int status = splicer_rewrite(splicer, code->data, code->size, &spliced, error);

    for (size_t i = 0; i < spliced.kernel_count; i++)
        assert_true(spliced.kernels[i].probed != (spliced.kernels[i].reason != NULL));
    if (spliced.cubin.size) {
        assert_succeeded(
            image_replace(image, spliced.cubin.data, spliced.cubin.size, &replaced, error), error);
        assert_succeeded(image_open(replaced.data, replaced.size, &reopened, error), error);
    }
    free(replaced.data);
    spliced_image_free(&spliced);
    return status;
}

static bool is_accepted(struct bytes file)
{
    struct error error = {""};
    struct image image;
    struct image_code code = {0};
    size_t name_bytes = 0;
    int status = scan_kernels(file.data, file.size, 0, measure_name, &name_bytes, &error);

    if (image_open(file.data, file.size, &image, &error) == 0 && image.kind != IMAGE_OTHER)
        status = image_select(&image, &code, &error);
    if (code.data && code.kind <= CODE_RELOCATABLE)
        status = rewrite(&image, &code, &error);
    image_code_free(&code);
    assert_true(!status || (error.text[0] && !strchr(error.text, '\n')));
    return !status;
}

static void survives_mutations(void **state)
{
    struct bytes original = fixture(*state);
    uint64_t seed = hash_bytes(HASH_SEED, *state, strlen(*state)), accepted = 0;

    for (uint64_t round = 0; round < rounds; round++) {
        struct bytes file = mutate(original, &seed);

        accepted += is_accepted(file);
        free(file.data);
    }
    assert_in_range(accepted, 1, rounds - 1);
}

#define MUTATE(file)                                                             \
    {                                                                            \
        .name = (file), .test_func = survives_mutations, .initial_state = (file) \
    }

/* An argument sets the number of rounds. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        MUTATE("plain.cubin"),    MUTATE("resources.cubin"), MUTATE("linked.cubin"),
        MUTATE("pointers.cubin"), MUTATE("plain.fatbin"),    MUTATE("lz4.fatbin"),
        MUTATE("zstd.fatbin"),    MUTATE("ptx.fatbin"),      MUTATE("plain.ptx"),
        MUTATE("libplain.a"),     MUTATE("transfers.cubin"),
    };
    struct splice_probe probes[] = {test_probe(PROBE_ENTRY, "*", NAMES_KERNEL),
                                    test_probe(PROBE_EXIT, "*::*\n*e*", USES_STACK),
                                    site_probe(PROBE_BEFORE_SITE, "*", UINT8_MAX, SITE_TALLIES),
                                    site_probe(PROBE_AFTER_SITE, "*t*", UINT8_MAX, SITE_CALLED)};

    if (!fixtures_exist())
        return TEST_SKIPPED;
    if (argc > 1)
        rounds = strtoull(argv[1], NULL, 10);
    if (splicer_new(probes, ARRAY_COUNT(probes), NULL, &splicer, NULL) ||
        splicer_allow_twins(splicer, NULL, NULL))
        return EXIT_FAILURE;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    splicer_free(splicer);
    return failures;
}
