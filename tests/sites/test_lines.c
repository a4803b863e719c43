/* The reader of line tables, against nvdisasm and on damaged tables. */
#include <limits.h>
#include <stdio.h>

#include "base/util.h"
#include "splice/line_program.h"
#include "splice/lines.h"
#include "support/test.h"

enum { WORD_BYTES = 16, MUTATIONS = 4000, MAX_WORDS = 4096 };

static const char *const with_lines[] = {"lineinfo", "debug", "linked", "sm_80"};

struct subject {
    char path[PATH_MAX];
    struct bytes file;
    struct cubin cubin;
    struct spliced_image image;
    bool for_ptx;
    struct error error;
};

static void read_subject(struct subject *subject, const char *name)
{
    *subject = (struct subject){0};
    snprintf(subject->path, sizeof subject->path, CUBIN_DIR "/%s.cubin", name);
    assert_int_equal(file_read(subject->path, CUBIN_MAX_BYTES, &subject->file, NULL), 0);
    assert_int_equal(cubin_open(subject->file.data, subject->file.size, &subject->cubin, NULL), 0);
}

static void copy_table(struct subject *subject)
{
    spliced_image_free(&subject->image);
    assert_int_equal(
        image_lines_copy(&subject->cubin, subject->for_ptx, &subject->image.lines, NULL), 0);
}

static void free_subject(struct subject *subject)
{
    spliced_image_free(&subject->image);
    free(subject->file.data);
}

static uint32_t count_words(const struct subject *subject, uint32_t section)
{
    return cubin_section(&subject->cubin, section).sh_size / WORD_BYTES;
}

/* As if every instruction of the section were a site. */
static int resolve(struct subject *subject, uint32_t section, const struct site_source **out)
{
    static struct spliced_site sites[MAX_WORDS];
    struct spliced_function function = {
        .section = section, .sites = sites, .site_count = count_words(subject, section)};

    assert_in_range(function.site_count, 1, MAX_WORDS);
    for (uint32_t i = 0; i < function.site_count; i++)
        sites[i].offset = subject->for_ptx ? 100 + i : i * WORD_BYTES;
    return spliced_function_sources(&subject->image, &function, &subject->image.arena, out,
                                    &subject->error);
}

struct listed_line {
    char file[PATH_MAX];
    uint32_t line;
};

static void assert_line(struct source_line found, const struct listed_line *listed)
{
    assert_string_equal(found.file ? found.file : "", listed->file);
    assert_int_equal(found.line, listed->line);
}

/* Before an instruction whose line differs, nvdisasm lists that line and then each call; it
 * lists nothing if only the calls differ. Returns
 * how many instructions were inlined. */
static unsigned compare_listing(struct subject *subject, FILE *listing)
{
    struct listed_line innermost = {0}, outermost = {0}, next;
    const struct site_source *sources = NULL;
    char text[3 * PATH_MAX], name[PATH_MAX];
    unsigned depth = 0, compared = 0, inlined = 0, offset;

    while (fgets(text, sizeof text, listing)) {
        /* NOLINTBEGIN(cert-err34-c) */
        if (sscanf(text, " .section%*[ \t]%4095[^,]", name) == 1) {
            assert_int_equal(resolve(subject, cubin_find_section(&subject->cubin, name), &sources),
                             0);
            innermost = outermost = (struct listed_line){0};
        } else if (sscanf(text, " //## File \"%4095[^\"]\", line %u", next.file, &next.line) == 2) {
            innermost = depth ? innermost : next;
            outermost = depth++ ? next : (struct listed_line){0};
        } else if (sources && sscanf(text, " /*%x*/", &offset) == 1) {
            assert_line(sources[offset / WORD_BYTES].innermost, &innermost);
            if (depth)
                assert_line(sources[offset / WORD_BYTES].outermost, &outermost);
            compared += innermost.line != 0;
            inlined += outermost.line != 0;
            depth = 0;
        }
        /* NOLINTEND(cert-err34-c) */
    }
    assert_true(compared > 50);
    return inlined;
}

static void every_instruction_has_the_line_that_nvdisasm_gives(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(with_lines); i++) {
        struct subject subject;
        char command[2 * PATH_MAX];

        read_subject(&subject, with_lines[i]);
        copy_table(&subject);
        snprintf(command, sizeof command, "'" NVDISASM "' -c -gi '%s'", subject.path);
        FILE *listing = popen(command, "r"); /* NOLINT(cert-env33-c) */

        assert_non_null(listing);
        assert_true(compare_listing(&subject, listing) || !strcmp(with_lines[i], "debug"));
        assert_int_equal(pclose(listing), 0);
        free_subject(&subject);
    }
}

static void a_cubin_without_a_table_has_no_lines(void **state)
{
    const struct site_source *sources;
    struct subject subject;

    (void)state;
    read_subject(&subject, "plain");
    copy_table(&subject);
    assert_null(subject.image.lines);
    assert_int_equal(
        resolve(&subject, cubin_find_section(&subject.cubin, ".text.direct"), &sources), 0);
    assert_null(sources);
    free_subject(&subject);
}

static Elf64_Shdr named_section(const struct subject *subject, const char *name)
{
    return cubin_section(&subject->cubin, cubin_find_section(&subject->cubin, name));
}

static void an_unknown_version_is_named_each_time(void **state)
{
    const struct site_source *sources;
    struct subject subject;

    (void)state;
    read_subject(&subject, "lineinfo");
    subject.file.data[named_section(&subject, ".debug_line").sh_offset + 4] = 5;
    copy_table(&subject);
    for (int i = 0; i < 2; i++) {
        uint32_t section = cubin_find_section(&subject.cubin, ".text.direct");

        subject.error = (struct error){""};
        assert_int_equal(resolve(&subject, section, &sources), -ENOTSUP);
        assert_null(sources);
        assert_non_null(strstr(subject.error.text, "DWARF version 5"));
    }
    free_subject(&subject);
}

/* With the opcodes and the header that ptxas does not use. */
static void version_4_is_read(void **state)
{
    /* clang-format off */
    static const uint8_t section[] = {
        65, 0, 0, 0, 4, 0, 29, 0, 0, 0,
        2, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,
        'd', 0, 0, 'f', '.', 'c', 0, 1, 0, 0, 0,
        0, 9, 2, 0, 0, 0, 0, 0, 0, 0, 0, /* set the address */
        5, 0x81, 1, 10,                  /* a column, and the prologue's end */
        8, 9, 0, 1, 3, 9, 1,             /* 17 steps, 256 bytes, 9 lines, a row */
        13 + 14 + 4,                     /* a step, a line back, a row */
        3, 0x7e, 2, 3, 0, 1, 1,          /* 2 lines back, 3 steps, the end */
    };
    /* clang-format on */
    static const struct {
        uint32_t address, line;
    } rows[] = {{290, 10}, {292, 9}, {298, 7}};
    struct line_row row = LINE_SEQUENCE_START;
    struct line_unit unit;

    (void)state;
    assert_int_equal(line_unit_read(section, sizeof section, 0, &unit, NULL), 0);
    assert_int_equal(unit.files.count, 1);
    assert_string_equal(unit.files.items[0].directory, "d");
    assert_string_equal(unit.files.items[0].name, "f.c");
    size_t at = unit.program;

    for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
        assert_int_equal(line_row_next(&unit, &at, &row, NULL), 0);
        assert_int_equal(row.address, rows[i].address);
        assert_int_equal(row.line, rows[i].line);
        assert_int_equal(row.ends_sequence, i == ARRAY_COUNT(rows) - 1);
    }
    assert_int_equal(line_row_next(&unit, &at, &row, NULL), -EINVAL);
    line_unit_free(&unit);
    for (size_t size = 0; size < sizeof section; size++)
        assert_int_equal(line_unit_read(section, size, 0, &unit, NULL), -EINVAL);
}

static void mutate(struct subject *subject, uint64_t *seed)
{
    static const char *const parts[] = {".debug_line",         ".debug_line",
                                        ".rela.debug_line",    ".rel.debug_line",
                                        ".nv_debug_line_sass", ".symtab"};
    static const uint8_t edges[] = {0, 1, 2, 0x7f, 0x80, 0x90, 0xff};

    for (uint64_t left = 1 + random_below(seed, 4); left; left--) {
        Elf64_Shdr part = named_section(subject, parts[random_below(seed, ARRAY_COUNT(parts))]);
        uint64_t choice = random_below(seed, 2 * ARRAY_COUNT(edges));

        if (part.sh_size)
            subject->file.data[part.sh_offset + random_below(seed, part.sh_size)] =
                choice < ARRAY_COUNT(edges) ? edges[choice] : random_next(seed);
    }
}

static void assert_sound(struct source_line line)
{
    assert_int_equal(!line.file, !line.line);
    assert_true(!line.file || strlen(line.file) <= LINES_MAX_PATH_BYTES);
}

static void damaged_tables_are_read_or_refused(void **state)
{
    unsigned refused = 0;
    uint64_t seed = 1;

    (void)state;
    for (unsigned round = 0; round < MUTATIONS; round++) {
        const struct site_source *sources;
        struct subject subject;

        read_subject(&subject, with_lines[round % ARRAY_COUNT(with_lines)]);
        subject.for_ptx = round % 3 == 0;
        mutate(&subject, &seed);
        copy_table(&subject);
        uint32_t section = cubin_find_section(&subject.cubin, ".text.inlining");

        if (resolve(&subject, section, &sources)) {
            assert_non_null(strstr(subject.error.text, "the line table"));
            refused++;
        }
        for (uint32_t i = 0; sources && i < count_words(&subject, section); i++) {
            assert_sound(sources[i].innermost);
            assert_sound(sources[i].outermost);
        }
        free_subject(&subject);
    }
    assert_in_range(refused, MUTATIONS / 50, MUTATIONS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_has_the_line_that_nvdisasm_gives),
        cmocka_unit_test(a_cubin_without_a_table_has_no_lines),
        cmocka_unit_test(an_unknown_version_is_named_each_time),
        cmocka_unit_test(version_4_is_read),
        cmocka_unit_test(damaged_tables_are_read_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
