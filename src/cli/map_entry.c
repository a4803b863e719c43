/* warpbee map lookup, update and delete: one key, or one global. */
#include <string.h>

#include "abi/hash.h"
#include "cli/command.h"
#include "cli/map.h"
#include "report/escape.h"
#include "report/parse.h"
#include "report/sites.h"

struct entry {
    const struct report_item *item;
    const struct map *map;
    const char *key_text; /* NULL for a global */
    uint8_t key[HASH_MAX_KEY_BYTES];
    uint8_t *value; /* room for the map's whole value */
    struct error error;
};

/* The operands are the name, the key unless it is a global, and value_count more. */
static int find_entry(struct opened_trace *trace, const struct map_options *options,
                      int value_count, struct entry *out)
{
    const struct report_item *item = opened_trace_find(trace, options->operands[0]);
    bool has_key = options->operand_count - value_count > 1;

    if (!item)
        return STATUS_BAD_INPUT;
    if (has_key != (item->key != NULL))
        return fail(STATUS_BAD_INPUT,
                    has_key ? "'%s' is a global, which has no keys" : "'%s' is a map; give a key",
                    item->name);
    *out = (struct entry){
        .item = item,
        .map = &trace->maps->maps[item->map_index],
        .key_text = has_key ? options->operands[1] : NULL,
    };
    if (has_key && value_parse(item->key, out->key_text, out->key, &out->error))
        return fail(STATUS_BAD_INPUT, "bad key for '%s': %s", item->name, out->error.text);
    out->value = arena_alloc(&trace->report.arena, map_entry_bytes(out->map), 1);
    return out->value ? STATUS_OK : fail(STATUS_FAILED, "out of memory");
}

static int explain(const struct entry *entry, int status)
{
    const char *name = entry->item->name, *key = entry->key_text;
    bool is_array = map_kind_of(entry->map->type) != KIND_HASH;

    if (key && is_array && (status == -ENOENT || status == -E2BIG))
        return fail(STATUS_FAILED, "'%s' has no key %s; its last is %u", name, key,
                    entry->map->max_entries - 1);
    if (key && status == -ENOENT)
        return fail(STATUS_FAILED, "'%s' has no key %s", name, key);
    if (key && status == -EEXIST)
        return fail(STATUS_FAILED, "'%s' has the key %s already", name, key);
    if (status == -E2BIG)
        return fail(STATUS_FAILED, "'%s' is full; max_entries is %u", name,
                    entry->map->max_entries);
    return fail(STATUS_FAILED, "%s", entry->error.text);
}

static int look_up_in_snapshot(struct opened_trace *trace, struct entry *entry)
{
    struct map_table table;
    int status = trace_access_snapshot(trace->access, entry->item->map_index, false,
                                       &trace->report.arena, &table, &entry->error);

    if (status)
        return status;
    const void *value = map_table_find(&table, entry->key);

    if (value)
        memcpy(entry->value, value, map_entry_bytes(entry->map));
    return value ? 0 : -ENOENT;
}

static void print_sites(struct opened_trace *trace, const struct map_options *options,
                        const struct entry *entry)
{
    const struct shared_memory *shared = trace_access_client(trace->access)->shared;
    const struct report_item *item = entry->item;
    const uint8_t *value = entry->value + item->offset;
    enum value_style style = options->json ? STYLE_JSON : STYLE_TEXT;

    report_fetch_sites_of(&trace->report, shared, item->key, entry->key);
    report_fetch_sites_of(&trace->report, shared, item->value, value);
    if (!report_print_sites_of(stdout, style, &trace->report, item->key, entry->key))
        report_print_sites_of(stdout, style, &trace->report, item->value, value);
}

int map_lookup(struct opened_trace *trace, const struct map_options *options)
{
    struct entry entry;
    int status = find_entry(trace, options, 0, &entry);

    if (status)
        return status;
    status = options->snapshot ? look_up_in_snapshot(trace, &entry)
                               : trace_access_lookup(trace->access, entry.item->map_index,
                                                     entry.key, entry.value, &entry.error);
    if (status)
        return explain(&entry, status);
    const char *path = read_path_name(trace_access_last_path(trace->access));

    if (options->json)
        printf("{\"version\": 1, \"path\": \"%s\", \"value\": ", path);
    value_print(stdout, options->json ? STYLE_JSON : STYLE_TEXT, entry.item->value,
                entry.value + entry.item->offset);
    print_sites(trace, options, &entry);
    puts(options->json ? "}" : "");
    fflush(stdout);
    if (!options->json)
        say("served by: %s", path);
    return STATUS_OK;
}

int map_update(struct opened_trace *trace, const struct map_options *options)
{
    struct entry entry;
    int status = find_entry(trace, options, 1, &entry);

    if (status)
        return status;
    const struct report_item *item = entry.item;

    if (value_parse(item->value, options->operands[options->operand_count - 1], entry.value,
                    &entry.error))
        return fail(STATUS_BAD_INPUT, "bad value for '%s': %s", item->name, entry.error.text);
    if (!item->key && options->update_flags == ACCESS_NOEXIST)
        return fail(STATUS_FAILED, "'%s' is a global, which is never absent", item->name);
    /* A global shares its map's value with others, which probes may be changing. */
    status = item->key ? trace_access_update(trace->access, item->map_index, entry.key, entry.value,
                                             options->update_flags, &entry.error)
                       : trace_access_update_part(trace->access, item->map_index, 0, item->offset,
                                                  entry.value, item->value->size, &entry.error);
    return status ? explain(&entry, status) : STATUS_OK;
}

int map_delete(struct opened_trace *trace, const struct map_options *options)
{
    struct entry entry;
    int status = find_entry(trace, options, 0, &entry);

    if (status)
        return status;
    if (map_kind_of(entry.map->type) != KIND_HASH)
        return fail(STATUS_FAILED,
                    "'%s' is an array, whose keys cannot be deleted; update it with zero",
                    entry.item->name);
    status = trace_access_delete(trace->access, entry.item->map_index, entry.key, &entry.error);
    return status ? explain(&entry, status) : STATUS_OK;
}
