#include "splice/fixtures.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/vec.h"
#include "bpf/insn.h"
#include "splice/fatbin.h"

static VEC(void *) loaded;

static void free_loaded(void)
{
    vec_for_each (data, &loaded)
        free(*data);
    vec_free(&loaded);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(null)", part);
}

void assert_succeeded(int status, const struct error *error)
{
    if (status)
        fail_msg("%s", error->text);
}

bool fixtures_exist(void)
{
    if (!*FIXTURE_DIR)
        puts("skipped: nvcc was not found");
    return *FIXTURE_DIR;
}

struct bytes fixture(const char *name)
{
    char path[4096];
    struct bytes file;
    struct error error;

    snprintf(path, sizeof path, "%s/%s", FIXTURE_DIR, name);
    assert_succeeded(file_read(path, 64 << 20, &file, &error), &error);
    file.data = realloc(file.data, file.size);
    if (!loaded.count)
        atexit(free_loaded);
    assert_true(vec_push(&loaded, file.data));
    return file;
}

struct bytes toolkit_library(const char *name)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", TOOLKIT_LIBRARY_DIR, name);

    int file = open(path, O_RDONLY);

    if (file < 0) {
        printf("skipped: the toolkit has no %s\n", name);
        return (struct bytes){0};
    }

    size_t size = lseek(file, 0, SEEK_END);
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);

    close(file);
    assert_true(data != MAP_FAILED);
    return (struct bytes){data, size};
}

struct cubin cubin_of(struct bytes bytes)
{
    struct cubin cubin;
    struct error error;

    assert_succeeded(cubin_open(bytes.data, bytes.size, &cubin, &error), &error);
    return cubin;
}

void library_for_each_cubin(struct bytes library, void (*visit)(struct bytes cubin, void *context),
                            void *context)
{
    const uint32_t magic = FATBIN_MAGIC;
    const uint8_t *at = library.data, *end = at + library.size;

    while ((at = memmem(at, end - at, &magic, sizeof magic))) {
        struct fatbin fatbin;

        if (fatbin_open(at, end - at, &fatbin, NULL)) {
            at++;
            continue;
        }
        for (struct fatbin_entry entry = {0}; fatbin_next(&fatbin, &entry);) {
            struct bytes cubin;
            struct error error;

            if (entry.kind != FATBIN_CUBIN || entry.arch != 90)
                continue;
            assert_succeeded(fatbin_unpack(&entry, &cubin, &error), &error);
            visit(cubin, context);
            free(cubin.data);
        }
        at += fatbin.size;
    }
}

static void add_insn(struct ir_program *program, struct ir_insn insn)
{
    program->insns[program->insn_count++] = insn;
}

static void add_load(struct ir_program *program, enum ir_space space, uint32_t offset,
                     uint32_t value)
{
    add_insn(program, (struct ir_insn){IR_LOAD, .space = space, .size = 4, .offset = offset,
                                       .dst = {value}});
}

static void add_store(struct ir_program *program, enum ir_space space, uint32_t offset,
                      uint32_t value)
{
    add_insn(program, (struct ir_insn){IR_STORE, .space = space, .size = 4, .offset = offset,
                                       .src[IR_DATA_LOW] = ir_value(value)});
}

struct splice_probe test_probe(enum probe_kind kind, const char *patterns, enum test_program which)
{
    static struct ir_insn insns[TEST_PROGRAMS][2 * TEST_LIVE_VALUES];
    struct ir_program program = {insns[which], .value_count = TEST_LIVE_VALUES + 1};

    switch (which) {
    case COUNTS:
        add_insn(&program, (struct ir_insn){IR_ATOMIC, EBPF_ATOMIC_ADD, IR_MAPS, 8,
                                            .src[IR_DATA_LOW] = ir_constant(1)});
        break;
    case NAMES_KERNEL:
        add_insn(&program, (struct ir_insn){IR_SPECIAL, IR_KERNEL_ID, .dst = {1}});
        add_store(&program, IR_MAPS, 8, 1);
        break;
    case HOLDS_VALUES:
        for (uint32_t i = 1; i <= TEST_LIVE_VALUES; i++)
            add_load(&program, IR_MAPS, 4 * i, i);
        for (uint32_t i = 1; i <= TEST_LIVE_VALUES; i++)
            add_store(&program, IR_MAPS, 4 * (TEST_LIVE_VALUES - i), i);
        break;
    default:
        program.local_bytes = which == USES_STACK ? TEST_STACK_BYTES : TEST_BIG_STACK_BYTES;
        add_load(&program, IR_MAPS, 0, 1);
        add_store(&program, IR_LOCAL, 0, 1);
        add_load(&program, IR_LOCAL, 0, 2);
        add_store(&program, IR_MAPS, 4, 2);
    }
    return (struct splice_probe){kind, patterns, .program = program};
}

static struct spliced_image rewrite_once(struct splicer *splicer, struct bytes cubin)
{
    struct spliced_image image;
    struct error error;

    assert_succeeded(splicer_rewrite(splicer, cubin.data, cubin.size, &image, &error), &error);
    splicer_free(splicer);
    return image;
}

struct spliced_image rewrite_cubin(struct bytes cubin, const char *only,
                                   const struct splice_probe *probes, size_t count)
{
    struct splicer *splicer;
    struct error error;

    assert_succeeded(splicer_new(probes, count, only, &splicer, &error), &error);
    return rewrite_once(splicer, cubin);
}

struct spliced_image rewrite_with_twins(struct bytes cubin, const struct splice_probe *probes,
                                        size_t count, const struct map_set *gated)
{
    struct splicer *splicer;
    struct error error;

    assert_succeeded(splicer_new(probes, count, NULL, &splicer, &error), &error);
    assert_succeeded(splicer_allow_twins(splicer, gated, &error), &error);
    return rewrite_once(splicer, cubin);
}

char *disassemble(struct bytes cubin)
{
    static char *listing;
    static size_t capacity;
    char path[PATH_MAX], command[2 * PATH_MAX];

    snprintf(path, sizeof path, "%s/%s.cubin", FIXTURE_DIR, program_invocation_short_name);
    snprintf(command, sizeof command, "'%s' '%s' 2>&1", NVDISASM, path);
    assert_int_equal(file_write(path, cubin.data, cubin.size, NULL), 0);

    FILE *output = popen(command, "r");

    assert_non_null(output);
    assert_true(getdelim(&listing, &capacity, 0, output) > 0);
    if (pclose(output) || strstr(listing, "nvdisasm") || strstr(listing, "INVALID"))
        fail_msg("nvdisasm objects: %.500s", listing);
    return listing;
}

const struct spliced_kernel *kernel_named(const struct spliced_image *image, const char *name)
{
    size_t i = 0;

    while (i < image->kernel_count && strcmp(image->kernels[i].name, name) != 0)
        i++;
    assert_true(i < image->kernel_count);
    return &image->kernels[i];
}
