/* Whatever is not understood is an error: an entry that lost a condition would hide more. */
#include <ctype.h>

#include "report/race/suppressions.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static const struct {
    const char *name;
    enum condition_subject subject;
    enum condition_field field;
} keys[] = {
    {"severity", ABOUT_FINDING, FIELD_SEVERITY},
    {"action", ABOUT_ONE, FIELD_ACTION},
    {"kernel", ABOUT_ONE, FIELD_KERNEL},
    {"function", ABOUT_ONE, FIELD_FUNCTION},
    {"source", ABOUT_ONE, FIELD_SOURCE},
    {"library", ABOUT_ONE, FIELD_LIBRARY},
    {"other.action", ABOUT_OTHER, FIELD_ACTION},
    {"other.kernel", ABOUT_OTHER, FIELD_KERNEL},
    {"other.function", ABOUT_OTHER, FIELD_FUNCTION},
    {"other.source", ABOUT_OTHER, FIELD_SOURCE},
    {"other.library", ABOUT_OTHER, FIELD_LIBRARY},
    {"allocation.function", ABOUT_ALLOCATION, FIELD_FUNCTION},
    {"allocation.source", ABOUT_ALLOCATION, FIELD_SOURCE},
    {"allocation.library", ABOUT_ALLOCATION, FIELD_LIBRARY},
    {"allocation.variable", ABOUT_ALLOCATION, FIELD_VARIABLE},
};

struct parser {
    struct suppressions *suppressions;
    const char *path;
    uint32_t line;
    struct suppression *entry; /* the open one, or NULL */
    struct error *error;
};

#define refuse(parser, ...) error_set((parser)->error, EINVAL, __VA_ARGS__)

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Text that was pasted from a web page has these. */
static void straighten_spaces(char *line)
{
    while ((line = strstr(line, NO_BREAK_SPACE))) {
        *line++ = ' ';
        memmove(line, line + 1, strlen(line));
    }
}

/* The # in a lambda's name follows no space. */
static char *cut_comment(char *text)
{
    for (char *at = text; (at = strchr(at, '#')); at++) {
        if (at == text || isspace((unsigned char)at[-1])) {
            *at = '\0';
            break;
        }
    }
    return trim(text);
}

/* NULL if a quote is not closed, or is followed by more than a comment. */
static char *read_value(char *text)
{
    text = trim(text);
    if (*text != '"' && *text != '\'')
        return cut_comment(text);
    char *end = strchr(text + 1, *text);

    if (!end || *cut_comment(end + 1))
        return NULL;
    *end = '\0';
    return text + 1;
}

static char *to_lower_case(char *text)
{
    for (char *at = text; *at; at++)
        *at = tolower((unsigned char)*at);
    return text;
}

static int close_entry(struct parser *parser)
{
    const struct suppression *entry = parser->entry;

    if (!entry || entry->condition_count)
        return 0;
    parser->line = entry->line;
    return refuse(parser, "[%.80s] has no conditions, so it would hide everything", entry->name);
}

static int open_entry(struct parser *parser, char *line)
{
    char *end = strrchr(line, ']');
    int status = close_entry(parser);

    if (status)
        return status;
    if (!end || *cut_comment(end + 1))
        return refuse(parser, "an entry's [name] must end its line with ]");
    *end = '\0';
    const char *name = trim(line + 1);

    if (!*name)
        return refuse(parser, "the entry needs a name between [ and ]");
    if (parser->suppressions->entries.count == MAX_SUPPRESSIONS)
        return refuse(parser, "there may be at most %d entries", MAX_SUPPRESSIONS);
    parser->entry = vec_extend(&parser->suppressions->entries, 1);
    if (!parser->entry)
        return error_no_memory(parser->error);
    *parser->entry = (struct suppression){.name = name, .path = parser->path, .line = parser->line};
    return 0;
}

static int check_version(struct parser *parser, const char *value)
{
    char *end;
    unsigned long version = strtoul(value, &end, 10);

    if (!isdigit((unsigned char)*value) || *end || !version)
        return refuse(parser, "the version is a whole number from 1 up, not '%.80s'", value);
    if (version > SUPPRESSIONS_VERSION)
        return refuse(parser, "version %.20s needs a newer warpbee; this one reads up to %d", value,
                      SUPPRESSIONS_VERSION);
    return 0;
}

static int check_value(struct parser *parser, enum condition_field field, char *value)
{
    if (field == FIELD_SEVERITY || field == FIELD_ACTION)
        to_lower_case(value);
    if (field == FIELD_SEVERITY && strcmp(value, severity_name(true)) != 0 &&
        strcmp(value, severity_name(false)) != 0)
        return refuse(parser, "the severity is race or unguaranteed, not '%.80s'", value);
    if (field != FIELD_ACTION)
        return 0;
    for (int action = 0; action < ACTIONS; action++)
        if (!strcmp(value, action_name(action)))
            return 0;
    return refuse(parser,
                  "the action is host, host_function, kernel, copy, memset, allocate or free, not "
                  "'%.80s'",
                  value);
}

static int add_condition(struct parser *parser, const char *key, char *value)
{
    struct suppression *entry = parser->entry;
    size_t index = 0;

    while (index < ARRAY_COUNT(keys) && strcmp(key, keys[index].name) != 0)
        index++;
    if (index == ARRAY_COUNT(keys))
        return refuse(parser,
                      "unknown key '%.80s'; the keys are severity; action, kernel, function, "
                      "source and library, each also after 'other.'; and function, source, library "
                      "and variable after 'allocation.'",
                      key);
    if (!entry)
        return refuse(parser, "'%s' must follow an entry's [name]", key);
    if (!*value)
        return refuse(parser, "'%s' needs a value", key);
    if (entry->condition_count == MAX_CONDITIONS)
        return refuse(parser, "an entry may have at most %d conditions", MAX_CONDITIONS);
    entry->conditions[entry->condition_count++] =
        (struct condition){keys[index].subject, keys[index].field, value};
    return check_value(parser, keys[index].field, value);
}

static int parse_line(struct parser *parser, char *line)
{
    if (strlen(line) > SUPPRESSIONS_LINE_BYTES)
        return refuse(parser, "a line may have at most %d bytes", SUPPRESSIONS_LINE_BYTES);
    /* Files that were joined have a mark in the middle. */
    if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        line += strlen(BYTE_ORDER_MARK);
    straighten_spaces(line);
    line = trim(line);
    if (!*line || *line == '#')
        return 0;
    if (*line == '[')
        return open_entry(parser, line);
    char *equals = strchr(line, '=');

    if (!equals)
        return refuse(parser, "expected [name] or key = value, not '%.80s'", line);
    *equals = '\0';
    char *key = to_lower_case(trim(line)), *value = read_value(equals + 1);

    if (!value)
        return refuse(parser, "a value that starts with a quote must end with it");
    return strcmp(key, "version") ? add_condition(parser, key, value)
                                  : check_version(parser, value);
}

static int parse_text(struct parser *parser, char *text)
{
    while (*text) {
        char *line = text, *end = text + strcspn(text, "\r\n");

        text = end + (*end == '\r');
        text += *text == '\n';
        *end = '\0';
        parser->line++;
        int status = parse_line(parser, line);

        if (status)
            return status;
    }
    return close_entry(parser);
}

int suppressions_load(struct suppressions *suppressions, const char *path, struct error *error)
{
    struct parser parser = {suppressions, path, .error = error};
    struct bytes file;
    int status = file_read(path, SUPPRESSIONS_FILE_BYTES, &file, error);

    if (status)
        return status;
    char *text = arena_copy(&suppressions->arena, file.data, file.size + 1);

    free(file.data);
    if (!text)
        return error_no_memory(error);
    if (strlen(text) != file.size)
        return error_set(error, EILSEQ, "%s has NUL bytes, as UTF-16 does; save it as UTF-8", path);
    status = parse_text(&parser, text);
    if (status)
        error_format(error, "%s:%u: %s", path, parser.line, error->text);
    return status;
}

void suppressions_free(struct suppressions *suppressions)
{
    vec_free(&suppressions->entries);
    arena_free(&suppressions->arena);
}
