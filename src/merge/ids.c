#include "merge/ids.h"

#include <search.h>

#include "abi/backend.h"
#include "base/util.h"
#include "report/value.h"

struct known_name {
    enum id_kind kind;
    uint32_t id;
    char name[];
};

static int compare_names(const void *a, const void *b)
{
    const struct known_name *left = a, *right = b;

    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : strcmp(left->name, right->name);
}

static int compare_pairs(const void *a, const void *b)
{
    uint32_t left = ((const struct id_pair *)a)->own, right = ((const struct id_pair *)b)->own;

    return (left > right) - (left < right);
}

bool ids_match(struct ids *ids, struct document *document, enum id_kind kind, const char *name,
               struct id_pair *pair)
{
    size_t size = name ? strlen(name) + 1 : 0;
    struct known_name *fresh = name ? malloc(sizeof *fresh + size) : NULL, **known = NULL;

    if (fresh) {
        *fresh = (struct known_name){kind, pair->merged};
        memcpy(fresh->name, name, size);
        known = tsearch(fresh, &ids->known, compare_names);
    }
    bool is_new = known && *known == fresh;

    if (!is_new)
        free(fresh);
    pair->merged = known ? (*known)->id : 0;
    document_had_memory(document, known && (!pair->own || vec_push(&ids->of_file[kind], *pair)));
    return is_new && !document->failed;
}

static const struct site_coverage *read_coverage(struct document *document,
                                                 const struct node *kernel, struct arena *arena)
{
    const struct node *node = member_find(document, kernel, "sites");

    if (!node)
        return NULL;
    const struct node *kinds = member_get(document, node, "uncovered", NODE_LIST);
    struct site_coverage coverage = {
        .probed = member_unsigned(document, node, "probed", UINT32_MAX),
        .filtered = member_unsigned(document, node, "filtered", UINT32_MAX),
        .spilling = member_unsigned(document, node, "spilling", UINT32_MAX),
        .without_kernel = member_unsigned(document, node, "without_kernel", UINT32_MAX),
        .uncovered = arena_alloc(arena, kinds->count + 1, sizeof *coverage.uncovered),
    };

    if (!document_had_memory(document, coverage.uncovered))
        return NULL;
    node_for_each (kind, document, kinds) {
        struct uncovered_sites sites = {member_text(document, kind, "opcode", arena),
                                        member_text(document, kind, "reason", arena),
                                        member_unsigned(document, kind, "count", UINT32_MAX)};

        if (sites.opcode && sites.reason)
            coverage.uncovered[coverage.uncovered_count++] = sites;
    }
    return arena_copy(arena, &coverage, sizeof coverage);
}

/* Kernels of one name become one, since nothing else in a report tells them apart. */
static void read_kernel(struct ids *ids, struct document *document, const struct node *node,
                        struct report *report)
{
    const char *name = member_get(document, node, "name", NODE_STRING)->text;
    const char *reason = member_or_empty(document, node, "reason", NODE_STRING)->text;
    const char *backend = member_or_empty(document, node, "backend", NODE_STRING)->text;
    struct report_kernel kernel = {.matched = member_flag(document, node, "matched"),
                                   .probed = member_flag(document, node, "probed"),
                                   .through_ptx = !strcmp(backend, backend_name(BACKEND_PTX))};
    struct id_pair pair = {member_integer(document, node, "id", 0, UINT32_MAX, 0),
                           report->kernels.count + 1};
    const char *identity =
        arena_printf(&document->arena, "%d %zu %s%s", kernel.probed, strlen(name), name, reason);

    pair.own *= kernel.probed;
    if (!ids_match(ids, document, ID_KERNEL, identity, &pair))
        return;
    kernel.name = member_text(document, node, "name", &report->arena);
    kernel.demangled = member_text(document, node, "demangled", &report->arena);
    kernel.coverage = read_coverage(document, node, &report->arena);
    if (kernel.probed)
        kernel.id = pair.merged;
    else if (kernel.matched)
        kernel.reason = member_text(document, node, "reason", &report->arena);
    if (!document->failed && kernel.probed)
        report_add_kernel(report, kernel);
    else if (!document->failed)
        report->out_of_memory |= !vec_push(&ids->unprobed, kernel);
}

static void read_ranges(struct ids *ids, struct document *document, struct report *report)
{
    uint32_t own = 0;

    node_for_each (range, document,
                   member_or_empty(document, document->root, "ranges", NODE_LIST)) {
        const char *name = node_as(document, range, NODE_STRING)->text;
        struct id_pair pair = {++own, report->ranges.count + 1};

        if (!ids_match(ids, document, ID_RANGE, name, &pair))
            continue;
        name = arena_strdup(&report->arena, name);
        document_had_memory(document, name && vec_push(&report->ranges, name));
    }
}

static void sort_pairs(struct ids *ids, struct document *document, enum id_kind kind)
{
    static const char *const kinds[] = {"kernels", "sites", "ranges"};
    struct id_pair *pairs = ids->of_file[kind].items;

    if (ids->of_file[kind].count)
        qsort(pairs, ids->of_file[kind].count, sizeof *pairs, compare_pairs);
    for (size_t i = 1; i < ids->of_file[kind].count; i++)
        if (pairs[i].own == pairs[i - 1].own)
            document_refuse(document, NULL, "two %s have the id %u", kinds[kind], pairs[i].own);
}

void ids_read(struct ids *ids, struct document *document, struct report *report)
{
    for (int kind = 0; kind < ID_KINDS; kind++)
        ids->of_file[kind].count = 0;
    node_for_each (kernel, document, member_get(document, document->root, "kernels", NODE_LIST))
        read_kernel(ids, document, kernel, report);
    ids_read_sites(ids, document, report);
    read_ranges(ids, document, report);
    for (int kind = 0; kind < ID_KINDS; kind++)
        sort_pairs(ids, document, kind);
}

static enum id_kind kind_of(const struct value_type *type)
{
    if (type->is_kernel_id)
        return ID_KERNEL;
    if (type->is_site_id || type->meaning.role == MEANS_LINE)
        return ID_SITE;
    return type->meaning.role == MEANS_RANGE ? ID_RANGE : ID_KINDS;
}

static uint64_t merged_id(struct ids *ids, enum id_kind kind, uint64_t own, uint64_t largest)
{
    const struct id_pair *pair = NULL;

    if (own <= UINT32_MAX && ids->of_file[kind].count)
        pair = bsearch(&(struct id_pair){.own = own}, ids->of_file[kind].items,
                       ids->of_file[kind].count, sizeof *pair, compare_pairs);
    bool fits = pair && pair->merged <= largest;

    ids->met_unlisted |= own && !pair;
    ids->met_narrow_field |= pair && !fits;
    return fits ? pair->merged : 0;
}

static void translate_field(struct ids *ids, const struct value_member *field, uint8_t *record)
{
    enum id_kind kind = kind_of(field->type);
    unsigned bits = field->bits ? field->bits : 8 * field->type->size;
    unsigned shift = field->bits ? field->shift : 0;
    uint8_t *bytes = record + field->offset;

    if (kind == ID_KINDS || !bits || bits > 64)
        return;
    uint64_t own = (uint64_t)value_load_bits(bytes, shift, bits, false);

    value_store_bits(bytes, shift, bits, merged_id(ids, kind, own, UINT64_MAX >> (64 - bits)));
}

static void translate_member(struct ids *ids, const struct value_member *member, uint8_t *record)
{
    const struct value_type *type = member->type;

    if (type->kind == VALUE_INTEGER)
        translate_field(ids, member, record);
    for (uint32_t i = 0; type->kind == VALUE_STRUCT && i < type->count; i++)
        translate_member(ids, &type->members[i], record + member->offset);
    for (size_t i = 0; type->kind == VALUE_ARRAY && i < type->count; i++)
        ids_translate(ids, type->element, record + member->offset + i * type->element->size);
}

void ids_translate(struct ids *ids, const struct value_type *type, uint8_t *bytes)
{
    translate_member(ids, &(struct value_member){.type = type}, bytes);
}

void ids_finish(struct ids *ids, struct report *report)
{
    vec_for_each (kernel, &ids->unprobed)
        report_add_kernel(report, *kernel);
    if (ids->met_unlisted)
        report_add_note(report, "ids that name no kernel, site or range in their file became 0");
    if (ids->met_narrow_field)
        report_add_note(report, "merged ids that do not fit their bit-fields became 0");
}

void ids_free(struct ids *ids)
{
    tdestroy(ids->known, free);
    vec_free(&ids->unprobed);
    for (int kind = 0; kind < ID_KINDS; kind++)
        vec_free(&ids->of_file[kind]);
}
