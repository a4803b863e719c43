#include "merge/merge.h"

#include <search.h>
#include <sys/stat.h>

#include "base/util.h"
#include "merge/accounts.h"
#include "merge/doubts.h"
#include "merge/sums.h"
#include "report/ranks.h"

/* A short file can describe a vast map. */
#define FIRST_BUDGET_BYTES (UINT64_C(4) << 30)

enum { JSON_VERSION = 1, BUDGET_PER_BYTE = 256, NAMED_FILES = 8 };

struct known_trace {
    uint64_t id;
    const char *path;
};

struct merger {
    struct layout layout;
    struct report report;
    struct map_table totals[MAX_MAPS];
    struct ids ids;
    void *traces;      /* a tree of struct known_trace */
    const char *first; /* file */
    uint64_t budget;   /* see struct summing */
    size_t incomplete; /* files */
    bool ranks_repeat;
};

struct merger *merger_new(void)
{
    struct merger *merger = calloc(1, sizeof *merger);

    if (merger) {
        merger->report.complete = true;
        merger->budget = FIRST_BUDGET_BYTES;
    }
    return merger;
}

static bool check_kind_of_file(struct document *document)
{
    const struct node *root = document->root;
    const struct node *version =
        root->kind == NODE_OBJECT ? member_find(document, root, "version") : NULL;

    if (version && node_unsigned(document, version, UINT64_MAX) != JSON_VERSION)
        return document_refuse(document, NULL,
                               "it is a report of version %.20s, and this warpbee reads version %d",
                               version->text, JSON_VERSION);
    if (!version || !member_find(document, root, "globals"))
        return document_refuse(document, NULL, "it is not a report of warpbee run --json");
    if (!member_find(document, root, "layout"))
        return document_refuse(document, NULL,
                               "it has no layout, which says how its values combine: an older "
                               "warpbee wrote it, or that was taken out");
    return !document->failed;
}

static void note_unknown_members(struct document *document, struct report *report)
{
    static const char *const known[] = {
        "version", "complete",   "dropped", "globals", "maps",       "events", "losses",
        "clocks",  "site_count", "sites",   "kernels", "notes",      "ranks",  "traces",
        "layout",  "tables",     "ranges",  "merged",  "elapsed_ns", "final",  "launches"};
    size_t noted = 0;

    node_for_each (member, document, document->root)
        if (meaning_find_name(known, ARRAY_COUNT(known), member->name) < 0 && noted++ < NAMED_FILES)
            report_add_note(report, "the unknown field \"%.80s\" was left out", member->name);
}

static int compare_traces(const void *a, const void *b)
{
    uint64_t left = ((const struct known_trace *)a)->id,
             right = ((const struct known_trace *)b)->id;

    return (left > right) - (left < right);
}

static uint64_t read_hash(struct document *document, const struct node *node, const char *name)
{
    const struct node *text = member_get(document, node, name, NODE_STRING);

    if (text->count != 2 * sizeof(uint64_t) || text->text[strspn(text->text, "0123456789abcdef")])
        document_refuse(document, node, "%s must be 16 hexadecimal digits", name);
    return strtoull(text->text, NULL, 16);
}

static void add_trace(struct merger *merger, struct document *document, struct report_trace trace)
{
    struct report *report = &merger->report;
    struct known_trace *fresh = arena_alloc(&report->arena, 1, sizeof *fresh), **known = NULL;

    if (fresh) {
        *fresh = (struct known_trace){trace.id, document->path};
        known = tsearch(fresh, &merger->traces, compare_traces);
    }
    if (!document_had_memory(document, known && vec_push(&report->traces, trace)) || !known)
        return;
    if (*known != fresh)
        document_refuse(document, NULL, "it holds a run that %s holds too, which would count twice",
                        (*known)->path);
    if (trace.probes != report->traces.items[0].probes)
        report_add_note(report,
                        "the runs have the same maps, but their probes differ in code or in "
                        "the kernels that they ask for");
}

/* `warpbee exec` has no trace, and its report is known by its text. */
static void add_traces(struct merger *merger, struct document *document)
{
    const struct node *traces = member_or_empty(document, document->root, "traces", NODE_LIST);

    if (!traces->count)
        add_trace(merger, document,
                  (struct report_trace){.id = hash_bytes(HASH_SEED, document->source.bytes.data,
                                                         document->source.bytes.size)});
    node_for_each (trace, document, traces)
        add_trace(merger, document,
                  (struct report_trace){read_hash(document, trace, "id"),
                                        read_hash(document, trace, "probes")});
}

/* The list stays sorted. NULL after a failure. */
static struct report_rank *find_rank(struct merger *merger, struct document *document,
                                     struct report_rank rank)
{
    struct report *report = &merger->report;
    size_t place = vec_count_before(each, &report->ranks, report_rank_compare(&rank, each) > 0);

    if (place < report->ranks.count && !report_rank_compare(&rank, &report->ranks.items[place])) {
        merger->ranks_repeat |= rank.job.rank != RANK_NONE;
        return &report->ranks.items[place];
    }
    if (report->ranks.count == MERGE_MAX_RANKS)
        document_refuse(document, NULL, "more than %d pairs of a rank and a GPU", MERGE_MAX_RANKS);
    rank.tables = arena_alloc(&report->arena, merger->layout.set.count + 1, sizeof *rank.tables);
    return !document->failed &&
                   document_had_memory(document,
                                       rank.tables && vec_insert(&report->ranks, place, rank))
               ? &report->ranks.items[place]
               : NULL;
}

/* A report's only rank has no values apart from the report's. */
static void add_rank(struct merger *merger, const struct summing *summing, const struct node *node,
                     bool is_alone)
{
    struct document *document = summing->document;
    struct report_rank read = {
        .host = member_text(document, node, "host", &merger->report.arena),
        .job.rank = member_integer(document, node, "rank", 0, INT32_MAX, RANK_NONE),
        .job.size = member_integer(document, node, "world_size", 0, INT32_MAX, 0),
        .device = member_integer(document, node, "device", 0, INT32_MAX, DEVICE_NONE),
        .uuid = member_text(document, node, "uuid", &merger->report.arena),
        .complete = true,
    };
    struct report_rank *rank = find_rank(merger, document, read);

    if (!rank)
        return;
    rank->complete &= member_flag(document, is_alone ? document->root : node, "complete");
    sums_add(summing, is_alone ? document->root : node, !is_alone, rank->tables);
}

static void add_completeness(struct merger *merger, struct document *document)
{
    if (*member_get(document, document->root, "complete", NODE_BOOL)->text == 't')
        return;
    merger->report.complete = false;
    if (merger->incomplete++ < NAMED_FILES)
        report_add_note(&merger->report, "incomplete: some values of %s are missing",
                        document->path);
}

static void add_launches(struct report *report, struct document *document)
{
    const struct node *launches =
        member_or_empty(document, document->root, "launches", NODE_OBJECT);

    report->launches.total += member_integer(document, launches, "total", 0, INT64_MAX, 0);
    report->launches.probed += member_integer(document, launches, "probed", 0, INT64_MAX, 0);
    report->has_window = report->launches.probed != report->launches.total;
}

static void add_report(struct merger *merger, struct document *document, const struct layout *own)
{
    static const struct node unknown_rank = {.kind = NODE_OBJECT};
    struct summing summing = {document,        &merger->ids, &merger->report,
                              &merger->layout, own,          &merger->budget};
    const struct node *ranks = member_or_empty(document, document->root, "ranks", NODE_LIST);

    merger->budget += BUDGET_PER_BYTE * document->source.bytes.size;
    for (uint32_t i = 0; i < own->set.count; i++)
        merger->layout.maps[i].max_entries =
            max_u64(merger->layout.maps[i].max_entries, own->maps[i].max_entries);
    add_traces(merger, document);
    ids_read(&merger->ids, document, &merger->report);
    sums_add(&summing, document->root, false, merger->totals);
    if (!ranks->count)
        add_rank(merger, &summing, &unknown_rank, true);
    node_for_each (rank, document, ranks)
        add_rank(merger, &summing, rank, ranks->count == 1);
    accounts_add(document, &merger->ids, &merger->report, merger->totals);
    add_launches(&merger->report, document);
    add_completeness(merger, document);
    note_unknown_members(document, &merger->report);
}

static void add_document(struct merger *merger, struct document *document, struct layout *own)
{
    const struct node *layout = member_get(document, document->root, "layout", NODE_OBJECT);

    if (!layout_read(document, layout, own))
        return;
    if (!merger->first && layout_read(document, layout, &merger->layout)) {
        merger->first = document->path;
        report_name_maps(&merger->report, &merger->layout.set, merger->layout.views);
    }
    if (!document->failed && layout_check_same(document, own, &merger->layout, merger->first))
        add_report(merger, document, own);
}

int merger_add_file(struct merger *merger, const char *path, struct error *error)
{
    struct layout *own = calloc(1, sizeof *own);
    struct document document;

    if (!own)
        return error_no_memory(error);
    if (document_read(&document, path, error) && check_kind_of_file(&document))
        add_document(merger, &document, own);
    bool failed = document.failed;

    document_free(&document);
    arena_free(&own->arena);
    free(own);
    return failed ? -EINVAL : 0;
}

bool merge_file_is_one_run(const char *path)
{
    struct document document;
    struct stat file;

    if (stat(path, &file) || !S_ISREG(file.st_mode))
        return false;
    bool is_one_run = document_read(&document, path, NULL) && check_kind_of_file(&document) &&
                      !member_flag(&document, document.root, "merged");

    document_free(&document);
    return is_one_run;
}

int merger_finish(struct merger *merger, struct report **out, struct error *error)
{
    struct report *report = &merger->report;

    for (uint32_t i = 0; i < merger->layout.set.count; i++)
        merger->totals[i].map = &merger->layout.maps[i];
    ids_finish(&merger->ids, report);
    report_add_tables(report, merger->layout.views, merger->totals);
    doubts_note(report);
    report_judge_blindness(report);
    if (merger->incomplete > NAMED_FILES)
        report_add_note(report, "incomplete: so are %zu more files",
                        merger->incomplete - NAMED_FILES);
    if (merger->ranks_repeat)
        report_add_note(report, "a rank is in more than one run, and its values are combined");
    report->is_merged = true;
    *out = report;
    return report->out_of_memory ? error_no_memory(error) : 0;
}

static void leave_to_arena(void *item)
{
    (void)item;
}

void merger_free(struct merger *merger)
{
    if (!merger)
        return;
    vec_for_each (rank, &merger->report.ranks)
        sums_free(rank->tables, merger->layout.set.count);
    sums_free(merger->totals, MAX_MAPS);
    tdestroy(merger->traces, leave_to_arena);
    ids_free(&merger->ids);
    report_free(&merger->report);
    arena_free(&merger->layout.arena);
    free(merger);
}
