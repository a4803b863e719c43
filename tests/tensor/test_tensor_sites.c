/* nvcc's tensor copies with probes from both back ends, on the emulator; and the decoder of maps
 * against what ptxas writes. */
#include "variants/fixture.h"

#include "base/file.h"
#include "machine/emulator.h"
#include "machine/sections.h"
#include "splice/ptx_splice.h"
#include "splice/site_fixtures.h"
#include "tensor/map.h"
#include "tensor/record.h"

enum { MAPS = 14, A = -11, B = 22, C = 333, D = 4444, E = 55555, THREADS = 64 };

static struct memory {
    _Alignas(128) uint32_t maps[MAPS][32];
    float out[2 * THREADS];
} memory;

static struct bytes read_built(const char *path)
{
    struct bytes bytes;
    struct error error;

    assert_succeeded(file_read(path, 1 << 24, &bytes, &error), &error);
    return bytes;
}

static void emulate(struct bytes cubin, const char *kernel, struct emulator_launch launch)
{
    struct error error;

    launch.text = text_section_find(cubin.data, kernel);
    launch.register_count = 255;
    launch.local_size = 2048;
    launch.windows[0] = (struct emulator_window){(uintptr_t)&memory, &memory, sizeof memory};
    assert_succeeded(emulator_run(&launch, NULL, &error), &error);
}

/* Returns the probes' maps. */
static uint8_t *run_copies(struct bytes cubin)
{
    const struct {
        void *maps;
        int32_t coordinates[5];
        float *out;
    } parameters = {memory.maps, {A, B, C, D, E}, memory.out};
    size_t size = map_set_image_bytes(&set.maps);
    uint8_t *image = calloc(size, 1);
    uint64_t slots[8] = {(uintptr_t)image}, seed = 1;

    for (size_t i = 0; i < MAPS * ARRAY_COUNT(*memory.maps); i++)
        memory.maps[i / 32][i % 32] = random_next(&seed);
    for (size_t i = 0; i < ARRAY_COUNT(memory.out); i++)
        memory.out[i] = (float)i;
    emulate(cubin, "copies",
            (struct emulator_launch){.block = {THREADS},
                                     .parameters = {&parameters, sizeof parameters},
                                     .banks[3] = {slots, sizeof slots},
                                     .windows[1] = {(uintptr_t)image, image, size}});
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(memory.out[i], i * (i + THREADS) + 1);
    return image;
}

static void assert_copies_seen(struct bytes cubin)
{
    static const struct {
        uint32_t map, access, rank, mode;
        int32_t operands[SITE_MAX_RANK + 1];
    } copies[] = {
        {5, SITE_READ, 2, SITE_TILED, {A, 0}},
        {5, SITE_READ, 2, SITE_TILED, {A, 1}},
        {0, SITE_READ, 1, SITE_TILED, {A}},
        {1, SITE_READ, 5, SITE_TILED, {A, B, C, D, E}},
        {2, SITE_READ, 4, SITE_IM2COL, {D, C, B, A, 0, 0x302}},
        {3, SITE_WRITE, 3, SITE_IM2COL, {C, A, B}},
        {4, SITE_UPDATE, 2, SITE_TILED, {E, D}},
    };
    uint8_t *image = run_copies(cubin);
    const struct record *records = values_of(image, "records");
    uint64_t *sums = values_of(image, "sums"), sum = 0;

    assert_int_equal(sums[0], ARRAY_COUNT(copies));
    for (size_t i = 0; i < ARRAY_COUNT(copies); i++) {
        const struct probe_context *seen = &records[i].context;
        const uint32_t *map = memory.maps[copies[i].map];

        assert_int_equal(seen->access, copies[i].access);
        assert_int_equal(seen->scope, seen->access == SITE_UPDATE ? SITE_DEVICE_SCOPE : 0);
        assert_int_equal(seen->tensor_rank, copies[i].rank);
        assert_int_equal(seen->tensor_mode, copies[i].mode);
        assert_int_equal(seen->address | seen->size, 0);
        assert_memory_equal(seen->tensor, &map, sizeof(uint64_t));
        assert_memory_equal(seen->tensor + TENSOR_COORDINATES, copies[i].operands,
                            sizeof copies[i].operands);
        assert_memory_equal(seen->tensor_map, map, sizeof seen->tensor_map);
        sum += (uint32_t)copies[i].operands[0] + map[13];
    }
    assert_int_equal(sums[1], sum);
    free(image);
}

static struct splicer *new_splicer(void)
{
    static struct splice_probe probes[2];
    struct splicer *splicer;
    struct error error;

    for (size_t i = 0; i < ARRAY_COUNT(probes); i++) {
        const struct loaded_probe *loaded = &set.probes.items[i];

        probes[i] = (struct splice_probe){loaded->probe.kind, "copies",
                                          .variants = loaded->variants, loaded->probe.site_classes};
    }
    assert_succeeded(splicer_new(probes, ARRAY_COUNT(probes), NULL, &splicer, &error), &error);
    return splicer;
}

static void machine_code_gives_the_operands(void **state)
{
    struct bytes cubin = read_built(BUILT_DIR "/kernels.cubin");
    struct splicer *splicer = new_splicer();
    struct site_survey survey = {0};
    struct spliced_image image;
    struct error error;

    (void)state;
    assert_succeeded(splicer_rewrite(splicer, cubin.data, cubin.size, &image, &error), &error);
    assert_sites_sound(cubin, &image, &survey);
    assert_int_equal(survey.unknown, 0);
    assert_copies_seen(image.cubin);
    spliced_image_free(&image);
    splicer_free(splicer);
    free(cubin.data);
}

static void also_with_every_register_saved(void **state)
{
    setenv("WARPBEE_SITES", "save,drain", 1);
    machine_code_gives_the_operands(state);
    unsetenv("WARPBEE_SITES");
}

/* The last copy lies between a product and its add, so its operands are held. */
static void ptx_gives_the_same(void **state)
{
    struct bytes text = read_built(BUILT_DIR "/kernels.ptx");
    struct splicer *splicer = new_splicer();
    struct spliced_image image;
    struct error error;

    (void)state;
    assert_succeeded(
        splicer_rewrite_ptx(splicer, (char *)text.data, text.size, NULL, &image, &error), &error);
    assert_contains((char *)image.cubin.data, "mov.b32 %wb_held_tensor");
    assert_succeeded(
        file_write(BUILT_DIR "/probed.ptx", image.cubin.data, image.cubin.size - 1, &error),
        &error);
    /* NOLINTNEXTLINE(cert-env33-c) */
    assert_int_equal(system("'" PTXAS "' -w -arch=sm_90a '" BUILT_DIR "/probed.ptx' -o '" BUILT_DIR
                            "/probed.cubin'"),
                     0);

    struct bytes cubin = read_built(BUILT_DIR "/probed.cubin");

    assert_copies_seen(cubin);
    spliced_image_free(&image);
    splicer_free(splicer);
    free(cubin.data);
    free(text.data);
}

static void fields_are_read_where_ptxas_writes_them(void **state)
{
    /* In the order of PTX's element types, which is not the driver's. */
    static const uint8_t sizes[MAPS - 1] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
    const uint64_t address = 0x7f1234567890, pitch = 0x3123456780;
    const uint64_t parameters[] = {(uintptr_t)memory.maps, address, pitch};
    struct bytes cubin = read_built(BUILT_DIR "/kernels.cubin");
    struct tensor_map map;

    (void)state;
    memory = (struct memory){0};
    emulate(cubin, "fill_maps",
            (struct emulator_launch){.parameters = {parameters, sizeof parameters}});
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        const struct tensor_map expected = {address,
                                            {1000, 1001, 1002, 1003, 1004},
                                            {sizes[i], pitch, 2 * pitch, 3 * pitch, 4 * pitch},
                                            {1, 2, 3, 4, 5},
                                            {256, 248, 240, 232, 224},
                                            .rank = 5,
                                            SITE_TILED};

        assert_null(tensor_map_decode(memory.maps[i], SITE_TILED, &map));
        assert_memory_equal(&map, &expected, sizeof map);
    }
    assert_contains(tensor_map_decode(memory.maps[MAPS - 1], SITE_TILED, &map), "interleaved");
    free(cubin.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(machine_code_gives_the_operands),
        cmocka_unit_test(also_with_every_register_saved),
        cmocka_unit_test(ptx_gives_the_same),
        cmocka_unit_test(fields_are_read_where_ptxas_writes_them),
    };
    int status =
        fixtures_exist() ? fixture_load(SOURCE_DIR "/tests/tensor/copies.bpf.c") : TEST_SKIPPED;

    if (!status)
        status = cmocka_run_group_tests(tests, NULL, NULL);
    probe_set_free(&set);
    return status;
}
