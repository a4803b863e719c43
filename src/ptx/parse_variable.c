/* Declarations of variables, registers and parameters. */
#include "base/util.h"
#include "ptx/parser.h"

/* Sizes stop growing here, so that sums of them cannot overflow. */
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 32)

void parse_attribute(struct parser *parser)
{
    parser_expect(parser, '(', "'('");
    do {
        parser_expect(parser, PTX_DOTTED, "an attribute");
        if (parser->token.kind == '(')
            parse_data(parser);
    } while (parser_accept(parser, ','));
    parser_expect(parser, ')', "')'");
}

/* The space, alignment and type, in any order. */
static struct ptx_variable parse_type(struct parser *parser)
{
    struct ptx_variable variable = {.statement = parser->module->statements.count, .elements = 1};
    bool of_pointee = false;

    if (parser->token.kind != PTX_DOTTED)
        parser_expected(parser, "a state space");
    while (parser->token.kind == PTX_DOTTED) {
        struct ptx_span word = parser_advance(parser);

        if (ptx_is(word, ".align")) {
            uint32_t align = parse_count(parser);

            variable.align = of_pointee ? variable.align : align;
        } else if (ptx_is(word, ".attribute")) {
            parse_attribute(parser);
        } else if (ptx_vector_length(word)) {
            variable.elements = ptx_vector_length(word);
        } else if (!variable.space && ptx_space_named(word)) {
            variable.space = ptx_space_named(word);
        } else {
            of_pointee |= ptx_is(word, ".ptr");
            variable.bits = variable.bits ? variable.bits : ptx_type_bits(word);
        }
    }
    /* Textures, samplers and surfaces are 8-byte handles. */
    variable.bytes = variable.bits ? variable.bits / 8 * variable.elements : 8;
    variable.align = max_u64(variable.align, max_u64(variable.bytes, 1));
    return variable;
}

static void parse_declarator(struct parser *parser, struct ptx_variable variable, bool record)
{
    variable.name = parser_expect(parser, PTX_WORD, "a name");
    if (parser_accept(parser, '<')) {
        variable.range = parse_count(parser);
        parser_expect(parser, '>', "'>'");
    }
    while (parser_accept(parser, '[')) {
        uint64_t count = parser->token.kind == ']' ? 0 : parse_data(parser).value;

        variable.bytes = min_u64(variable.bytes * min_u64(count, UINT32_MAX), MAX_VARIABLE_BYTES);
        parser_expect(parser, ']', "']'");
    }
    if (parser_accept(parser, '='))
        parse_data(parser);
    if (record && !vec_push(&parser->module->variables, variable))
        parser_no_memory(parser);
}

void parse_variables(struct parser *parser, bool is_extern)
{
    struct ptx_variable variable = parse_type(parser);

    variable.is_extern = is_extern;
    do
        parse_declarator(parser, variable, true);
    while (parser_accept(parser, ','));
    parser_expect(parser, ';', "',' or ';'");
}

void parse_parameters(struct parser *parser, bool record)
{
    if (!parser_accept(parser, '(') || parser_accept(parser, ')'))
        return;
    do
        parse_declarator(parser, parse_type(parser), record);
    while (parser_accept(parser, ','));
    parser_expect(parser, ')', "',' or ')'");
}
