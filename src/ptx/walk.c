#include "ptx/walk.h"

static void declare(struct ptx_walk *walk, uint32_t variable)
{
    walk->failed |=
        !ptx_names_add(&walk->variables, walk->module->variables.items[variable].name, variable);
}

void ptx_walk_start(struct ptx_walk *walk, const struct ptx_module *module)
{
    *walk = (struct ptx_walk){.module = module};
    for (uint32_t i = 0; i < module->variables.count; i++) {
        if (!module->variables.items[i].is_in_function)
            declare(walk, i);
    }
    walk->module_variables = walk->variables.entries.count;
}

void ptx_walk_free(struct ptx_walk *walk)
{
    ptx_names_free(&walk->variables);
    ptx_names_free(&walk->inlined);
    vec_free(&walk->calls);
    ptx_instruction_free(&walk->instruction);
}

void ptx_walk_enter(struct ptx_walk *walk, const struct ptx_function *function)
{
    ptx_names_keep(&walk->variables, walk->module_variables);
    walk->function = function;
    walk->statement = function->statement;
    walk->next_variable = function->first_variable;
    walk->innermost = walk->outermost = (struct ptx_position){0};
    walk->depth = walk->calls.count = 0;
    ptx_names_keep(&walk->inlined, 0);
}

/* Returns the text of its file, line and column. */
static struct ptx_span read_position(struct ptx_lexer *lexer, struct ptx_position *out)
{
    struct ptx_span first = ptx_lex(lexer).text;
    uint64_t file, line;

    ptx_integer(first, &file);
    ptx_integer(ptx_lex(lexer).text, &line);
    *out = (struct ptx_position){file, line};
    return (struct ptx_span){first.at, ptx_end(ptx_lex(lexer).text) - first.at};
}

/* An inlined_at repeats an earlier .loc, which may have one itself. */
static void read_loc(struct ptx_walk *walk)
{
    struct ptx_lexer lexer = ptx_statement_lexer(walk->module, walk->statement);

    ptx_lex(&lexer);

    struct ptx_span own = read_position(&lexer, &walk->innermost);

    walk->outermost = (struct ptx_position){0};
    for (struct ptx_token token; (token = ptx_lex(&lexer)).kind != PTX_END;) {
        if (token.kind != ',' || !ptx_is(ptx_lex(&lexer).text, "inlined_at"))
            continue;

        const struct ptx_name *call =
            ptx_names_find(&walk->inlined, read_position(&lexer, &walk->outermost));

        if (call)
            walk->outermost = walk->calls.items[call->value];

        struct ptx_name *known = ptx_names_find(&walk->inlined, own);

        if (known)
            walk->calls.items[known->value] = walk->outermost;
        else
            walk->failed |= !vec_push(&walk->calls, walk->outermost) ||
                            !ptx_names_add(&walk->inlined, own, walk->calls.count - 1);
    }
}

bool ptx_walk_next(struct ptx_walk *walk)
{
    const struct ptx_module *module = walk->module;

    if (walk->failed || walk->statement == walk->function->last_statement)
        return false;
    walk->statement++;
    while (walk->next_variable < module->variables.count &&
           module->variables.items[walk->next_variable].statement <= walk->statement)
        declare(walk, walk->next_variable++);
    switch (ptx_walk_kind(walk)) {
    case PTX_OPEN:
        walk->scope_starts[walk->depth++] = walk->variables.entries.count;
        break;
    case PTX_CLOSE:
        ptx_names_keep(&walk->variables, walk->scope_starts[--walk->depth]);
        break;
    case PTX_LOC:
        read_loc(walk);
        break;
    case PTX_INSTRUCTION:
        walk->failed |=
            ptx_read_instruction(module, walk->statement, &walk->instruction, NULL) != 0;
        break;
    default:
        break;
    }
    return !walk->failed;
}

const struct ptx_variable *ptx_walk_variable(const struct ptx_walk *walk,
                                             const struct ptx_operand *operand)
{
    return ptx_find_variable(walk->module, &walk->variables, operand->name);
}

static void append_string(struct ptx_text *out, struct ptx_span quoted)
{
    for (const char *at = quoted.at + 1, *end = ptx_end(quoted) - 1; at < end; at++) {
        char byte = *at;
        uint64_t octal;

        /* LLVM writes bytes past ASCII as three octal digits. */
        if (byte == '\\' && end - at > 3 &&
            ptx_integer((struct ptx_span){(char[]){'0', at[1], at[2], at[3]}, 4}, &octal)) {
            byte = (char)octal;
            at += 3;
        } else if (byte == '\\' && end - at > 1 && (at[1] == '\\' || at[1] == '"')) {
            byte = *++at;
        }
        ptx_append(out, &byte, 1);
    }
}

void ptx_write_path(const struct ptx_file *file, struct ptx_text *out)
{
    ptx_append(out, "", 0);
    if (file->folder.length > 2 && file->name.at[1] != '/') {
        append_string(out, file->folder);
        ptx_append(out, "/", 1);
    }
    append_string(out, file->name);
}
