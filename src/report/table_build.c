/* A report's globals and maps, as tables. */
#include <math.h>

#include "abi/hash.h"
#include "report/formula.h"
#include "report/sites.h"
#include "report/table_fields.h"

struct builder {
    const struct report *report;
    struct arena *arena;
    struct table_plan plan;
    bool out_of_memory;
};

static struct table_cell text_cell(const char *text)
{
    return (struct table_cell){.text = text, .is_set = text != NULL};
}

static struct table_cell kept_text_cell(struct builder *builder, const char *text)
{
    builder->out_of_memory |= !text;
    return text_cell(text);
}

static struct table_cell read_text(struct builder *builder, const struct value_member *member,
                                   const uint8_t *bytes)
{
    const char *stored = (const char *)bytes + member->offset;
    char *text = NULL;
    size_t size;

    if (member->type->kind == VALUE_STRING)
        return kept_text_cell(
            builder, arena_printf(builder->arena, "%.*s", (int)member->type->size, stored));
    FILE *out = open_memstream(&text, &size);

    if (out)
        value_print_member(out, STYLE_RAW, member, bytes);
    const char *kept = out && !fclose(out) ? arena_strdup(builder->arena, text) : NULL;

    free(text);
    return kept_text_cell(builder, kept);
}

static struct table_cell read_real(const struct value_member *member, const uint8_t *bytes)
{
    union {
        float single;
        double twice;
    } stored;

    memcpy(&stored, bytes + member->offset, member->type->size);
    return (struct table_cell){
        .real = member->type->size == sizeof(float) ? stored.single : stored.twice, .is_set = true};
}

static struct table_cell read_average(const struct value_member *member, const uint8_t *bytes)
{
    struct table_cell cell = {.is_set = true};
    __int128 count;

    value_read_integer(&member->type->members[0], bytes + member->offset, &cell.integer);
    value_read_integer(&member->type->members[1], bytes + member->offset, &count);
    cell.count = (uint64_t)count;
    return cell;
}

static struct table_cell keep_buckets(struct builder *builder, const struct table_bucket *buckets,
                                      size_t count)
{
    buckets = count ? arena_copy(builder->arena, buckets, count * sizeof *buckets) : NULL;
    builder->out_of_memory |= count && !buckets;
    return (struct table_cell){.buckets = buckets, .count = buckets ? count : 0, .is_set = true};
}

static struct table_cell read_histogram(struct builder *builder, const struct value_member *member,
                                        const uint8_t *bytes)
{
    struct value_member element = {.type = member->type->element, .offset = member->offset};
    VEC(struct table_bucket) buckets = {0};

    for (uint32_t i = 0; i < member->type->count; i++, element.offset += element.type->size) {
        struct table_bucket bucket = {.index = i};

        value_read_integer(&element, bytes, &bucket.count);
        builder->out_of_memory |= bucket.count && !vec_push(&buckets, bucket);
    }
    struct table_cell cell = keep_buckets(builder, buckets.items, buckets.count);

    vec_free(&buckets);
    return cell;
}

static struct table_cell read_one_bucket(struct builder *builder, const struct value_member *member,
                                         const uint8_t *key, const uint8_t *value)
{
    struct table_bucket bucket;
    __int128 index;

    value_read_integer(&builder->plan.bucket, key, &index);
    value_read_integer(member, value, &bucket.count);
    bucket.index = (uint32_t)index;
    return keep_buckets(builder, &bucket, bucket.count != 0);
}

static struct table_cell name_site(struct builder *builder, uint32_t id)
{
    struct table_place place;

    if (!report_find_place(builder->report, id, &place))
        return (struct table_cell){0};
    const struct table_place *kept = arena_copy(builder->arena, &place, sizeof place);

    builder->out_of_memory |= !kept;
    return (struct table_cell){.place = kept, .is_set = kept != NULL};
}

/* An id that names nothing is kept as a number, so that its row stays apart. 0 is none. */
static struct table_cell name_id(struct builder *builder, enum column_kind kind, uint32_t id)
{
    const struct report_kernel *kernel =
        kind == COLUMN_KERNEL ? report_kernel_of(builder->report, id) : NULL;
    const char *name = kind == COLUMN_RANGE ? report_range_name(builder->report, id)
                       : kernel             ? kernel->name
                                            : NULL;

    if (name || !id)
        return text_cell(name);
    return kept_text_cell(builder,
                          arena_printf(builder->arena, "%s #%u", column_kind_names[kind], id));
}

static struct table_cell read_cell(struct builder *builder, enum column_kind kind,
                                   const struct value_member *member, const uint8_t *bytes)
{
    struct table_cell cell = {0};

    switch (kind) {
    case COLUMN_TEXT:
        return read_text(builder, member, bytes);
    case COLUMN_REAL:
        return read_real(member, bytes);
    case COLUMN_AVERAGE:
        return read_average(member, bytes);
    case COLUMN_HISTOGRAM:
        return read_histogram(builder, member, bytes);
    default:
        cell.is_set = value_read_integer(member, bytes, &cell.integer);
    }
    if (member->type->meaning.role == MEANS_FUNCTION && kind == COLUMN_KERNEL) {
        cell = name_site(builder, (uint32_t)cell.integer);
        return text_cell(cell.is_set ? cell.place->function : NULL);
    }
    if (kind == COLUMN_SITE || kind == COLUMN_LINE)
        return name_site(builder, (uint32_t)cell.integer);
    return kind == COLUMN_INTEGER ? cell : name_id(builder, kind, (uint32_t)cell.integer);
}

static void add_entry(struct builder *builder, const uint8_t *key, const uint8_t *value)
{
    struct table *table = builder->plan.table;
    struct table_cell *row = table_add_row(table);

    builder->out_of_memory |= !row;
    for (size_t i = 0; row && i < table->columns.count; i++) {
        const struct table_field *field = &builder->plan.fields.items[i];

        if (!field->member.type)
            continue;
        if (builder->plan.bucket.type && !field->in_key)
            row[i] = read_one_bucket(builder, &field->member, key, value);
        else
            row[i] = read_cell(builder, table->columns.items[i].kind, &field->member,
                               field->in_key ? key : value);
    }
}

/* The columns whose formulas are for entries, before these are combined. */
static void work_out_sums(struct table *table, struct arena *arena)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct table_column *column = &table->columns.items[i];
        struct formula formula;

        if (column->merge != MERGE_SUM || !column->formula ||
            !table_compile_formula(table, arena, column->formula, i, &formula))
            continue;
        for (size_t row = 0; row < table->row_count; row++) {
            double result = (double)formula_evaluate(&formula, table, table_row(table, row));

            if (isfinite(result))
                table_row(table, row)[i] = (struct table_cell){.real = result, .is_set = true};
        }
    }
}

bool report_add_table(const struct report *report, const struct report_item *item,
                      struct table_set *set)
{
    struct builder builder = {report, &set->arena, .plan.table = vec_extend(&set->tables, 1)};
    uint8_t key[HASH_MAX_KEY_BYTES] = {0};

    builder.out_of_memory =
        !builder.plan.table || !table_plan_item(&builder.plan, &set->arena, item);
    if (!builder.out_of_memory && report->is_blind && builder.plan.table->if_empty)
        builder.plan.table->if_empty = "No launch was probed.";
    if (!builder.out_of_memory && !item->key)
        add_entry(&builder, key, (const uint8_t *)map_table_value(item->table, 0) + item->offset);
    for (size_t i = 0; !builder.out_of_memory && item->key && i < item->shown_count; i++) {
        map_table_key(item->table, item->shown[i], key);
        add_entry(&builder, key, map_table_value(item->table, item->shown[i]));
    }
    if (!builder.out_of_memory)
        work_out_sums(builder.plan.table, &set->arena);
    vec_free(&builder.plan.fields);
    return !builder.out_of_memory;
}

bool report_make_tables(const struct report *report, struct table_set *set)
{
    vec_for_each (global, &report->globals)
        if (!report_add_table(report, global, set))
            return false;
    vec_for_each (map, &report->maps)
        if (!report_add_table(report, map, set))
            return false;
    return tables_finish(set);
}
