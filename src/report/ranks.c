#include "report/ranks.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "abi/map_bytes.h"
#include "report/escape.h"
#include "report/layout.h"
#include "trace/origins.h"

/* As nvidia-smi writes it, but for its "GPU-". NULL if it is not known. */
static const char *spell_uuid(struct arena *arena, const uint8_t *uuid)
{
    char text[2 * ORIGIN_UUID_BYTES + 5], *end = text;

    if (bytes_are_zero(uuid, ORIGIN_UUID_BYTES))
        return NULL;
    for (int i = 0; i < ORIGIN_UUID_BYTES; i++)
        end += sprintf(end, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x", uuid[i]);
    return arena_strdup(arena, text);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

static uint64_t hash_program(uint64_t hash, const struct ir_program *program)
{
    return hash_bytes(hash, program->insns, program->insn_count * sizeof *program->insns);
}

/* What the probes do and where, but not what they are called. */
static uint64_t hash_probes(const struct trace_plan *plan)
{
    uint64_t hash = hash_text(HASH_SEED, plan->only);

    for (size_t i = 0; i < plan->probe_count; i++) {
        const struct splice_probe *probe = &plan->probes[i];

        hash = hash_program(hash_text(hash + probe->kind, probe->patterns), &probe->program);
        for (uint32_t variant = 0; variant < probe->variants.count; variant++)
            hash = hash_program(hash, &probe->variants.programs[variant]);
    }
    for (size_t i = 0; i < plan->host_probe_count; i++) {
        const struct probe *probe = &plan->host_probes[i];

        hash = hash_bytes(hash_text(hash + probe->host_call, probe->patterns), probe->program.slots,
                          probe->program.slot_count * sizeof *probe->program.slots);
    }
    return hash;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

int report_rank_compare(const void *a, const void *b)
{
    const struct report_rank *left = a, *right = b;
    int order = compare_texts(left->host, right->host);

    if (left->job.rank != right->job.rank)
        return left->job.rank < right->job.rank ? -1 : 1;
    if (!order && left->device != right->device)
        return left->device < right->device ? -1 : 1;
    if (!order)
        order = compare_texts(left->uuid, right->uuid);
    return order ? order : (left->job.size > right->job.size) - (left->job.size < right->job.size);
}

static void add_origin(struct report *report, struct report_rank rank,
                       const struct traced_origin *origin)
{
    rank.job = origin->where.job;
    rank.device = origin->where.device;
    rank.uuid = spell_uuid(&report->arena, origin->where.uuid);
    rank.complete = origin->complete && !origin->is_blurred;
    rank.tables = origin->tables;
    report->out_of_memory |= !vec_push(&report->ranks, rank);
    if (origin->is_blurred)
        report_add_note(report, "ended contexts were folded together, so the values of single "
                                "ranks and GPUs may be wrong; the totals are not affected");
}

void report_add_ranks(struct report *report, const struct trace_client *trace)
{
    struct utsname machine = {0};
    struct traced_origin *origins;
    size_t count;

    uname(&machine);
    /* The token itself opens the trace. */
    struct report_trace identity = {hash_text(HASH_SEED, trace->locator.token),
                                    hash_probes(&trace->plan)};
    struct report_rank own = {arena_strdup(&report->arena, machine.nodename), job_rank_of_process(),
                              .device = DEVICE_NONE, .complete = report->complete};

    report->out_of_memory |= origins_collect(trace, &report->arena, &origins, &count) ||
                             !own.host || !vec_push(&report->traces, identity);
    for (size_t i = 0; i < count; i++)
        add_origin(report, own, &origins[i]);
    report->out_of_memory |= !count && !vec_push(&report->ranks, own);
    if (report->ranks.count == 1)
        report->ranks.items[0].complete = report->complete;
    else if (report->ranks.count)
        qsort(report->ranks.items, report->ranks.count, sizeof own, report_rank_compare);
    if (trace->shared->overflowed[SHARED_ORIGINS])
        report_add_note(report, "past %d pairs of a rank and a GPU, counts are in the totals only",
                        SHARED_MAX_ORIGINS);
}

void report_of_rank(const struct report *whole, const struct report_rank *rank, struct report *out)
{
    *out = (struct report){
        .complete = rank->complete, .shows_private = whole->shows_private, .style = whole->style};
    out->is_blind = whole->is_blind;
    out->kernels = whole->kernels;
    out->sites = whole->sites;
    out->ranges = whole->ranges;
    vec_for_each (global, &whole->globals)
        if (rank->tables[global->map_index].map)
            out->out_of_memory |= !vec_push(&out->globals, *global);
    vec_for_each (map, &whole->maps)
        if (rank->tables[map->map_index].map)
            out->out_of_memory |= !vec_push(&out->maps, *map);
    report_add_tables(out, whole->views, rank->tables);
}

void report_free_rank(struct report *part)
{
    memset(&part->kernels, 0, sizeof part->kernels);
    memset(&part->sites, 0, sizeof part->sites);
    memset(&part->ranges, 0, sizeof part->ranges);
    report_free(part);
}

static void print_optional(FILE *out, const char *name, int32_t number, bool is_known)
{
    if (is_known)
        fprintf(out, ", \"%s\": %d", name, number);
    else
        fprintf(out, ", \"%s\": null", name);
}

static void print_rank(FILE *out, const struct report *report, const struct report_rank *rank)
{
    struct report part;

    fputs("\n  {\"host\": ", out);
    escape_json(out, rank->host);
    print_optional(out, "rank", rank->job.rank, rank->job.rank != RANK_NONE);
    print_optional(out, "world_size", rank->job.size, rank->job.size);
    print_optional(out, "device", rank->device, rank->device != DEVICE_NONE);
    fputs(", \"uuid\": ", out);
    escape_json(out, rank->uuid);
    if (rank->tables && report->ranks.count > 1) {
        fputs(",\n", out);
        report_of_rank(report, rank, &part);
        report_print_values_json(out, &part);
        report_free_rank(&part);
    } else {
        fputc(',', out);
    }
    fprintf(out, " \"complete\": %s}",
            rank->complete && (report->complete || report->ranks.count > 1) ? "true" : "false");
}

void report_print_ranks_json(FILE *out, const struct report *report)
{
    if (report->is_merged)
        fputs(" \"merged\": true,\n", out);
    fputs(" \"ranks\": [", out);
    vec_for_each (rank, &report->ranks) {
        fputs(rank == report->ranks.items ? "" : ",", out);
        print_rank(out, report, rank);
    }
    fputs("],\n \"traces\": [", out);
    vec_for_each (trace, &report->traces)
        fprintf(out, "%s\n  {\"id\": \"%016" PRIx64 "\", \"probes\": \"%016" PRIx64 "\"}",
                trace == report->traces.items ? "" : ",", trace->id, trace->probes);
    fputs("],\n", out);
    if (!report->map_set)
        return;
    fputs(" \"layout\": ", out);
    layout_print_json(out, report->map_set, report->views);
    fputs(",\n", out);
}
