/* Operands, constant expressions and instructions. */
#include "ptx/parser.h"

/* Those of two characters; the others are their own. */
enum { SHIFT_LEFT = 256, SHIFT_RIGHT, AT_MOST, AT_LEAST, EQUAL, UNEQUAL, BOTH, EITHER };

struct binary {
    int operation;
    unsigned precedence; /* 0 if there is no operator */
};

static struct binary next_binary(const struct parser *parser)
{
    const struct ptx_lexer *lexer = &parser->lexer;
    int first = parser->token.kind, second = lexer->at < lexer->limit ? lexer->text[lexer->at] : 0;

    switch (first) {
    case '*':
    case '/':
    case '%':
        return (struct binary){first, 10};
    case '+':
    case '-':
        return (struct binary){first, 9};
    case '<':
    case '>':
        if (second == first)
            return (struct binary){first == '<' ? SHIFT_LEFT : SHIFT_RIGHT, 8};
        return (struct binary){second != '=' ? first : first == '<' ? AT_MOST : AT_LEAST, 7};
    case '=':
    case '!':
        return (struct binary){first == '=' ? EQUAL : UNEQUAL, second == '=' ? 6 : 0};
    case '&':
        return second == first ? (struct binary){BOTH, 2} : (struct binary){first, 5};
    case '^':
        return (struct binary){first, 4};
    case '|':
        return second == first ? (struct binary){EITHER, 1} : (struct binary){first, 3};
    default:
        return (struct binary){0};
    }
}

/* Leaves to ptxas what depends on whether a number is signed. */
static bool fold(int operation, uint64_t *a, uint64_t b)
{
    bool positive = (int64_t)(*a | b) >= 0;

    if (operation == '+' || operation == '-')
        *a += operation == '+' ? b : -b;
    else if (operation == '*')
        *a *= b;
    else if (operation == '&' || operation == '|' || operation == '^')
        *a = operation == '&' ? *a & b : operation == '|' ? *a | b : *a ^ b;
    else if ((operation == '/' || operation == '%') && positive && b)
        *a = operation == '/' ? *a / b : *a % b;
    else if ((operation == SHIFT_LEFT || (operation == SHIFT_RIGHT && positive)) && b < 64)
        *a = operation == SHIFT_LEFT ? *a << b : *a >> b;
    else
        return false;
    return true;
}

static void combine(struct ptx_operand *left, int operation, const struct ptx_operand *right)
{
    bool offsets_name = left->kind == PTX_NAME && (operation == '+' || operation == '-');

    if (right->kind != PTX_INTEGER || (left->kind != PTX_INTEGER && !offsets_name) ||
        !fold(operation, &left->value, right->value))
        *left = (struct ptx_operand){.kind = PTX_EXPRESSION};
}

/* Keeps a part after the one at previous, and returns its index. */
static uint32_t keep_part(struct parser *parser, const struct ptx_operand *part, uint32_t previous)
{
    struct ptx_instruction *instruction = parser->instruction;
    uint32_t index = instruction->operands.count;

    if (parser->place != IN_CODE)
        return 0;
    if (index > PTX_MAX_OPERANDS)
        parser_fail(parser, E2BIG, "an instruction has more than %d operands", PTX_MAX_OPERANDS);
    else if (!vec_push(&instruction->operands, *part))
        parser_no_memory(parser);
    else if (previous)
        instruction->operands.items[previous].next = index;
    return parser->status ? 0 : index;
}

/* Parses up to and with the closing token, and returns the index of the first part. */
static uint32_t parse_parts(struct parser *parser, int closing, const char *wanted)
{
    uint32_t first = 0, last = 0;

    if (closing != ']' && parser_accept(parser, closing))
        return 0;
    do {
        struct ptx_operand part = parse_operand(parser);

        if (parser->place == IN_INITIALISER && parser_accept(parser, '='))
            parse_operand(parser); /* a field of a texture or sampler */
        last = keep_part(parser, &part, last);
        first = first ? first : last;
    } while (parser_accept(parser, ','));
    parser_expect(parser, closing, wanted);
    return first;
}

static void parse_name(struct parser *parser, struct ptx_operand *out)
{
    out->kind = PTX_NAME;
    out->name = parser_advance(parser);
    if (parser->place != IN_SECTION && parser->token.kind == PTX_DOTTED)
        out->selector = parser_advance(parser);
    if (parser_accept(parser, '[')) {
        out->kind = PTX_ELEMENT;
        out->first_part = parse_parts(parser, ']', "']'");
    }
}

static void parse_unary(struct parser *parser, struct ptx_operand *out);

static void parse_parenthesis(struct parser *parser, struct ptx_operand *out)
{
    if (parser_accept_word(parser, ".s64") || parser_accept_word(parser, ".u64")) {
        parser_expect(parser, ')', "')'");
        parse_unary(parser, out);
        return;
    }
    out->kind = PTX_LIST;
    out->first_part = parse_parts(parser, ')', "',' or ')'");

    const struct ptx_operand *parts = parser->instruction->operands.items;

    if (out->first_part && !parts[out->first_part].next &&
        parts[out->first_part].kind == PTX_INTEGER)
        *out = parts[out->first_part];
}

static void parse_primary(struct parser *parser, struct ptx_operand *out)
{
    struct ptx_token token = parser->token;

    *out = (struct ptx_operand){.kind = PTX_EXPRESSION};
    if (token.kind == PTX_WORD) {
        parse_name(parser, out);
    } else if (parser_accept(parser, PTX_NUMBER)) {
        out->kind = ptx_integer(token.text, &out->value) ? PTX_INTEGER : PTX_EXPRESSION;
    } else if (parser_accept(parser, '[')) {
        out->kind = PTX_ADDRESS;
        out->first_part = parse_parts(parser, ']', "']'");
        parser_accept_word(parser, ".unified");
    } else if (parser_accept(parser, '{')) {
        out->kind = PTX_VECTOR;
        out->first_part = parse_parts(parser, '}', "',' or '}'");
    } else if (parser_accept(parser, '(')) {
        parse_parenthesis(parser, out);
    } else if (token.kind == PTX_DOTTED &&
               (parser->place == IN_SECTION || strchr("0123456789", token.text.at[1]))) {
        parser_advance(parser); /* a section's name, or a fraction */
    } else {
        parser_expected(parser, "an operand");
    }
    /* generic(name), or 0xff00(name) for one byte of an address */
    if (parser->place == IN_INITIALISER && parser_accept(parser, '('))
        parse_parts(parser, ')', "')'");
}

static bool descend(struct parser *parser)
{
    if (++parser->depth > PTX_MAX_DEPTH)
        parser_fail(parser, E2BIG, "an operand is nested more than %d deep", PTX_MAX_DEPTH);
    return !parser->status;
}

static void parse_unary(struct parser *parser, struct ptx_operand *out)
{
    int sign = parser->token.kind;

    if (!descend(parser)) {
        *out = (struct ptx_operand){.kind = PTX_EXPRESSION};
    } else if (sign != '-' && sign != '+' && sign != '!' && sign != '~') {
        parse_primary(parser, out);
    } else {
        parser_advance(parser);
        parse_unary(parser, out);
        if (out->kind != PTX_INTEGER)
            out->kind = PTX_EXPRESSION;
        else if (sign != '+')
            out->value = sign == '-' ? -out->value : sign == '~' ? ~out->value : !out->value;
    }
    parser->depth--;
}

/* Takes the operators that bind more tightly than precedence. */
static void parse_binary(struct parser *parser, unsigned precedence, struct ptx_operand *out)
{
    parse_unary(parser, out);
    for (struct binary next; (next = next_binary(parser)).precedence > precedence;) {
        struct ptx_operand right;

        parser_advance(parser);
        if (next.operation >= SHIFT_LEFT)
            parser_advance(parser);
        descend(parser);
        parse_binary(parser, next.precedence, &right);
        parser->depth--;
        combine(out, next.operation, &right);
    }
}

struct ptx_operand parse_operand(struct parser *parser)
{
    const char *start = parser->token.text.at;
    struct ptx_operand operand;

    parse_binary(parser, 0, &operand);
    if (parser_accept(parser, '?')) {
        descend(parser);
        parse_operand(parser);
        parser_expect(parser, ':', "':'");
        parse_operand(parser);
        parser->depth--;
        operand = (struct ptx_operand){.kind = PTX_EXPRESSION};
    }
    operand.text = (struct ptx_span){start, parser->status ? 0 : parser->previous_end - start};
    return operand;
}

struct ptx_operand parse_data(struct parser *parser)
{
    parser->place = IN_INITIALISER;

    struct ptx_operand operand = parse_operand(parser);

    parser->place = IN_CODE;
    return operand;
}

void parse_instruction(struct parser *parser)
{
    struct ptx_instruction *instruction = parser->instruction;

    instruction->guard = (struct ptx_span){"", 0};
    instruction->guard_negated = false;
    instruction->modifier_count = instruction->operands.count = 0;
    if (parser_accept(parser, '@')) {
        instruction->guard_negated = parser_accept(parser, '!');
        instruction->guard = parser_expect(parser, PTX_WORD, "a predicate");
    }
    instruction->opcode = parser_expect(parser, PTX_WORD, "an instruction");
    while (parser->token.kind == PTX_DOTTED) {
        if (instruction->modifier_count == PTX_MAX_MODIFIERS)
            parser_fail(parser, E2BIG, "an instruction has more than %d modifiers",
                        PTX_MAX_MODIFIERS);
        else
            instruction->modifiers[instruction->modifier_count++] = parser_advance(parser);
    }
    if (!vec_extend(&instruction->operands, 1)) {
        parser_no_memory(parser);
        return;
    }

    uint32_t first = parse_parts(parser, ';', "',' or ';'");

    instruction->operands.items[0].first_part = first;
}

int ptx_read_instruction(const struct ptx_module *module, uint32_t statement,
                         struct ptx_instruction *out, struct error *error)
{
    struct parser parser = {ptx_statement_lexer(module, statement), .instruction = out,
                            .error = error};

    parser.token = ptx_lex(&parser.lexer);
    parse_instruction(&parser);
    return parser.status;
}

struct ptx_span ptx_read_opcode(const struct ptx_module *module, uint32_t statement)
{
    struct ptx_lexer lexer = ptx_statement_lexer(module, statement);
    struct ptx_token token = ptx_lex(&lexer);

    if (token.kind != '@')
        return token.text;
    if (ptx_lex(&lexer).kind == '!')
        ptx_lex(&lexer);
    return ptx_lex(&lexer).text;
}
