/* Members may be added within a version, but none removed or given another meaning. Addresses are
 * strings, since JavaScript's numbers cannot hold all of them. */
#include <inttypes.h>
#include <sys/wait.h>

#include "report/escape.h"
#include "report/race/race_report.h"

enum { JSON_VERSION = 1 };

/* `before` is the punctuation and the member's name. */
static void print_text(FILE *out, const char *before, const char *text)
{
    fputs(before, out);
    escape_json(out, text);
}

static void print_number(FILE *out, const char *before, bool is_known, uint64_t number)
{
    fputs(before, out);
    if (is_known)
        fprintf(out, "%" PRIu64, number);
    else
        fputs("null", out);
}

static void print_triple(FILE *out, const char *before, bool is_known, const uint32_t index[3])
{
    fputs(before, out);
    if (is_known)
        fprintf(out, "[%u, %u, %u]", index[0], index[1], index[2]);
    else
        fputs("null", out);
}

static void print_source(FILE *out, const struct code_frame *frame)
{
    print_text(out, "\"file\": ", frame->file);
    print_number(out, ", \"line\": ", frame->file, frame->line);
    print_text(out, ", \"function\": ", frame->function.full);
}

static void print_place_members(FILE *out, const struct code_place *place)
{
    print_source(out, code_place_headline(place));
    print_number(out, ", \"frame\": ", place->count, place->headline);
    fputs(", \"stack\": [", out);
    for (size_t i = 0; i < place->count; i++) {
        const struct code_frame *frame = place->frames[i];

        fputs(i ? ",\n      {" : "\n      {", out);
        print_source(out, frame);
        print_text(out, ", \"library\": ", frame->library);
        fprintf(out, ", \"offset\": %" PRIu64 ", \"inlined\": %s, \"python\": %s}", frame->offset,
                frame->is_inlined ? "true" : "false", frame->is_script ? "true" : "false");
    }
    fputc(']', out);
}

static void print_place(FILE *out, const char *before, const struct code_place *place)
{
    fprintf(out, "%s%s", before, place->count ? "{" : "null");
    if (place->count) {
        print_place_members(out, place);
        fputc('}', out);
    }
}

static void print_kernel(FILE *out, const struct found_access *access)
{
    if (!access->in_kernel) {
        fputs("null", out);
        return;
    }
    print_text(out, "{\"name\": ", access->kernel.mangled);
    print_text(out, ", \"demangled\": ", access->kernel.full);
    print_text(out, ", \"backend\": ",
               access->opcode ? backend_name(access->through_ptx ? BACKEND_PTX : BACKEND_SASS)
                              : NULL);
    print_number(out, ", \"offset\": ", access->opcode,
                 code_place_headline(&access->place)->offset);
    print_text(out, ", \"opcode\": ", access->opcode);
    print_triple(out, ", \"block\": ", access->has_block, access->block);
    print_triple(out, ", \"thread\": ", access->has_thread, access->thread);
    fputc('}', out);
}

static void print_stream(FILE *out, const struct found_access *access)
{
    static const char *const kinds[] = {
        [STREAM_LEGACY] = "legacy",
        [STREAM_PER_THREAD] = "per_thread",
        [STREAM_BLOCKING] = "blocking",
        [STREAM_NON_BLOCKING] = "non_blocking",
    };

    if (access->stream_role)
        fprintf(out, "{\"handle\": \"0x%" PRIx64 "\", \"kind\": \"%s\"}", access->stream,
                kinds[access->stream_role]);
    else
        fputs("null", out);
}

static void print_access(FILE *out, const struct found_access *access, uint32_t process)
{
    print_text(out, "\n    {\"action\": ", action_name(access->action));
    print_text(out, ", \"access\": ", access->writes ? "write" : "read");
    print_text(out, ", \"atomic\": ", scope_name(access->scope));
    print_text(out, ", \"call\": ", access->call);
    print_number(out, ", \"device\": ", access->device != RACE_HOST, access->device);
    fputs(", \"stream\": ", out);
    print_stream(out, access);
    print_number(out, ", \"graph_node\": ", access->graph_node, access->graph_node);
    print_number(out, ", \"process\": ", true, process);
    print_number(out, ", \"host_thread\": ", access->host_thread, access->host_thread);
    fputs(",\n     \"kernel\": ", out);
    print_kernel(out, access);
    fputs(",\n     ", out);
    print_place_members(out, &access->place);
    print_place(out, ",\n     \"enqueued_at\": ", &access->enqueued);
    fputc('}', out);
}

static void print_finding(FILE *out, const struct found_pair *finding)
{
    const struct found_allocation *allocation = &finding->allocation;

    fprintf(out,
            "\n  {\"severity\": \"%s\", \"count\": %" PRIu64 ", \"address\": \"0x%" PRIx64
            "\", \"offset\": %" PRIu64,
            severity_name(finding->is_race), finding->count, finding->address,
            finding->address - allocation->start);
    print_text(out, ",\n   \"advice\": ", finding->advice);
    fputs(",\n   \"accesses\": [", out);
    print_access(out, &finding->accesses[0], finding->process);
    fputc(',', out);
    print_access(out, &finding->accesses[1], finding->process);
    fprintf(out,
            "],\n   \"allocation\": {\"kind\": \"%s\", \"start\": \"0x%" PRIx64
            "\", \"size\": %" PRIu64,
            memory_kind_name(allocation->kind), allocation->start, allocation->size);
    print_text(out, ", \"variable\": ", allocation->variable.full);
    print_text(out, ", \"call\": ", allocation->call);
    print_place(out, ",\n     \"made_at\": ", &allocation->place);
    fputs("}}", out);
}

static const char *name_verdict(const struct race_report *report)
{
    if (report->races)
        return "races";
    if (report->unguaranteed)
        return "unguaranteed";
    return report->unchecked.count ? "incomplete" : "clean";
}

static void print_summary(FILE *out, const struct race_report *report)
{
    int status = report->wait_status;

    fprintf(out,
            "{\"format\": \"warpbee-race\", \"version\": %d, \"verdict\": \"%s\", \"complete\": "
            "%s,\n \"races\": %zu, \"unguaranteed\": %zu, \"suppressed\": %zu,\n"
            " \"command\": {\"arguments\": [",
            JSON_VERSION, name_verdict(report), report->unchecked.count ? "false" : "true",
            report->races, report->unguaranteed, report->suppressed);
    for (size_t i = 0; report->command[i]; i++)
        print_text(out, i ? ", " : "", report->command[i]);
    print_number(out, "], \"status\": ", WIFEXITED(status), WEXITSTATUS(status));
    print_number(out, ", \"signal\": ", WIFSIGNALED(status), WTERMSIG(status));
    fprintf(out,
            "},\n \"checked\": {\"processes\": %u, \"kernels\": %u, \"launches\": %" PRIu64
            ", \"transfers\": %" PRIu64 ", \"host_accesses\": %" PRIu64 "},\n",
            report->processes, report->probed_kernels, report->tallies[TALLY_LAUNCHES],
            report->tallies[TALLY_TRANSFERS], report->tallies[TALLY_HOST_ACCESSES]);
}

void race_report_print_json(FILE *out, const struct race_report *report)
{
    print_summary(out, report);
    fputs(" \"unchecked\": [", out);
    vec_for_each (line, &report->unchecked) {
        fputs(line == report->unchecked.items ? "" : ",", out);
        print_text(out, "\n  {\"what\": ", line->what);
        print_number(out, ", \"count\": ", line->count, line->count);
        fputc('}', out);
    }
    fputs("],\n \"findings\": [", out);
    for (size_t i = 0; i < report->races + report->unguaranteed; i++) {
        fputs(i ? "," : "", out);
        print_finding(out, &report->findings.all.items[i]);
    }
    fputs("],\n \"suppressions\": [", out);
    vec_for_each (entry, &report->suppressions.entries) {
        fputs(entry == report->suppressions.entries.items ? "" : ",", out);
        print_text(out, "\n  {\"name\": ", entry->name);
        print_text(out, ", \"file\": ", entry->path);
        fprintf(out, ", \"line\": %u, \"findings\": %" PRIu64 "}", entry->line, entry->matches);
    }
    fputs("],\n \"notes\": [", out);
    vec_for_each (note, &report->base.notes)
        print_text(out, note == report->base.notes.items ? "\n  " : ",\n  ", *note);
    fputs("]}\n", out);
}
