/* The parser on real PTX, on odd PTX and on wrong PTX. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "ptx/fixtures.h"
#include "ptx/instruction.h"
#include "splice/fatbin.h"

#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"
#define KERNEL(body) HEADER ".entry k()\n{\n" body "\n}\n"

enum { BYTES_FROM_EACH_LIBRARY = 2 << 20 };

static struct ptx_module parse(const char *text)
{
    struct ptx_module module;
    struct error error;

    assert_succeeded(ptx_parse(text, SIZE_MAX, &module, &error), &error);
    return module;
}

static void append_tokens(struct ptx_text *out, struct ptx_span text)
{
    struct ptx_lexer lexer = {.text = text.at, .limit = text.length};

    for (struct ptx_token token; (token = ptx_lex(&lexer)).kind != PTX_END;)
        ptx_append(out, token.text.at, token.text.length);
}

static void append_parts(struct ptx_text *out, const struct ptx_instruction *instruction,
                         const struct ptx_operand *whole)
{
    const struct ptx_operand *part;

    for (unsigned i = 0; (part = ptx_part(instruction, whole, i)); i++) {
        const char *brackets = part->kind == PTX_VECTOR    ? "{}"
                               : part->kind == PTX_ADDRESS ? "[]"
                                                           : "()";

        ptx_append(out, ",", i > 0);
        if (part->kind != PTX_VECTOR && part->kind != PTX_ADDRESS && part->kind != PTX_LIST) {
            append_tokens(out, part->text);
            continue;
        }
        ptx_append(out, brackets, 1);
        append_parts(out, instruction, part);
        ptx_append(out, brackets + 1, 1);
    }
}

/* Its parts, put together again, are all its tokens. */
static void check_instruction(const struct ptx_module *module, uint32_t statement)
{
    static struct ptx_instruction instruction;
    static struct ptx_text built, written;

    built.bytes.count = written.bytes.count = 0;
    assert_int_equal(ptx_read_instruction(module, statement, &instruction, NULL), 0);
    if (instruction.guard.length)
        ptx_printf(&built, "@%s%.*s", instruction.guard_negated ? "!" : "",
                   PTX_SPAN(instruction.guard));
    ptx_append(&built, instruction.opcode.at, instruction.opcode.length);
    for (unsigned i = 0; i < instruction.modifier_count; i++)
        ptx_append(&built, instruction.modifiers[i].at, instruction.modifiers[i].length);
    append_parts(&built, &instruction, instruction.operands.items);
    ptx_append(&built, ";", 1);
    append_tokens(&written, ptx_statement_text(module, statement));
    assert_string_equal(built.bytes.items, written.bytes.items);
    assert_true(ptx_same(instruction.opcode, ptx_read_opcode(module, statement)));
}

/* Takes the text. */
static void check_round_trip(struct bytes file)
{
    const char *text = (const char *)file.data;
    struct ptx_module module = parse(text);
    struct ptx_lexer scan = {.text = text, .limit = SIZE_MAX};
    struct ptx_text printed = {0};
    struct ptx_span name, tail = ptx_blanks_before(&module, module.statements.count);

    ptx_print(&module, 0, module.statements.count, &printed);
    ptx_append(&printed, tail.at, tail.length);
    assert_true(!strcmp(printed.bytes.items, text));
    for (uint32_t i = 0; i <= module.statements.count; i++) {
        struct ptx_span blanks = ptx_blanks_before(&module, i);

        assert_int_equal(
            ptx_lex(&(struct ptx_lexer){.text = blanks.at, .limit = blanks.length}).kind, PTX_END);
        if (i < module.statements.count && module.statements.items[i].kind == PTX_INSTRUCTION)
            check_instruction(&module, i);
    }
    vec_for_each (function, &module.functions) {
        if (function->is_kernel && ptx_has_body(function))
            assert_true(ptx_next_kernel(&scan, &name) && ptx_same(name, function->name));
    }
    assert_false(ptx_next_kernel(&scan, &name));
    vec_free(&printed.bytes);
    ptx_module_free(&module);
    free(file.data);
}

static void written_modules_come_back(void **state)
{
    static const char *const names[] = {"forms.ptx", "hopper.ptx", "blackwell.ptx", "calls.ptx",
                                        "triton.ptx"};

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        check_round_trip(written_module(names[i]));
}

static void output_of_nvcc_comes_back(void **state)
{
    (void)state;
    check_round_trip(built_file("lines.ptx"));
    check_round_trip(built_file("debug.ptx"));
    check_round_trip(built_file("relocatable.ptx"));
}

/* Returns how many bytes of PTX it checked. */
static size_t check_library(const uint8_t *at, const uint8_t *end)
{
    const uint32_t magic = FATBIN_MAGIC;
    size_t checked = 0;

    while (checked < BYTES_FROM_EACH_LIBRARY && (at = memmem(at, end - at, &magic, sizeof magic))) {
        struct fatbin fatbin;
        struct bytes text;

        if (fatbin_open(at, end - at, &fatbin, NULL)) {
            at++;
            continue;
        }
        for (struct fatbin_entry entry = {0}; fatbin_next(&fatbin, &entry);) {
            if (entry.kind != FATBIN_PTX || entry.unpacked_size > BYTES_FROM_EACH_LIBRARY)
                continue;
            assert_int_equal(fatbin_unpack(&entry, &text, NULL), 0);
            checked += text.size;
            check_round_trip(text);
        }
        at += fatbin.size;
    }
    return checked;
}

static void libraries_come_back(void **state)
{
    static const char *const paths[] = {
        TOOLKIT_LIBRARY_DIR "/libcudadevrt.a",
        TOOLKIT_LIBRARY_DIR "/libcublas.so",
        TOOLKIT_LIBRARY_DIR "/libcufft.so",
    };
    size_t checked = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++) {
        int file = open(paths[i], O_RDONLY);

        if (file < 0)
            continue;

        size_t size = lseek(file, 0, SEEK_END);
        uint8_t *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);

        assert_true(data != MAP_FAILED);
        checked += check_library(data, data + size);
        munmap(data, size);
        close(file);
    }
    if (!checked)
        skip();
}

static void rare_syntax_comes_back(void **state)
{
    static const char text[] =
        "# 1 \"made.ptx\"\r\n/* first */.version/**/7.8 .target sm_90 , texmode_independent\r\n"
        ".address_size 64 .pragma \"a;}\", \"b\"; .file 1 \"C:\\\\\\\"x.cu\", 1339013327, 64118\n"
        ".file 2 \"folder\" \"name\"\n"
        ".global .attribute(.unified(0xAB, 0xCD)) .u32 far;\n"
        ".global .samplerref sampler = { addr_mode_0 = clamp_to_border, filter_mode = nearest };\n"
        ".common .global .u8 parts[] = {0xff(generic(far)+1), 0xff00(far), (.s64)(1 ? 2 : 3), "
        "{}};\n"
        ".visible .func .attribute(.unified(1, 2)) (.reg .u32 r) f(.reg .f64 x) .noreturn;\n"
        ".func g .abi_preserve 8 {ret;} .alias f, g;\n"
        ".entry k .maxntid 1,2,3 .explicitcluster {a:b :{{}}; @ ! p vadd.u32.u32.u32 "
        "x.h0,-y.b1,z;\n"
        "t: .branchtargets L<3>; setp.eq.f32 p|q, 1e+3, 1.E-2; tex.2d {a,b}|p,[t,s,{x,y}];call "
        "f,();}\n"
        ".section .debug_str { $s: .b8 1, 2 .b32 .debug_loc+4 .b64 b-a }// no newline";

    (void)state;
    check_round_trip((struct bytes){(uint8_t *)strdup(text), sizeof text - 1});
}

static void declarations_have_their_sizes(void **state)
{
    static const struct {
        const char *name;
        uint64_t bytes;
        uint32_t align, range;
    } expected[] = {{"grid", 2 * 3 * 8, 8, 0},
                    {"lone", 8, 8, 0},
                    {"pointer", 8, 8, 0},
                    {"block", 24, 16, 0},
                    {"%r", 4, 4, 12}};
    struct ptx_module module =
        parse(HEADER ".const .v2 .u32 grid[2][1+2], lone;\n"
                     ".entry k(.param .u64 .ptr .global .align 128 pointer,\n"
                     ".param .align 16 .b8 block[24]) { .reg .f16x2 %r<12>; }");

    (void)state;
    assert_int_equal(module.variables.count, ARRAY_COUNT(expected));
    assert_int_equal(module.functions.items[0].parameter_count, 2);
    for (size_t i = 0; i < ARRAY_COUNT(expected); i++) {
        const struct ptx_variable *variable = &module.variables.items[i];

        assert_true(ptx_is(variable->name, expected[i].name));
        assert_int_equal(variable->bytes, expected[i].bytes);
        assert_int_equal(variable->align, expected[i].align);
        assert_int_equal(variable->range, expected[i].range);
    }
    ptx_module_free(&module);
}

static void constants_are_folded(void **state)
{
    static const int64_t values[] = {16, 8, 5, 7, 14, -4, 10, 3, -1, 6};
    struct ptx_module module =
        parse(KERNEL("op 0x10, 010, 0b101, 7U, 2+3*4, a+-4, a + (1<<3) + 2, 7 % 4, ~0, 8-1-1;"));
    struct ptx_instruction instruction = {0};

    (void)state;
    assert_int_equal(ptx_read_instruction(&module, module.statements.count - 2, &instruction, NULL),
                     0);
    for (unsigned i = 0; i < ARRAY_COUNT(values); i++) {
        const struct ptx_operand *operand = ptx_operand(&instruction, i);

        assert_int_equal(operand->kind, *operand->text.at == 'a' ? PTX_NAME : PTX_INTEGER);
        assert_int_equal(operand->value, values[i]);
    }
    ptx_instruction_free(&instruction);
    ptx_module_free(&module);
}

static void assert_refused(const char *text, const char *message)
{
    struct ptx_module module;
    struct error error;

    assert_true(ptx_parse(text, SIZE_MAX, &module, &error) < 0);
    assert_string_equal(error.text, message);
}

static void errors_give_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "line 1 of the PTX: it does not start with .version and .target"},
        {KERNEL("ld.u32 a, [b;"), "line 6 of the PTX: expected ']', not ';'"},
        {KERNEL("mov.u32 a, 1"), "line 7 of the PTX: expected ',' or ';', not '}'"},
        {KERNEL("add.u32 a,, b;"), "line 6 of the PTX: expected an operand, not ','"},
        {KERNEL("/* \n */ \x1b"), "line 7 of the PTX: stray byte 0x1b"},
        {KERNEL(".reg .u32 %r<-1>;"), "line 6 of the PTX: expected a count, not '-'"},
        {KERNEL(".func f() {}"), "line 6 of the PTX: expected a known directive, not '.func'"},
        {KERNEL("{"), "line 8 of the PTX: expected '}', but the text ends"},
        {KERNEL("/* ret;"), "line 6 of the PTX: a comment does not end"},
        {KERNEL(".pragma \"x;"), "line 6 of the PTX: a string does not end"},
        {HEADER "#include <x>", "line 4 of the PTX: it needs the preprocessor"},
        {HEADER ".section .a { .b8 1 ;",
         "line 4 of the PTX: expected data, a label or '}', not ';'"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void limits_are_named(void **state)
{
    static const char *const cases[][3] = {
        {"", "{", "scopes are nested more than 64 deep"},
        {"op ", "(", "an operand is nested more than 64 deep"},
        {"op ", "-", "an operand is nested more than 64 deep"},
        {"op ", "1?", "an operand is nested more than 64 deep"},
        {".const .u8 a = ", "{", "an operand is nested more than 64 deep"},
        {"op", ".a", "an instruction has more than 32 modifiers"},
        {"op ", "a,", "an instruction has more than 65536 operands"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct ptx_text text = {0};
        char message[100];

        ptx_printf(&text, HEADER ".entry k { %s", cases[i][0]);
        for (int times = 0; times < 100000; times++)
            ptx_append(&text, cases[i][1], strlen(cases[i][1]));
        snprintf(message, sizeof message, "line 4 of the PTX: %s", cases[i][2]);
        assert_refused(text.bytes.items, message);
        vec_free(&text.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_modules_come_back),
        cmocka_unit_test(output_of_nvcc_comes_back),
        cmocka_unit_test(libraries_come_back),
        cmocka_unit_test(rare_syntax_comes_back),
        cmocka_unit_test(declarations_have_their_sizes),
        cmocka_unit_test(constants_are_folded),
        cmocka_unit_test(errors_give_line_and_cause),
        cmocka_unit_test(limits_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
