#include <string.h>

#include "base/util.h"
#include "script/parser.h"

const char *const aggregate_names[SCRIPT_AGGREGATES] = {
    "", "count", "sum", "min", "max", "avg", "hist", "lhist",
};

static const struct action {
    const char *name;
    enum statement_kind kind;
} actions[] = {
    {"printf", STATEMENT_PRINTF}, {"print", STATEMENT_PRINT},   {"clear", STATEMENT_CLEAR},
    {"zero", STATEMENT_ZERO},     {"delete", STATEMENT_DELETE}, {"exit", STATEMENT_EXIT},
};

static const char *const keywords[] = {"if",       "while",  "for", "unroll",
                                       "continue", "return", "let", "break"};

static enum script_aggregate find_aggregate(const char *name)
{
    for (enum script_aggregate i = AGGREGATE_COUNT; i < SCRIPT_AGGREGATES; i++)
        if (!strcmp(aggregate_names[i], name))
            return i;
    return AGGREGATE_NONE;
}

const char *aggregate_advice(struct compiler *compiler, enum script_aggregate aggregate)
{
    return compiler_printf(compiler, "write @name = %s(%s)", aggregate_names[aggregate],
                           aggregate == AGGREGATE_COUNT   ? ""
                           : aggregate == AGGREGATE_LHIST ? "VALUE, MIN, MAX, STEP"
                                                          : "VALUE");
}

static const char *describe_aggregate(struct compiler *compiler, enum script_aggregate aggregate)
{
    return aggregate ? compiler_printf(compiler, "%s()", aggregate_names[aggregate])
                     : "plain values";
}

static void note_write(struct parser *parser, const struct expression *target,
                       enum script_aggregate aggregate)
{
    struct compiler *compiler = parser->compiler;
    struct script_map *map = &compiler->script->maps[target->map];
    struct map_usage *usage = &compiler->usage[target->map];

    if (!usage->first_writer) {
        usage->first_writer = parser->clause;
        usage->first_write = target->place;
        map->aggregate = aggregate;
    } else if (map->aggregate != aggregate) {
        mistake(compiler, target->place, "use another map", "%s holds %s since line %u, not %s",
                target->name, describe_aggregate(compiler, map->aggregate), usage->first_write.line,
                describe_aggregate(compiler, aggregate));
    }
}

/* What follows the target in x++, x -= 2 and the like. */
static struct expression *parse_update(struct parser *parser, enum operation *operation)
{
    struct lexer *lexer = &parser->lexer;
    struct place place = lexer->token.place;

    if (parser_sees_update(parser, operation)) {
        lexer_advance(lexer);
        return parse_expression(parser);
    }
    *operation = lexer_sees(lexer, "++") ? OP_ADD : OP_SUBTRACT;
    if (!lexer_accept(lexer, "++") && !lexer_accept(lexer, "--"))
        lexer_refuse(lexer, "'='", "assign a value, as in @n = count() or $x = 1");
    return expression_constant(parser->compiler, place, 1);
}

static void parse_map_assignment(struct parser *parser, struct statement *node)
{
    struct compiler *compiler = parser->compiler;
    enum script_aggregate aggregate = AGGREGATE_NONE;
    struct parser at_target = *parser;
    enum operation operation;

    node->target = parse_map(parser);
    if (lexer_accept(&parser->lexer, "=")) {
        node->value = parse_expression(parser);
        if (node->value->kind == EXPRESSION_CALL)
            aggregate = find_aggregate(node->value->name);
        node->kind = aggregate ? STATEMENT_AGGREGATE : STATEMENT_ASSIGN;
        note_write(parser, node->target, aggregate);
        return;
    }
    struct place place = parser->lexer.token.place;
    struct expression *operand = parse_update(parser, &operation);
    bool adds = operation == OP_ADD || operation == OP_SUBTRACT;

    node->kind = adds ? STATEMENT_ADD : STATEMENT_ASSIGN;
    node->value = operation == OP_ADD
                      ? operand
                      : expression_binary(compiler, place, operation,
                                          adds ? expression_constant(compiler, place, 0)
                                               : parse_map(&at_target),
                                          operand);
    note_write(parser, node->target, AGGREGATE_NONE);
}

static void parse_variable_assignment(struct parser *parser, struct statement *node)
{
    struct token name = parser->lexer.token;
    enum operation operation;

    if (name.kind != TOKEN_VARIABLE)
        lexer_refuse(&parser->lexer, "a variable", "write let $x = 1");
    lexer_advance(&parser->lexer);
    if (lexer_accept(&parser->lexer, "=")) {
        node->value = parse_expression(parser);
    } else {
        struct place place = parser->lexer.token.place;
        struct expression *operand = parse_update(parser, &operation);

        node->value = expression_binary(parser->compiler, place, operation,
                                        parser_variable(parser, name, false), operand);
    }
    node->kind = STATEMENT_ASSIGN;
    node->target = parser_variable(parser, name, true);
    if (node->target->variable->is_counter)
        mistake(parser->compiler, name.place, "use another variable, or a while loop",
                "%s counts a loop's rounds, so it cannot be assigned", name.text);
}

static struct statement *parse_body(struct parser *parser)
{
    struct statement *body = parse_statements(parser);

    lexer_advance(&parser->lexer);
    return body;
}

static struct statement *parse_loop_body(struct parser *parser)
{
    parser->loops++;
    struct statement *body = parse_body(parser);

    parser->loops--;
    return body;
}

static struct statement *parse_statement(struct parser *parser);

static void parse_if(struct parser *parser, struct statement *node)
{
    node->kind = STATEMENT_IF;
    node->value = parse_expression(parser);
    node->body = parse_body(parser);
    if (!lexer_accept(&parser->lexer, "else"))
        return;
    parser_descend(parser);
    node->otherwise =
        lexer_sees(&parser->lexer, "if") ? parse_statement(parser) : parse_body(parser);
    parser->depth--;
}

static void parse_counted_body(struct parser *parser, struct statement *node, struct token counter)
{
    node->kind = STATEMENT_FOR;
    node->target = parser_variable(parser, counter, true);
    if (node->target->variable->is_counter)
        mistake(parser->compiler, counter.place, "use another variable",
                "%s already counts the rounds of an outer loop", counter.text);
    node->target->variable->is_counter = true;
    node->body = parse_loop_body(parser);
    node->target->variable->is_counter = false;
}

static void parse_for(struct parser *parser, struct statement *node)
{
    static const char form[] = "a loop is written for ($i : 0..8) { ... }";
    struct lexer *lexer = &parser->lexer;
    bool has_brackets = lexer_accept(lexer, "(");
    struct token counter = lexer->token;

    if (counter.kind != TOKEN_VARIABLE)
        lexer_refuse(lexer, "a variable", form);
    lexer_advance(lexer);
    lexer_expect(lexer, ":", form);
    node->value = parse_expression(parser);
    if (node->value->kind == EXPRESSION_MAP && !lexer_sees(lexer, ".."))
        mistake(parser->compiler, node->value->place,
                "print(@map) shows all entries, and @map[key] reads one",
                "a loop cannot run over a map");
    lexer_expect(lexer, "..", form);
    node->limit = parse_expression(parser);
    if (has_brackets)
        lexer_expect(lexer, ")", form);
    parse_counted_body(parser, node, counter);
}

static void parse_unroll(struct parser *parser, struct statement *node)
{
    struct token counter = {TOKEN_VARIABLE, node->place,
                            .text = compiler_printf(parser->compiler, "%u", parser->loops)};

    node->value = expression_constant(parser->compiler, node->place, 0);
    node->limit = parse_expression(parser);
    parse_counted_body(parser, node, counter);
}

static _Noreturn void refuse_action(struct compiler *compiler, const struct token *word)
{
    struct speller speller = {.word = word->text};
    const char *advice = "a statement assigns to a @map or a $variable, or calls printf";

    if (find_aggregate(word->text))
        mistake(compiler, word->place, aggregate_advice(compiler, find_aggregate(word->text)),
                "%s() needs a map to keep its result", word->text);
    for (size_t i = 0; i < ARRAY_COUNT(actions); i++)
        speller_offer(&speller, actions[i].name);
    for (size_t i = 0; i < ARRAY_COUNT(keywords); i++)
        speller_offer(&speller, keywords[i]);
    mistake(compiler, word->place, speller_advice(compiler, &speller, advice),
            "'%s' does not begin a statement", word->text);
}

static void parse_action(struct parser *parser, struct statement *node)
{
    const struct token *name = &parser->lexer.token;

    if (name->kind != TOKEN_NAME)
        lexer_refuse(&parser->lexer, "a statement or '}'",
                     name->kind == TOKEN_END || lexer_sees(&parser->lexer, "{")
                         ? "close each { with a }"
                         : "write one such as @n = count(); in a shell, put the script between "
                           "single quotes");
    for (size_t i = 0; i < ARRAY_COUNT(actions); i++) {
        if (!lexer_sees(&parser->lexer, actions[i].name))
            continue;
        node->kind = actions[i].kind;
        node->value = parse_call(parser);
        if (node->value->kind != EXPRESSION_CALL)
            lexer_refuse(&parser->lexer, "'('", "arguments go between brackets");
        parser->compiler->action_count++;
        return;
    }
    refuse_action(parser->compiler, name);
}

static void parse_simple_statement(struct parser *parser, struct statement *node)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_sees(lexer, "break") || lexer_sees(lexer, "continue")) {
        if (!parser->loops)
            mistake(parser->compiler, node->place, "return leaves the probe",
                    "%s is not within a loop", lexer->token.text);
        node->kind = lexer_sees(lexer, "break") ? STATEMENT_BREAK : STATEMENT_CONTINUE;
        lexer_advance(lexer);
    } else if (lexer_accept(lexer, "return")) {
        node->kind = STATEMENT_RETURN;
    } else if (lexer->token.kind == TOKEN_MAP) {
        parse_map_assignment(parser, node);
    } else if (lexer_accept(lexer, "let") || lexer->token.kind == TOKEN_VARIABLE) {
        parse_variable_assignment(parser, node);
    } else {
        parse_action(parser, node);
    }
    struct place last = lexer->previous;

    if (!lexer_sees(lexer, ";") && !lexer_sees(lexer, "}") && lexer->token.kind != TOKEN_END)
        mistake(parser->compiler, (struct place){last.line, last.column + last.length, 1},
                "end each statement with ;", "expected ';'");
}

static struct statement *parse_statement(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct statement *node = compiler_new(parser->compiler, struct statement);

    node->place = lexer->token.place;
    if (lexer_accept(lexer, "if")) {
        parse_if(parser, node);
    } else if (lexer_accept(lexer, "while")) {
        node->kind = STATEMENT_WHILE;
        node->value = parse_expression(parser);
        node->body = parse_loop_body(parser);
    } else if (lexer_accept(lexer, "for")) {
        parse_for(parser, node);
    } else if (lexer_accept(lexer, "unroll")) {
        parse_unroll(parser, node);
    } else {
        parse_simple_statement(parser, node);
    }
    return node;
}

struct statement *parse_statements(struct parser *parser)
{
    struct statement *first = NULL, **link = &first;

    parser_descend(parser);
    lexer_expect(&parser->lexer, "{", "statements go between { and }");
    while (!lexer_sees(&parser->lexer, "}")) {
        if (lexer_accept(&parser->lexer, ";"))
            continue;
        *link = parse_statement(parser);
        link = &(*link)->next;
    }
    parser->depth--;
    return first;
}
