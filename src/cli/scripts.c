#include "cli/scripts.h"

#include "abi/map_bytes.h"
#include "driver/clock.h"
#include "report/traced.h"

/* One script's turn. */
struct turn {
    struct script_runner *runner;
    const struct script *script;
    enum script_moment moment;
    FILE *out;
    const char *full_map; /* in which a key found no room */
};

static const struct map_entries *open_map(const struct turn *turn, uint32_t map)
{
    return script_maps_open(&turn->runner->maps, turn->script->first_map + map);
}

static uint64_t map_bit(const struct turn *turn, uint32_t map)
{
    return UINT64_C(1) << (turn->script->first_map + map);
}

static void *find_value(void *context, uint32_t map, const void *key, bool inserts)
{
    struct turn *turn = context;
    const struct map_entries *entries = open_map(turn, map);
    uint8_t *value = entries ? map_entries_find(entries, key) : NULL;

    if (!entries || !inserts)
        return value;
    if (!value && map_entries_count(entries) < entries->map->max_entries)
        value = map_entries_put(entries, key, NULL);
    if (!value)
        turn->full_map = turn->script->maps[map].definition.name;
    turn->runner->dismissed &= ~map_bit(turn, map);
    return value;
}

static void remove_key(void *context, uint32_t map, const void *key)
{
    const struct map_entries *entries = open_map(context, map);
    uint8_t *value = entries ? map_entries_find(entries, key) : NULL;

    if (value) {
        memset(value, 0, entries->entry_bytes);
        map_entries_remove(entries, key);
    }
}

static size_t keep_items(struct report_item *items, size_t count, uint64_t maps)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (maps >> items[i].map_index & 1)
            items[kept++] = items[i];
    return kept;
}

static void keep_maps(struct report *report, uint64_t maps)
{
    report->globals.count = keep_items(report->globals.items, report->globals.count, maps);
    report->maps.count = keep_items(report->maps.items, report->maps.count, maps);
}

static void add_names(const struct script_runner *runner, struct report *report)
{
    struct trace_result result;

    if (runner->result)
        report_add_kernels(report, runner->names.shared, runner->result);
    else if (runner->maps.access &&
             !trace_access_describe(runner->maps.access, &report->arena, &result, NULL))
        report_add_kernels(report, runner->names.shared, &result);
}

/* Rows under plain numbers are otherwise in the order of their keys. */
static void rank_rows(struct report *report, uint64_t rows, enum script_aggregate aggregate)
{
    report->style.max_rows = report->style.max_charts = rows;
    vec_for_each (item, &report->maps) {
        struct value_type *ranked = arena_copy(&report->arena, item->value, sizeof *ranked);

        if (!ranked)
            return;
        ranked->hints =
            arena_printf(&report->arena, "%ssort=%s%s\n", ranked->hints ? ranked->hints : "",
                         aggregate == AGGREGATE_MIN ? "-" : "", item->own_name);
        item->value = ranked;
    }
}

/* The report points into the tables. Free it after a failure too. */
static bool report_map(const struct turn *turn, uint32_t map, const struct map_entries *entries,
                       struct map_table *tables, struct report *report)
{
    const struct probe_set *probes = turn->runner->probes;

    *report = (struct report){.shows_private = true, .style = turn->runner->style};
    report_name_maps(report, &probes->maps, probes->views);
    keep_maps(report, map_bit(turn, map));
    report->rings.count = 0;
    if (!map_table_from_entries(entries, &report->arena, &tables[turn->script->first_map + map]))
        return false;
    report_add_tables(report, probes->views, tables);
    add_names(turn->runner, report);
    return true;
}

static void print_map(const struct turn *turn, uint32_t map, const struct map_entries *entries,
                      uint64_t rows)
{
    struct map_table tables[MAX_MAPS] = {0};
    struct report report;

    if (report_map(turn, map, entries, tables, &report)) {
        if (rows)
            rank_rows(&report, rows, turn->script->maps[map].aggregate);
        report_print_values(turn->out, &report);
    }
    report_free(&report);
}

static uint64_t count_entries(const struct map_entries *entries)
{
    uint64_t count = 0;

    for (uint32_t i = 0; !entries->head && i < entries->capacity; i++)
        count += !bytes_are_zero(map_entries_value(entries, i), entries->entry_bytes);
    return entries->head ? map_entries_count(entries) : count;
}

static bool has_line_key(const struct script_map *map)
{
    for (uint32_t i = 0; i < map->key_count; i++)
        if (map->keys[i].value.type == TYPE_LINE)
            return true;
    return false;
}

/* A line is stored as its sites, which only a table combines. */
static uint64_t count_rows(const struct turn *turn, uint32_t map, const struct map_entries *entries)
{
    struct map_table tables[MAX_MAPS] = {0};
    struct table_set set = {0};
    struct report report;
    bool has_table = report_map(turn, map, entries, tables, &report) &&
                     report_make_tables(&report, &set) && set.tables.count;
    uint64_t count = has_table ? set.tables.items->row_count : count_entries(entries);

    tables_free(&set);
    report_free(&report);
    return count;
}

static uint64_t act_on_map(void *context, uint32_t map, enum script_action action, uint64_t rows)
{
    struct turn *turn = context;
    const struct map_entries *entries = open_map(turn, map);

    if (!entries)
        return 0;
    if (action == SCRIPT_COUNT)
        return has_line_key(&turn->script->maps[map]) ? count_rows(turn, map, entries)
                                                      : count_entries(entries);
    if (action == SCRIPT_PRINT) {
        print_map(turn, map, entries, rows);
        return 0;
    }
    if (turn->moment != SCRIPT_BEGIN && count_entries(entries))
        turn->runner->emptied |= map_bit(turn, map);
    if (action == SCRIPT_CLEAR && entries->head)
        map_entries_clear(entries);
    else
        memset(entries->values, 0, entries->capacity * entries->entry_bytes);
    if (action == SCRIPT_CLEAR && turn->moment == SCRIPT_END)
        turn->runner->dismissed |= map_bit(turn, map);
    return 0;
}

static void note_exit(void *context)
{
    ((struct turn *)context)->runner->has_exited = true;
}

static bool keeps_growing(const struct script_map *map)
{
    return map->is_written && !map->is_read && !map->is_assigned &&
           map->aggregate != AGGREGATE_MIN && map->aggregate != AGGREGATE_MAX;
}

static int take_turn(struct turn *turn, uint64_t elapsed_ns, struct error *error)
{
    struct script_runner *runner = turn->runner;
    const struct script *script = turn->script;
    struct script_host host = {
        .context = turn,
        .find = find_value,
        .remove = remove_key,
        .act = act_on_map,
        .exit = note_exit,
        .out = turn->out,
        .namer = id_names_namer(&runner->names),
        .now_ns = clock_now_ns(),
        .elapsed_ns = elapsed_ns,
    };
    int status = script_evaluate(script, turn->moment, runner->elapsed_ns, &host, error);

    for (uint32_t i = 0; i < script->map_count; i++)
        script_maps_commit(&runner->maps, script->first_map + i,
                           turn->moment == SCRIPT_INTERVAL && keeps_growing(&script->maps[i]));
    if (turn->full_map)
        status = error_set(error, E2BIG, "%s is full; raise max_map_keys", turn->full_map);
    int maps_status = script_maps_close(&runner->maps, error);

    return maps_status ? maps_status : status;
}

bool scripts_have_moment(const struct probe_set *probes, enum script_moment moment)
{
    vec_for_each (script, &probes->scripts)
        if (script_has_moment(*script, moment))
            return true;
    return false;
}

int scripts_run(struct script_runner *runner, enum script_moment moment, uint64_t elapsed_ns,
                struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct error later;
    int status = 0;

    if (!out)
        return error_no_memory(error);
    vec_for_each (script, &runner->probes->scripts) {
        struct turn turn = {runner, *script, moment, .out = out};
        int own = take_turn(&turn, elapsed_ns, status ? &later : error);

        status = status ? status : own;
    }
    runner->elapsed_ns = elapsed_ns;
    /* In one piece, and in whole lines, since other threads and the command print too. */
    if (!fflush(out) && size && text[size - 1] != '\n')
        fputc('\n', out);
    if (fclose(out))
        status = error_no_memory(error);
    else
        fwrite(text, 1, size, stderr);
    free(text);
    return status;
}

int scripts_begin_in_memory(struct script_runner *runner, uint8_t *primary, struct error *error)
{
    const struct map_set *set = runner->maps.set;
    struct arena arena = {0};
    struct map_table *tables = runner->maps.tables = map_tables_from_memory(set, primary, &arena);

    runner->maps.table_arena = &arena;
    int status = tables ? scripts_run(runner, SCRIPT_BEGIN, 0, error) : error_no_memory(error);

    for (uint32_t i = 0; !status && i < set->count; i++) {
        const struct map *map = &set->maps[i];

        if (map_kind_of(map->type) == KIND_HASH)
            map_entries_export_hash(&tables[i].entries, primary);
        else if (map_kind_of(map->type) == KIND_ARRAY)
            memcpy(primary + map->layout.offset, tables[i].entries.values, map_bytes(map));
    }
    runner->maps.tables = NULL;
    runner->maps.table_arena = NULL;
    arena_free(&arena);
    return status;
}

void scripts_dismiss_maps(const struct script_runner *runner, struct report *report)
{
    keep_maps(report, ~runner->dismissed);
}

void script_runner_free(struct script_runner *runner)
{
    script_maps_free(&runner->maps);
    id_names_free(&runner->names);
}
