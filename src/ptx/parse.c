/* A module's statements. */
#include "ptx/parser.h"

#define LINKAGES ".visible .extern .weak .common"

/* Records the statement that began at first and has just been parsed. */
static void add_statement(struct parser *parser, enum ptx_statement_kind kind,
                          struct ptx_token first)
{
    struct ptx_statement statement = {first.text.at - parser->module->text.at,
                                      parser->previous_end - first.text.at, first.line, kind};

    if (!parser->status && !vec_push(&parser->module->statements, statement))
        parser_no_memory(parser);
}

/* Names or strings, up to a semicolon. */
static void parse_list(struct parser *parser, int kind, const char *wanted)
{
    do {
        parser_expect(parser, kind, wanted);
        if (parser_accept(parser, '<')) {
            parse_count(parser);
            parser_expect(parser, '>', "'>'");
        }
    } while (parser_accept(parser, ','));
    parser_expect(parser, ';', "',' or ';'");
}

static void parse_file(struct parser *parser)
{
    struct ptx_file file = {.number = parse_count(parser)};

    file.name = parser_expect(parser, PTX_STRING, "a file's name");
    if (parser->token.kind == PTX_STRING) {
        file.folder = file.name;
        file.name = parser_advance(parser);
    }
    while (parser_accept(parser, ','))
        parser_expect(parser, PTX_NUMBER, "a number");
    if (!vec_push(&parser->module->files, file))
        parser_no_memory(parser);
}

static void parse_position(struct parser *parser)
{
    for (int i = 0; i < 3; i++)
        parse_count(parser);
}

static void parse_loc(struct parser *parser)
{
    parse_position(parser);
    while (parser_accept(parser, ',')) {
        if (parser_accept_word(parser, "inlined_at")) {
            parse_position(parser);
        } else if (parser_accept_word(parser, "function_name")) {
            if (!parser_accept(parser, PTX_DOTTED))
                parser_expect(parser, PTX_WORD, "a label");
            if (parser_accept(parser, '+'))
                parse_count(parser);
        } else {
            parser_expected(parser, "function_name or inlined_at");
        }
    }
}

static void parse_section(struct parser *parser)
{
    parser_expect(parser, PTX_DOTTED, "a section's name");
    parser_expect(parser, '{', "'{'");
    parser->place = IN_SECTION;
    while (!parser->status && !parser_accept(parser, '}')) {
        if (parser_accept(parser, PTX_WORD)) {
            parser_expect(parser, ':', "':'");
            continue;
        }
        if (!ptx_is_among(parser->token.text, ".b8 .b16 .b32 .b64"))
            parser_expected(parser, "data, a label or '}'");
        do {
            parser_advance(parser);
            parse_operand(parser);
        } while (parser->token.kind == ',');
    }
    parser->place = IN_CODE;
}

/* What follows a function's parameters: .maxntid 256, 1, 1 and the like. */
static void parse_traits(struct parser *parser, struct ptx_function *function)
{
    while (parser->token.kind == PTX_DOTTED) {
        struct ptx_span name = parser_advance(parser);

        function->has_block_bound |= ptx_is_among(name, ".maxntid .reqntid");
        if (ptx_is(name, ".maxnreg"))
            function->register_limit = parser->token.text;
        if (ptx_is(name, ".pragma")) {
            parse_list(parser, PTX_STRING, "a string");
        } else if (parser->token.kind == PTX_NUMBER || ptx_is(name, ".maxnreg")) {
            do
                parse_count(parser);
            while (parser_accept(parser, ','));
        }
    }
}

static void parse_prototype(struct parser *parser)
{
    parse_parameters(parser, false);
    parser_expect(parser, PTX_WORD, "'_'");
    parse_parameters(parser, false);
    parse_traits(parser, &(struct ptx_function){0});
    parser_expect(parser, ';', "';'");
}

/* Those that may stand both inside and outside a function. */
static enum ptx_statement_kind parse_directive(struct parser *parser, bool is_extern)
{
    if (parser_accept_word(parser, ".loc")) {
        parse_loc(parser);
        return PTX_LOC;
    }
    if (ptx_space_named(parser->token.text) || ptx_is_among(parser->token.text, ".align .tex")) {
        parse_variables(parser, is_extern);
        return PTX_VARIABLES;
    }
    if (parser_accept_word(parser, ".pragma"))
        parse_list(parser, PTX_STRING, "a string");
    else if (parser_accept_word(parser, ".file"))
        parse_file(parser);
    else if (parser_accept_word(parser, ".callprototype"))
        parse_prototype(parser);
    else if (parser_accept_word(parser, ".calltargets") ||
             parser_accept_word(parser, ".branchtargets"))
        parse_list(parser, PTX_WORD, "a name");
    else
        parser_expected(parser, "a known directive");
    return PTX_DIRECTIVE;
}

/* Returns whether it is defined elsewhere. */
static bool parse_linkage(struct parser *parser)
{
    bool is_extern = false;

    while (ptx_is_among(parser->token.text, LINKAGES))
        is_extern |= ptx_is(parser_advance(parser), ".extern");
    return is_extern;
}

static bool at_label(const struct parser *parser)
{
    struct ptx_lexer ahead = parser->lexer;

    if (parser->token.kind != PTX_WORD || ahead.at == ahead.limit || ahead.text[ahead.at] == '.')
        return false;
    return ptx_lex(&ahead).kind == ':';
}

static enum ptx_statement_kind parse_body_statement(struct parser *parser)
{
    if (parser->token.kind == PTX_DOTTED)
        return parse_directive(parser,
                               !ptx_is(parser->token.text, ".loc") && parse_linkage(parser));
    if (parser_accept(parser, '{'))
        return PTX_OPEN;
    if (parser_accept(parser, '}'))
        return PTX_CLOSE;
    if (parser_accept(parser, ';'))
        return PTX_DIRECTIVE;
    if (at_label(parser)) {
        parser_advance(parser);
        parser_advance(parser);
        return PTX_LABEL;
    }
    parse_instruction(parser);
    return PTX_INSTRUCTION;
}

static void parse_body(struct parser *parser)
{
    unsigned depth = 0;

    do {
        struct ptx_token first = parser->token;

        if (first.kind == PTX_END)
            parser_expected(parser, "'}'");
        if (first.kind == '{' && ++depth > PTX_MAX_DEPTH)
            parser_fail(parser, E2BIG, "scopes are nested more than %d deep", PTX_MAX_DEPTH);
        depth -= first.kind == '}';
        add_statement(parser, parse_body_statement(parser), first);
    } while (depth && !parser->status);
}

static void parse_function(struct parser *parser, struct ptx_token first)
{
    struct ptx_module *module = parser->module;
    struct ptx_function function = {
        .keyword = parser->token.text.at,
        .is_kernel = ptx_is(parser->token.text, ".entry"),
        .has_linkage = first.text.at != parser->token.text.at,
        .statement = module->statements.count,
        .first_variable = module->variables.count,
    };

    parser_advance(parser);
    if (parser_accept_word(parser, ".attribute"))
        parse_attribute(parser);
    parse_parameters(parser, true);
    function.name = parser_expect(parser, PTX_WORD, "a function's name");
    function.first_parameter = module->variables.count;
    parse_parameters(parser, true);
    function.parameter_count = module->variables.count - function.first_parameter;
    parse_traits(parser, &function);

    bool has_body = parser->token.kind == '{';

    if (!has_body)
        parser_expect(parser, ';', "'{' or ';'");
    add_statement(parser, PTX_FUNCTION, first);
    if (has_body)
        parse_body(parser);
    function.last_statement = module->statements.count - 1;
    for (size_t i = function.first_variable; i < module->variables.count; i++)
        module->variables.items[i].is_in_function = true;
    if (!vec_push(&module->functions, function))
        parser_no_memory(parser);
}

static void parse_module_statement(struct parser *parser)
{
    struct ptx_token first = parser->token;
    bool is_extern = parse_linkage(parser);

    if (ptx_is_among(parser->token.text, ".entry .func")) {
        parse_function(parser, first);
    } else if (parser_accept_word(parser, ".section")) {
        parse_section(parser);
        add_statement(parser, PTX_SECTION, first);
    } else if (parser_accept_word(parser, ".alias")) {
        parse_list(parser, PTX_WORD, "a function's name");
        add_statement(parser, PTX_ALIAS, first);
    } else if (parser_accept(parser, ';')) {
        add_statement(parser, PTX_DIRECTIVE, first);
    } else {
        add_statement(parser, parse_directive(parser, is_extern), first);
    }
}

static void parse_header(struct parser *parser)
{
    struct ptx_module *module = parser->module;
    struct ptx_token first = parser->token;

    if (!ptx_read_header(module->text.at, module->text.length, &module->header))
        parser_fail(parser, EINVAL, "it does not start with .version and .target");
    parser_advance(parser);
    module->version = parser_advance(parser);
    add_statement(parser, PTX_DIRECTIVE, first);

    first = parser->token;
    parser_advance(parser);
    module->target = parser_advance(parser);
    while (parser_accept(parser, ','))
        parser_expect(parser, PTX_WORD, "a target's option");
    add_statement(parser, PTX_DIRECTIVE, first);

    first = parser->token;
    module->address_bits = 32;
    if (parser_accept_word(parser, ".address_size")) {
        module->address_bits = parse_count(parser);
        add_statement(parser, PTX_DIRECTIVE, first);
    }
    module->header_statements = module->statements.count;
}

int ptx_parse(const char *text, size_t size, struct ptx_module *out, struct error *error)
{
    size_t length = strnlen(text, size > PTX_MAX_BYTES ? PTX_MAX_BYTES + 1 : size);
    struct ptx_instruction instruction = {0};
    struct parser parser = {
        .lexer = {.text = text, .limit = length},
        .module = out,
        .instruction = &instruction,
        .error = error,
    };

    *out = (struct ptx_module){.text = {text, length}};
    if (length > PTX_MAX_BYTES)
        return error_set(error, EFBIG, "the PTX is larger than %d MiB", PTX_MAX_BYTES >> 20);
    parser.token = ptx_lex(&parser.lexer);
    parse_header(&parser);
    while (parser.token.kind != PTX_END)
        parse_module_statement(&parser);
    ptx_instruction_free(&instruction);
    if (parser.status)
        ptx_module_free(out);
    return parser.status;
}
