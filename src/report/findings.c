#include "report/findings.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "report/escape.h"

/* The line table stops counting columns here. */
enum { MAX_COLUMN = 1023 };

static const char *const severity_names[] = {
    [FINDING_ERROR] = "error",
    [FINDING_WARNING] = "warning",
    [FINDING_REPAIRED] = "repaired",
};

static size_t source_length(const struct ebpf_line *line)
{
    return strcspn(line->text, "\r");
}

/* The caret lines up under escapes, tabs and characters of several bytes. */
static void print_caret(FILE *out, const char *source, size_t offset)
{
    char *shown = NULL;
    size_t size;
    FILE *stream = open_memstream(&shown, &size);

    if (!stream)
        return;
    escape_text_bytes(stream, source, offset);
    if (!fclose(stream) && shown) {
        fputs("      | ", out);
        for (size_t i = 0; i < size; i++)
            if ((shown[i] & 0xc0) != 0x80)
                fputc(shown[i] == '\t' ? '\t' : ' ', out);
        fputs("^\n", out);
    }
    free(shown);
}

static void print_source(FILE *out, const struct ebpf_line *line)
{
    size_t indent = strspn(line->text, " \t"), length = source_length(line);
    bool has_column = line->column > indent && line->column <= length && line->column < MAX_COLUMN;

    if (indent >= length)
        return;
    fprintf(out, "%5u | ", line->line);
    escape_text_bytes(out, line->text + indent, length - indent);
    fputc('\n', out);
    print_caret(out, line->text + indent, has_column ? line->column - 1 - indent : 0);
}

static void print_origin(FILE *out, const struct loaded_probe *loaded,
                         const struct finding *finding)
{
    const struct ebpf_line *line = ebpf_program_line(&loaded->probe.program, finding->origin_pc);

    fputs("  origin: ", out);
    if (line) {
        escape_text(out, line->file);
        fprintf(out, ":%u", line->line);
    } else {
        fprintf(out, "instruction %u", finding->origin_pc);
    }
    fprintf(out, ": %s\n", finding->origin);
}

static void print_finding(FILE *out, const struct loaded_probe *loaded,
                          const struct finding *finding)
{
    const struct ebpf_line *line = ebpf_program_line(&loaded->probe.program, finding->pc);

    escape_text(out, line ? line->file : loaded->path);
    if (line)
        fprintf(out, ":%u", line->line);
    fprintf(out, ": %s: ", severity_names[finding->severity]);
    if (!line) {
        escape_text(out, loaded->probe.name);
        fprintf(out, ", instruction %u: ", finding->pc);
    }
    escape_text(out, finding->text);
    fprintf(out, " [%s]\n", finding->tag);
    if (line)
        print_source(out, line);
    if (finding->origin)
        print_origin(out, loaded, finding);
    if (finding->cost_text)
        fprintf(out, "  cost: about %.*f us per million threads%s; %s\n",
                finding->cost_us < 10 ? 2 : 0, finding->cost_us,
                probe_runs_at_sites(loaded->probe.kind) ? " that pass a site" : "",
                finding->cost_text);
    if (finding->advice)
        fprintf(out, "  advice: %s\n", finding->advice);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* Probes that share a function share its findings. Without memory, one may be printed twice. */
static bool printed_before(void **printed, const struct loaded_probe *loaded,
                           const struct finding *finding)
{
    char *text = NULL, **kept = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return false;
    print_finding(stream, loaded, finding);
    if (!fclose(stream) && text)
        kept = (char **)tsearch(text, printed, compare_texts);
    if (kept && *kept == text)
        return false;
    free(text);
    return kept;
}

void findings_print_text(FILE *out, const struct probe_set *set, bool with_repairs)
{
    void *printed = NULL;

    for (size_t i = 0; i < set->probes.count; i++) {
        const struct loaded_probe *loaded = &set->probes.items[i];

        for (uint32_t j = 0; j < loaded->verdict.finding_count; j++) {
            const struct finding *finding = &loaded->verdict.findings[j];

            if ((with_repairs || finding->severity != FINDING_REPAIRED) &&
                !printed_before(&printed, loaded, finding))
                print_finding(out, loaded, finding);
        }
    }
    tdestroy(printed, free);
}

void findings_print_verdicts(FILE *out, const struct probe_set *set)
{
    for (size_t i = 0; i < set->probes.count; i++) {
        const struct loaded_probe *loaded = &set->probes.items[i];

        escape_text(out, loaded->probe.name);
        fputs(loaded->verdict.accepted ? ": accepted" : ": rejected", out);
        if (loaded->verdict.max_instructions)
            fprintf(out, "; a thread runs at most %" PRIu64 " instructions",
                    loaded->verdict.max_instructions);
        fputc('\n', out);
    }
}

static void print_member(FILE *out, const char *name, const char *text)
{
    fprintf(out, ", \"%s\": ", name);
    escape_json(out, text);
}

static void print_place_json(FILE *out, const struct loaded_probe *loaded, uint32_t pc)
{
    const struct ebpf_line *line = ebpf_program_line(&loaded->probe.program, pc);

    print_member(out, "file", line ? line->file : loaded->path);
    fprintf(out, ", \"line\": %u, \"column\": %u, \"instruction\": %u", line ? line->line : 0,
            line ? line->column : 0, pc);
    print_member(out, "source", line ? line->text : NULL);
}

static void print_finding_json(FILE *out, const struct loaded_probe *loaded,
                               const struct finding *finding)
{
    fprintf(out, "{\"severity\": \"%s\"", severity_names[finding->severity]);
    print_member(out, "tag", finding->tag);
    print_member(out, "text", finding->text);
    print_member(out, "probe", loaded->probe.name);
    print_place_json(out, loaded, finding->pc);
    if (finding->origin) {
        fputs(", \"origin\": {\"text\": ", out);
        escape_json(out, finding->origin);
        print_place_json(out, loaded, finding->origin_pc);
        fputc('}', out);
    } else {
        print_member(out, "origin", NULL);
    }
    if (finding->cost_text) {
        fprintf(out, ", \"cost\": {\"us_per_million_threads\": %.3f", finding->cost_us);
        print_member(out, "text", finding->cost_text);
        fputc('}', out);
    } else {
        print_member(out, "cost", NULL);
    }
    print_member(out, "advice", finding->advice);
    fputc('}', out);
}

static void print_verdict_json(FILE *out, const struct loaded_probe *loaded)
{
    fprintf(out, "{\"accepted\": %s", loaded->verdict.accepted ? "true" : "false");
    print_member(out, "name", loaded->probe.name);
    print_member(out, "section", loaded->probe.section);
    if (loaded->verdict.max_instructions)
        fprintf(out, ", \"max_instructions\": %" PRIu64, loaded->verdict.max_instructions);
    else
        print_member(out, "max_instructions", NULL);
    fputc('}', out);
}

void findings_print_json(FILE *out, const struct probe_set *set)
{
    const char *separator = "";

    fprintf(out, "{\"version\": 1, \"accepted\": %s, \"probes\": [",
            probe_set_accepted(set) ? "true" : "false");
    for (size_t i = 0; i < set->probes.count; i++) {
        fputs(i ? ",\n " : "\n ", out);
        print_verdict_json(out, &set->probes.items[i]);
    }
    fputs("], \"findings\": [", out);
    for (size_t i = 0; i < set->probes.count; i++) {
        const struct loaded_probe *loaded = &set->probes.items[i];

        for (uint32_t j = 0; j < loaded->verdict.finding_count; j++, separator = ",") {
            fprintf(out, "%s\n ", separator);
            print_finding_json(out, loaded, &loaded->verdict.findings[j]);
        }
    }
    fputs("]}\n", out);
}
