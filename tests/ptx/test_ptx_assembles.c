/* ptxas takes what the splicer writes, for every architecture. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "ptx/fixtures.h"

static char folder[] = "/tmp/warpbee-ptx-XXXXXX", source_path[64], cubin_path[64];

static void assemble(const struct spliced_image *image, const char *options)
{
    char command[8192];
    struct error error;

    for (size_t i = 0; i < image->kernel_count; i++) {
        if (!image->kernels[i].probed)
            fail_msg("%s: %s", image->kernels[i].name, image->kernels[i].reason);
    }
    assert_succeeded(file_write(source_path, image->cubin.data, image->cubin.size - 1, &error),
                     &error);
    snprintf(command, sizeof command, "'%s' -w --suppress-stack-size-warning %s %s -o %s", PTXAS,
             options, source_path, cubin_path);
    if (system(command)) /* NOLINT(cert-env33-c) */
        fail_msg("%s failed", command);
}

/* Takes the text. The options end with NULL. */
static void check(struct bytes text, const struct cubin *compiled, const char *const *options)
{
    const struct splice_probe probes[] = {
        test_probe(PROBE_ENTRY, "*", READS_ALL),
        test_probe(PROBE_EXIT, "*", READS_KERNEL),
        test_probe(PROBE_BEFORE_SITE, "*", READS_ALL),
        test_probe(PROBE_AFTER_SITE, "*", COUNTS),
    };
    struct spliced_image image = splice_text(text, compiled, probes, ARRAY_COUNT(probes));

    for (; *options; options++)
        assemble(&image, *options);
    spliced_image_free(&image);
    free(text.data);
}

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void every_architecture_takes_every_form(void **state)
{
    (void)state;
    check(written_module("forms.ptx"), NULL,
          OPTIONS("-arch=sm_75", "-arch=sm_80", "-arch=sm_86", "-arch=sm_89", "-arch=sm_90",
                  "-arch=sm_100", "-arch=sm_120"));
    check(written_module("hopper.ptx"), NULL, OPTIONS("-arch=sm_90a"));
    check(written_module("blackwell.ptx"), NULL, OPTIONS("-arch=sm_100a"));
    check(written_module("triton.ptx"), NULL, OPTIONS("-arch=sm_90a -lineinfo"));
}

static void copies_of_functions_assemble(void **state)
{
    (void)state;
    check(written_module("calls.ptx"), NULL, OPTIONS("-arch=sm_75", "-arch=sm_120"));
    check(built_file("lines.ptx"), NULL, OPTIONS("-arch=sm_86 -lineinfo"));
    check(built_file("debug.ptx"), NULL, OPTIONS("-arch=sm_90", "-arch=sm_90 -g"));
    check(built_file("relocatable.ptx"), NULL, OPTIONS("-arch=sm_100 -c"));
}

static void carried_ptx_assembles(void **state)
{
    static const char *const names[] = {"lines.cubin", "debug.cubin"};

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        struct bytes file = built_file(names[i]), text;
        struct cubin cubin;
        struct error error;

        assert_succeeded(cubin_open(file.data, file.size, &cubin, &error), &error);
        assert_succeeded(cubin_carried_ptx(&cubin, &text, &error), &error);
        check(text, &cubin, OPTIONS("-arch=sm_75"));
        free(file.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_architecture_takes_every_form),
        cmocka_unit_test(copies_of_functions_assemble),
        cmocka_unit_test(carried_ptx_assembles),
    };

    if (access(PTXAS, X_OK)) {
        puts("skipped: ptxas was not found");
        return TEST_SKIPPED;
    }
    if (!mkdtemp(folder))
        return 1;
    snprintf(source_path, sizeof source_path, "%s/spliced.ptx", folder);
    snprintf(cubin_path, sizeof cubin_path, "%s/spliced.cubin", folder);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    if (!failures) {
        unlink(source_path);
        unlink(cubin_path);
        rmdir(folder);
    }
    return failures;
}
