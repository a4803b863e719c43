/* Nothing read from shared memory is trusted. */
#include "trace/site_table.h"

#include "splice/names.h"
#include "splice/unaligned.h"

/* Takes a record that lasts as long as the table. -EILSEQ for one that makes no sense. */
typedef int record_taker(struct site_table *table, const void *record, size_t size);

static int take_function(struct site_table *table, const void *bytes, size_t size)
{
    const struct shared_function *record = bytes;

    if (size <= sizeof *record || record->name[size - sizeof *record - 1] ||
        record->site_count >= SITE_UNLISTED_ID - table->site_count)
        return -EILSEQ;
    if (!vec_push(&table->functions, (struct site_function){.name = record->name,
                                                            .first_id = table->site_count + 1,
                                                            .site_count = record->site_count,
                                                            .through_ptx = record->through_ptx}))
        return -ENOMEM;
    table->site_count += record->site_count;
    return 0;
}

static const char *run_text(const struct shared_site_run *run)
{
    return (const char *)(run->sites + run->count);
}

static bool run_is_sound(const struct shared_site_run *run, size_t size)
{
    if (size <= sizeof *run || size <= sizeof *run + run->count * sizeof *run->sites)
        return false;
    size_t text_bytes = size - sizeof *run - run->count * sizeof *run->sites;

    for (const struct shared_site *site = run->sites; site < run->sites + run->count; site++)
        if (site->opcode >= text_bytes || site->file >= text_bytes ||
            site->outermost_file >= text_bytes)
            return false;
    return !run_text(run)[text_bytes - 1];
}

/* Processes that race may publish runs a little out of order. */
static int take_run(struct site_table *table, const void *bytes, size_t size)
{
    const struct shared_site_run *run = bytes;
    size_t at = table->runs.count;

    if (!run_is_sound(run, size))
        return -EILSEQ;
    if (!vec_extend(&table->runs, 1))
        return -ENOMEM;
    for (; at && table->runs.items[at - 1]->first_id > run->first_id; at--)
        table->runs.items[at] = table->runs.items[at - 1];
    table->runs.items[at] = run;
    table->described_count += run->count;
    return 0;
}

/* NULL if it does not end in time. */
static const char *take_text(const char **at, const char *end)
{
    const char *text = *at, *last = memchr(text, 0, end - text);

    *at = last ? last + 1 : end;
    return last ? text : NULL;
}

static int take_coverage(struct site_table *table, const void *bytes, size_t size)
{
    enum { SMALLEST_KIND_BYTES = sizeof(uint32_t) + 2 };
    const struct shared_coverage *record = bytes;
    const char *end = (const char *)bytes + size;

    if (size < sizeof *record)
        return -EILSEQ;
    struct site_coverage coverage = {
        record->placed,
        record->probed,
        record->filtered,
        record->spilling,
        record->without_kernel,
        .uncovered =
            arena_alloc(&table->arena, size / SMALLEST_KIND_BYTES, sizeof *coverage.uncovered),
    };

    for (const char *at = record->uncovered; coverage.uncovered && at < end;) {
        if (end - at < SMALLEST_KIND_BYTES)
            return -EILSEQ;
        struct uncovered_sites *sites = &coverage.uncovered[coverage.uncovered_count++];

        sites->count = load_u32((const uint8_t *)at);
        at += sizeof sites->count;
        sites->opcode = take_text(&at, end);
        sites->reason = take_text(&at, end);
        if (!sites->reason)
            return -EILSEQ;
    }
    return coverage.uncovered &&
                   vec_push(&table->kernels, (struct kernel_coverage){record->kernel_id, coverage})
               ? 0
               : -ENOMEM;
}

static int read_list(struct site_table *table, const struct shared_memory *shared,
                     enum shared_list list, size_t first, record_taker *take, void *room)
{
    for (size_t i = first; !table->damaged; i++) {
        int size = shared_list_read(shared, list, i, room);

        if (size == -ENOENT)
            break;
        const void *record = size > 0 ? arena_copy(&table->arena, room, size) : NULL;
        int status = size <= 0 ? -EILSEQ : record ? take(table, record, size) : -ENOMEM;

        if (status == -ENOMEM)
            return status;
        table->damaged = status;
    }
    return 0;
}

int site_table_read(struct site_table *table, const struct shared_memory *shared)
{
    void *room = malloc(SHARED_RECORD_BYTES);
    int status = room ? 0 : -ENOMEM;

    if (!status)
        status =
            read_list(table, shared, SHARED_FUNCTIONS, table->functions.count, take_function, room);
    if (!status)
        status = read_list(table, shared, SHARED_SITES, table->runs.count, take_run, room);
    if (!status)
        status =
            read_list(table, shared, SHARED_COVERAGE, table->kernels.count, take_coverage, room);
    free(room);
    return status;
}

void site_table_free(struct site_table *table)
{
    vec_for_each (function, &table->functions)
        free(function->demangled);
    vec_free(&table->functions);
    vec_free(&table->runs);
    vec_free(&table->kernels);
    arena_free(&table->arena);
    *table = (struct site_table){0};
}

static int compare_with_range(uint32_t id, uint32_t first, uint32_t count)
{
    return id < first ? -1 : id - first >= count;
}

static int compare_with_function(const void *id, const void *item)
{
    const struct site_function *function = item;

    return compare_with_range(*(const uint32_t *)id, function->first_id, function->site_count);
}

static int compare_with_run(const void *id, const void *item)
{
    const struct shared_site_run *run = *(const struct shared_site_run *const *)item;

    return compare_with_range(*(const uint32_t *)id, run->first_id, run->count);
}

static struct source_line read_line(const char *text, uint16_t file, uint32_t line)
{
    return file ? (struct source_line){text + file, line} : (struct source_line){0};
}

static void describe(const struct shared_site_run *run, struct traced_site *out)
{
    const struct shared_site *site = &run->sites[out->id - run->first_id];
    const char *text = run_text(run);

    out->is_described = true;
    out->site = (struct spliced_site){text + site->opcode, .offset = site->offset};
    site_shape_of_number(site->shape, &out->site.shape);
    out->source = (struct site_source){read_line(text, site->file, site->line),
                                       read_line(text, site->outermost_file, site->outermost_line)};
}

bool site_table_find(const struct site_table *table, uint32_t id, struct traced_site *out)
{
    const struct shared_site_run *const *run = NULL;

    *out = (struct traced_site){.id = id};
    if (!id || id > table->site_count)
        return false;
    out->function = bsearch(&id, table->functions.items, table->functions.count,
                            sizeof *out->function, compare_with_function);
    if (table->runs.count)
        run = bsearch(&id, table->runs.items, table->runs.count, sizeof(void *), compare_with_run);
    if (run)
        describe(*run, out);
    return true;
}

bool site_table_fetch(struct site_table *table, const struct shared_memory *shared, uint32_t id,
                      struct traced_site *out)
{
    if (site_table_find(table, id, out) && out->is_described)
        return true;
    site_table_read(table, shared);
    return site_table_find(table, id, out);
}

const char *site_function_demangle(struct site_function *function)
{
    if (!function->demangled)
        function->demangled = name_demangle(function->name);
    return function->demangled ? function->demangled : function->name;
}
