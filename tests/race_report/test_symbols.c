/* One program, built in each way that changes its debug information, gives the same frames. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/util.h"
#include "support/test.h"
#include "symbols/symbols.h"

#define FOLDER SOURCE_DIR "/tests/race_report"
#define PROGRAM BUILD_DIR "/tests/race_report/inlined"

/* The marked lines of inlined.cpp. */
static const uint32_t lines[] = {17, 23, 31};

/* Gives the offset that the program prints. */
static uint64_t build(const char *compiler)
{
    char command[2048], output[32] = "";

    snprintf(command, sizeof command,
             "cd '" FOLDER "' && %s inlined.cpp -o '" PROGRAM "' && '" PROGRAM "'", compiler);
    FILE *pipe = popen(command, "r");

    assert_non_null(pipe);
    assert_non_null(fgets(output, sizeof output, pipe));
    assert_int_equal(pclose(pipe), 0);
    return strtoull(output, NULL, 10);
}

static void inlined_calls_are_frames(void **compiler)
{
    struct symbol_frame frames[SYMBOLS_MAX_FRAMES];
    struct symbol_file *file;
    uint64_t offset = build(*compiler);

    assert_int_equal(symbol_file_open(PROGRAM, &file, NULL), 0);
    assert_int_equal(symbol_file_describe(file, symbol_file_address(file, offset), frames),
                     ARRAY_COUNT(lines));
    for (size_t i = 0; i < ARRAY_COUNT(lines); i++) {
        assert_int_equal(frames[i].line, lines[i]);
        assert_true(*frames[i].file == '/' && !access(frames[i].file, F_OK));
    }
    assert_string_equal(frames[0].function, "_ZN4deep5innerEv");
    assert_string_equal(frames[1].function, "_ZN4deep6middleEv");
    assert_non_null(strstr(frames[2].function, "_ZZ4main"));
    symbol_file_close(file);
}

static void damaged_files_are_survived(void **state)
{
    struct symbol_frame frames[SYMBOLS_MAX_FRAMES];
    uint64_t offset = build(C_COMPILER " -O2 -g"), seed = 1;
    unsigned intact = 0, rounds = 300;
    struct symbol_file *file;
    struct bytes program;

    (void)state;
    assert_int_equal(file_read(PROGRAM, 1 << 20, &program, NULL), 0);
    for (unsigned round = 0; round < rounds; round++) {
        program.data[program.size - 1 - random_below(&seed, program.size / 3)] = random_next(&seed);
        assert_int_equal(file_write(PROGRAM, program.data, program.size, NULL), 0);
        if (symbol_file_open(PROGRAM, &file, NULL))
            continue;
        assert_true(symbol_file_describe(file, symbol_file_address(file, offset), frames) >= 1);
        intact += frames[0].line == lines[0];
        symbol_file_close(file);
    }
    assert_in_range(intact, 0, rounds - 1);
    free(program.data);
}

static void only_elf_files_are_opened(void **state)
{
    struct symbol_file *file;
    struct error error;

    (void)state;
    assert_int_equal(symbol_file_open(FOLDER, &file, &error), -EINVAL);
    assert_int_equal(symbol_file_open(FOLDER "/inlined.cpp", &file, &error), -ENOEXEC);
    assert_int_equal(symbol_file_open(FOLDER "/missing", &file, &error), -ENOENT);
}

#define BUILT_BY(command)                                             \
    {                                                                 \
        command, inlined_calls_are_frames, .initial_state = (command) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT_BY(C_COMPILER " -O0 -g"),
        BUILT_BY(C_COMPILER " -O2 -g -gz"),
        BUILT_BY(C_COMPILER " -O2 -gdwarf-4 -no-pie"),
        BUILT_BY(C_COMPILER " -O2 -g -gsplit-dwarf"),
        BUILT_BY(C_COMPILER " -O2 -g -ffunction-sections -Wl,--gc-sections"),
#ifdef CLANG
        BUILT_BY(CLANG " -O2 -g"),
#endif
        cmocka_unit_test(damaged_files_are_survived),
        cmocka_unit_test(only_elf_files_are_opened),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
