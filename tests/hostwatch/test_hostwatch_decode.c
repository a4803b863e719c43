/* The decoder against objdump: on every opcode, and on the C library or the files that are named.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "hostwatch/x86.h"
#include "support/test.h"

#define OBJDUMP "objdump -M intel --insn-width=16"

struct totals {
    unsigned compared, unknown, wrong;
};

static char **named_files;

static bool is_one_of(const char *word, const char *prefixes)
{
    for (const char *at = prefixes; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");

        if (!strncmp(word, at, length))
            return true;
        at += length;
    }
    return false;
}

/* 0 if objdump names none. */
static unsigned size_in(const char *operand)
{
    static const struct {
        const char *word;
        unsigned size;
    } sizes[] = {{"BYTE ", 1},     {"WORD ", 2},     {"DWORD ", 4},
                 {"QWORD ", 8},    {"TBYTE ", 10},   {"OWORD ", 16},
                 {"XMMWORD ", 16}, {"YMMWORD ", 32}, {"ZMMWORD ", 64}};

    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
        if (is_one_of(operand, sizes[i].word))
            return sizes[i].size;
    return 0;
}

static int register_name(char *out, unsigned number, bool is_short)
{
    static const char *const names[] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};

    if (number >= 8 && number < X86_REGISTERS)
        return sprintf(out, "r%u%s", number, is_short ? "d" : "");
    return sprintf(out, "%c%s", is_short ? 'e' : 'r', number == X86_RIP ? "ip" : names[number]);
}

/* Compares the terms of an address, such as rax+ymm2*4-0x8, one by one. */
static bool has_address(const struct x86_instruction *found, const char *text)
{
    bool has_base = false, has_index = false;
    uint64_t displacement = 0;
    char name[16];

    for (const char *at = text; *at && !strchr("],{ \n", *at);
         at += 1 + strcspn(at + 1, "+-],{ ")) {
        const char *term = at + (*at == '+' || *at == '-');
        size_t length = strcspn(term, "*+-]");
        bool is_index = term[length] == '*';
        unsigned number = is_index ? found->index : found->base;

        if (*term == '0') {
            displacement = strtoull(at, NULL, 16);
            continue;
        }
        if (!strncmp(term + 1, "iz", 2))
            continue;
        if (number == X86_NONE || (is_index && found->scale != (unsigned)(term[length + 1] - '0')))
            return false;
        if (is_index && found->shape == X86_SCATTERED)
            sprintf(name, "%cmm%u", *term, number);
        else
            register_name(name, number, found->short_address);
        if (strlen(name) != length || strncmp(name, term, length) != 0)
            return false;
        *(is_index ? &has_index : &has_base) = true;
    }
    return has_base == (found->base != X86_NONE) && has_index == (found->index != X86_NONE) &&
           !((displacement ^ (uint64_t)found->displacement) << (found->short_address ? 32 : 0));
}

static bool writes_first_operand(const char *mnemonic)
{
    if (*mnemonic == 'f')
        return is_one_of(mnemonic, "fst fist fnst fbstp fnsave fsave");
    if (is_one_of(mnemonic, "cmpxchg bts btr btc"))
        return true;
    return !is_one_of(mnemonic, "cmp test bt push call jmp mul imul div idiv ldmxcsr vldmxcsr cl");
}

static const char *disagreement(const struct x86_instruction *found, unsigned length,
                                const char *mnemonic, const char *operands, const char *operand)
{
    const char *bracket = strchr(operand, '[');
    unsigned size = size_in(operand);

    if (found->length != length)
        return "length";
    if (size && size != (found->shape == X86_SCATTERED ? found->element : found->size))
        return "size";
    if (found->writes !=
        (is_one_of(mnemonic, "xchg") || (operand == operands && writes_first_operand(mnemonic))))
        return "direction";
    if (found->shape < X86_MOVE_STRING &&
        !has_address(found, (bracket ? bracket : strchr(operand, ':')) + 1))
        return "address";
    return NULL;
}

/* A line is "address:\tbytes\tprefixes mnemonic operands". */
static void compare_line(char *line, bool lists_unknown, struct totals *totals)
{
    char *bytes = strchr(line, '\t'), *text = bytes ? strchr(bytes + 1, '\t') : NULL;
    struct x86_instruction found;
    uint8_t code[32] = {0};
    unsigned length = 0;

    if (!text || strstr(text, "bad") || strchr(text, '?'))
        return;
    *text++ = '\0';
    text[strcspn(text, "#<\n")] = '\0';
    for (char *end; code[length] = strtoul(bytes, &end, 16), end != bytes; bytes = end)
        length++;
    char *mnemonic = text;

    while (is_one_of(mnemonic, "lock rep notrack bnd data16 addr32 rex cs ds es ss xacq xrel {") ||
           !strncmp(mnemonic, "fs ", 3))
        mnemonic += strcspn(mnemonic, " ") + (strchr(mnemonic, ' ') != NULL);
    char *operands = mnemonic + strcspn(mnemonic, " ");
    char *operand = strpbrk(operands += strspn(operands, " "), "[:");

    if (!operand || is_one_of(mnemonic, "lea nop prefetch") || *code == 0x9b)
        return;
    while (operand > operands && operand[-1] != ',')
        operand--;
    if (!x86_decode(code, &found)) {
        totals->unknown++;
        if (lists_unknown)
            printf("unknown: %s\n", text);
        return;
    }
    const char *wrong = disagreement(&found, length, mnemonic, operands, operand);

    totals->compared++;
    if (wrong && totals->wrong++ < 40)
        printf("%s differs: %s  %s (size %u)\n", wrong, line, text, found.size);
}

static struct totals compare_file(const char *options, const char *path, bool lists_unknown)
{
    struct totals totals = {0};
    char line[4096];

    snprintf(line, sizeof line, OBJDUMP " %s '%s'", options, path);
    FILE *listing = popen(line, "r");

    while (fgets(line, sizeof line, listing))
        compare_line(line, lists_unknown, &totals);
    assert_int_equal(pclose(listing), 0);
    printf("%s: %u compared, %u unknown\n", path, totals.compared, totals.unknown);
    assert_int_equal(totals.wrong, 0);
    return totals;
}

static void test_libraries(void **state)
{
    Dl_info libc;

    (void)state;
    assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));
    for (char **path = *named_files ? named_files : (char *[]){(char *)libc.dli_fname, NULL}; *path;
         path++) {
        struct totals totals = compare_file("-d", *path, *named_files);

        assert_true(totals.compared > 1000 * totals.unknown);
    }
}

/* Those that decode are written with random addresses. The padding ends what objdump misreads. */
static void write_candidate(FILE *file, const uint8_t *head, size_t size, unsigned opcode,
                            uint64_t *seed)
{
    uint8_t code[32];
    struct x86_instruction found;

    memcpy(code, head, size);
    for (size_t i = size; i < sizeof code; i++)
        code[i] = random_next(seed);
    code[size] = opcode;
    code[size + 1] %= 0xc0;
    if (!x86_decode(code, &found))
        return;
    memset(code + found.length, 0x90, sizeof code - found.length);
    fwrite(code, 1, found.length + 8, file);
}

static void write_forms(FILE *file, unsigned map, unsigned prefix, unsigned opcode, uint64_t *seed)
{
    for (unsigned variant = 0; variant < 8; variant++) {
        unsigned wide = variant & 1, length = variant >> 1, high = random_below(seed, 8);
        uint8_t legacy[] = {(uint8_t[]){0x3e, 0x66, 0xf3, 0xf2}[prefix], 0x40 | wide << 3 | high,
                            0x0f, map == 2 ? 0x38 : 0x3a};
        uint8_t vex[] = {0xc4, high << 5 | map, wide << 7 | 0x78 | (length & 1) << 2 | prefix};
        uint8_t evex[] = {0x62, high << 5 | 0x10 | map, wide << 7 | 0x7c | prefix,
                          (length == 3 ? 0x50 : length << 5) | 8 | (high & 3)};

        write_candidate(file, legacy, 2 + min_u64(map, 2), opcode, seed);
        if (map && length < 2)
            write_candidate(file, vex, sizeof vex, opcode, seed);
        if (map)
            write_candidate(file, evex, sizeof evex, opcode, seed);
    }
}

static void test_every_opcode(void **state)
{
    char path[] = "/tmp/warpbee-opcodes-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    uint64_t seed = 1;

    (void)state;
    for (unsigned form = 0; form < 4 * 4 * 256; form++)
        write_forms(file, form >> 10, form >> 8 & 3, form & 0xff, &seed);
    fclose(file);
    struct totals totals = compare_file("-D -b binary -m i386:x86-64 -M intel64", path, false);

    unlink(path);
    assert_true(totals.compared > 5000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_libraries),
        cmocka_unit_test(test_every_opcode),
    };

    (void)argc;
    named_files = argv + 1;
    if (system("objdump --version >/dev/null") != 0) {
        puts("skipped: needs objdump");
        return TEST_SKIPPED;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
