#include "merge/values.h"

#include "report/parse.h"
#include "report/value.h"

#define REPLACEMENT "\xef\xbf\xbd"

typedef unsigned __int128 wide_integer;

static void refuse(const struct value_reader *reader, const struct node *node, const char *cause)
{
    document_refuse(reader->document, node, "in %.80s: %s", reader->name, cause);
}

/* U+FFFD stands for one byte that was not UTF-8, and 0xff is printed as it again. */
static void read_string(const struct value_reader *reader, const struct node *node, uint8_t *bytes,
                        size_t size)
{
    memset(bytes, 0, size);
    node = node_as(reader->document, node, NODE_STRING);
    for (size_t at = 0, used = 0; at < node->count; used++) {
        bool is_replaced = !strncmp(node->text + at, REPLACEMENT, strlen(REPLACEMENT));

        if (used == size) {
            refuse(reader, node, "the text is too long for its type");
            return;
        }
        bytes[used] = is_replaced ? 0xff : node->text[at];
        at += is_replaced ? strlen(REPLACEMENT) : 1;
    }
}

static bool read_enumerator(const struct value_type *type, const char *name, uint8_t *bytes)
{
    for (uint32_t i = 0; i < type->count; i++) {
        wide_integer value = type->enumerators[i].value;

        if (!strcmp(type->enumerators[i].name, name)) {
            memcpy(bytes, &value, type->size);
            return true;
        }
    }
    return false;
}

static void read_scalar(const struct value_reader *reader, const struct value_type *type,
                        const struct node *node, uint8_t *bytes)
{
    const char *text = node->text;
    struct error error;

    if (node->kind >= NODE_LIST) {
        refuse(reader, node, "a list or an object stands for a single value");
        return;
    }
    if (node->kind == NODE_STRING && type->kind == VALUE_INTEGER &&
        read_enumerator(type, text, bytes))
        return;
    if (node->kind == NODE_STRING && type->kind == VALUE_BYTES)
        text = arena_printf(&reader->document->arena, "<%s>", text);
    if (!document_had_memory(reader->document, text))
        return;
    if (value_parse(type, text, bytes, &error))
        refuse(reader, node, error.text);
}

static void read_bitfield(const struct value_reader *reader, const struct value_member *member,
                          const struct node *node, uint8_t *bytes)
{
    wide_integer value = 0;

    read_scalar(reader, member->type, node, (uint8_t *)&value);
    value_store_bits(bytes, member->shift, member->bits, (uint64_t)value);
}

/* Members are most often in the type's order, so the one after the last is tried first. */
struct record {
    const struct node *object, *expected;
    uint32_t found;
};

static const struct node *take_member(struct record *record, const char *name)
{
    const struct node *member = record->expected;

    if (!member || strcmp(member->name, name) != 0)
        for (member = record->object->first; member && strcmp(member->name, name) != 0;)
            member = member->next;
    record->expected = member ? member->next : NULL;
    record->found += member != NULL;
    return member;
}

static bool is_exact(const struct value_type *type)
{
    return type->kind == VALUE_ARRAY ? is_exact(type->element)
                                     : type->kind == VALUE_INTEGER || type->kind == VALUE_BYTES;
}

static void read_any(const struct value_reader *reader, const struct value_type *type,
                     const struct node *node, uint8_t *bytes);
static void read_members(const struct value_reader *reader, const struct value_type *type,
                         struct record *record, uint8_t *bytes);

static void read_member(const struct value_reader *reader, const struct value_member *member,
                        struct record *record, uint8_t *bytes)
{
    if (!*member->name) {
        read_members(reader, member->type, record, bytes);
        return;
    }
    const struct node *node = take_member(record, member->name);

    if (!node)
        document_refuse(reader->document, record->object, "in %.80s: %.80s is missing",
                        reader->name, member->name);
    else if (member->bits)
        read_bitfield(reader, member, node, bytes);
    else
        read_any(reader, member->type, node, bytes);
}

/* A union's integers come last, since JSON has all of their bits. */
static void read_members(const struct value_reader *reader, const struct value_type *type,
                         struct record *record, uint8_t *bytes)
{
    bool is_union = type->kind == VALUE_UNION;

    for (int exact = 0; exact <= is_union; exact++)
        for (uint32_t i = 0; i < type->count && !reader->document->failed; i++)
            if (!is_union || is_exact(type->members[i].type) == exact)
                read_member(reader, &type->members[i], record, bytes + type->members[i].offset);
}

static void read_record(const struct value_reader *reader, const struct value_type *type,
                        const struct node *node, uint8_t *bytes)
{
    const struct node *object = node_as(reader->document, node, NODE_OBJECT);
    struct record record = {object, .expected = object->first};

    read_members(reader, type, &record, bytes);
    if (record.found < object->count)
        refuse(reader, node, "the value has members that its type has not");
}

static void read_array(const struct value_reader *reader, const struct value_type *type,
                       const struct node *node, uint8_t *bytes)
{
    const struct node *list = node_as(reader->document, node, NODE_LIST);

    if (list->count != type->count)
        document_refuse(reader->document, node, "in %.80s: the list has %u items, not %u",
                        reader->name, list->count, type->count);
    node_for_each (item, reader->document, list) {
        read_any(reader, type->element, item, bytes);
        bytes += type->element->size;
    }
}

static void read_any(const struct value_reader *reader, const struct value_type *type,
                     const struct node *node, uint8_t *bytes)
{
    if (type->kind == VALUE_STRING)
        read_string(reader, node, bytes, type->size);
    else if (type->kind == VALUE_ARRAY)
        read_array(reader, type, node, bytes);
    else if (type->kind == VALUE_STRUCT || type->kind == VALUE_UNION)
        read_record(reader, type, node, bytes);
    else
        read_scalar(reader, type, node, bytes);
}

void value_read(const struct value_reader *reader, const struct value_type *type,
                const struct node *node, uint8_t *bytes)
{
    read_any(reader, type, node, bytes);
    if (!reader->document->failed)
        ids_translate(reader->ids, type, bytes);
}
