#include <inttypes.h>

#include "report/escape.h"
#include "report/race/race_report.h"

/* Below the headline. JSON has all. */
enum { CALLERS_WITH_LINES = 3, CALLERS_WITHOUT_LINES = 12 };

enum { ADVICE_COLUMNS = 92 };

struct printer {
    FILE *out;
    const char *folder;
};

static void print_name(FILE *out, const char *name)
{
    size_t length = strnlen(name, REPORT_NAME_BYTES);

    escape_text_bytes(out, name, length);
    if (name[length])
        fputs("...", out);
}

static void print_line(const struct printer *printer, const struct code_frame *frame)
{
    size_t length = printer->folder ? strlen(printer->folder) : 0;
    bool is_below =
        length && !strncmp(frame->file, printer->folder, length) && frame->file[length] == '/';

    escape_text(printer->out, frame->file + (is_below ? length + 1 : 0));
    fprintf(printer->out, ":%u", frame->line);
}

static void print_frame(const struct printer *printer, const struct code_frame *frame)
{
    FILE *out = printer->out;

    if (frame->file) {
        print_line(printer, frame);
    } else {
        escape_text(out, frame->library ? path_last_part(frame->library) : "");
        fprintf(out, "%s0x%" PRIx64, frame->library ? "+" : "", frame->offset);
    }
    if (frame->function.brief) {
        fputs(" in ", out);
        print_name(out, frame->function.brief);
    }
}

static bool is_main(const struct code_frame *frame)
{
    return !frame->is_script && frame->function.brief && !strcmp(frame->function.brief, "main");
}

/* Ends the line, and lists the callers below it. */
static void print_place(const struct printer *printer, const struct code_place *place, int indent)
{
    const struct code_frame *frame = code_place_headline(place);
    enum python_owner least = min_u64(frame->python_owner, PYTHON_PACKAGE);
    size_t shown = 0, limit = frame->file ? CALLERS_WITH_LINES : CALLERS_WITHOUT_LINES;

    if (place->count) {
        fputs(" at ", printer->out);
        print_frame(printer, frame);
    }
    fputc('\n', printer->out);
    for (size_t i = place->headline + 1; i < place->count && !is_main(frame); i++) {
        frame = place->frames[i];
        if ((place->is_users && frame->is_systems) ||
            (place->has_script && frame->python_owner < least))
            continue;
        if (shown++ == limit) {
            fprintf(printer->out, "%*s...\n", indent, "");
            return;
        }
        fprintf(printer->out, "%*sfrom ", indent, "");
        print_frame(printer, frame);
        fputc('\n', printer->out);
    }
}

static void print_instruction(const struct printer *printer, const struct found_access *access)
{
    const struct code_place *place = &access->place;
    const struct code_frame *frame = code_place_headline(place);
    FILE *out = printer->out;

    if (access->kernel.full) {
        fputc(' ', out);
        print_name(out, access->kernel.full);
    }
    if (frame->file) {
        fputs(" at ", out);
        print_line(printer, frame);
    }
    if (frame->is_inlined) {
        fputs("\n      from ", out);
        print_line(printer, place->frames[place->headline + 1]);
    }
    if (access->opcode) {
        fputs("\n    ", out);
        escape_text(out, access->opcode);
        fprintf(out, access->through_ptx ? " at PTX line %" PRIu64 : " at offset 0x%" PRIx64,
                frame->offset);
        if (!frame->file)
            fputs(" or another of its kind", out);
    }
    if (frame->function.mangled &&
        (!access->kernel.mangled || strcmp(frame->function.mangled, access->kernel.mangled) != 0)) {
        fputs(" in ", out);
        print_name(out, frame->function.brief);
    }
    if (access->has_block)
        fprintf(out, ", block (%u,%u,%u)", access->block[0], access->block[1], access->block[2]);
    if (access->has_thread)
        fprintf(out, ", thread (%u,%u,%u)", access->thread[0], access->thread[1],
                access->thread[2]);
    fputc('\n', out);
}

static void print_origin(FILE *out, const struct found_pair *finding,
                         const struct found_access *access)
{
    fputs("    ", out);
    if (access->graph_node)
        fprintf(out, "graph node %u, ", access->graph_node);
    if (access->stream_role == STREAM_LEGACY)
        fputs("default stream, ", out);
    else if (access->stream_role == STREAM_PER_THREAD)
        fputs("per-thread stream, ", out);
    else if (access->stream_role)
        fprintf(out, "%sblocking stream 0x%" PRIx64 ", ",
                access->stream_role == STREAM_NON_BLOCKING ? "non-" : "", access->stream);
    if (access->device != RACE_HOST)
        fprintf(out, "GPU %d, ", access->device);
    if (access->host_thread)
        fprintf(out, "host thread %u of ", access->host_thread);
    fprintf(out, "process %u\n", finding->process);
}

static void print_call(FILE *out, const char *call)
{
    if (call) {
        fputs(" (", out);
        escape_text(out, call);
        fputc(')', out);
    }
}

/* These count as writes, which nobody would call them. */
static bool changes_lifetime(const struct found_access *access)
{
    return access->action == ACTION_ALLOCATE || access->action == ACTION_FREE;
}

static void print_access(const struct printer *printer, const struct found_pair *finding,
                         const struct found_access *access)
{
    FILE *out = printer->out;

    /* On the host, a plain aligned move looks the same as an atomic one. */
    if (access->scope && access->device != RACE_HOST)
        fprintf(out, "  Atomic %s with %s scope by the %s", access->writes ? "write" : "read",
                scope_name(access->scope), action_noun(access->action));
    else if (changes_lifetime(access))
        fputs(access->action == ACTION_FREE ? "  Free" : "  Allocation", out);
    else
        fprintf(out, "  %s by the %s", access->writes ? "Write" : "Read",
                action_noun(access->action));
    if (access->in_kernel) {
        print_instruction(printer, access);
    } else {
        print_call(out, access->action == ACTION_HOST_FUNCTION ? NULL : access->call);
        print_place(printer, &access->place, 6);
    }
    if (access->enqueued.count) {
        fputs(access->graph_node ? "    put into the graph" : "    launched", out);
        print_place(printer, &access->enqueued, 6);
    }
    print_origin(out, finding, access);
}

static void print_memory(const struct printer *printer, const struct found_pair *finding)
{
    const struct found_allocation *allocation = &finding->allocation;
    bool is_variable = allocation->kind == RACE_DEVICE_VARIABLE;
    FILE *out = printer->out;

    fprintf(out, "  Address 0x%" PRIx64 " is at offset %" PRIu64 " in %" PRIu64 " byte%s of %s",
            finding->address, finding->address - allocation->start, allocation->size,
            allocation->size == 1 ? "" : "s",
            is_variable ? "a __device__ variable" : memory_kind_name(allocation->kind));
    fputs(is_variable ? "" : " memory", out);
    if (allocation->variable.full) {
        fputs(is_variable ? ", " : ", the variable ", out);
        print_name(out, allocation->variable.full);
    }
    fputc('\n', out);
    if (allocation->place.count) {
        fputs("    made", out);
        print_call(out, allocation->call);
        print_place(printer, &allocation->place, 6);
    }
}

static void print_party(FILE *out, const char *before, const struct found_access *access)
{
    fprintf(out, "%s%s", before, action_noun(access->action));
    if (!changes_lifetime(access) && access->action != ACTION_MEMSET)
        fputs(access->writes ? " write" : " read", out);
}

static void print_advice(FILE *out, const char *advice)
{
    for (const char *label = "Fix:"; *advice; label = "") {
        const char *space =
            strlen(advice) > ADVICE_COLUMNS ? memrchr(advice, ' ', ADVICE_COLUMNS + 1) : NULL;
        int length = space ? space - advice : (int)strlen(advice);

        fprintf(out, "  %-4s %.*s\n", label, length, advice);
        advice += length + (space != NULL);
    }
}

void finding_print_text(FILE *out, const struct found_pair *finding, size_t number,
                        const char *folder)
{
    const struct printer printer = {out, folder};
    const struct found_access *accesses = finding->accesses;

    fprintf(out, "warpbee: %s %zu", severity_name(finding->is_race), number);
    print_party(out, ": ", &accesses[0]);
    print_party(out, " and ", &accesses[1]);
    if (finding->count > 1)
        fprintf(out, ", %" PRIu64 " times\n", finding->count);
    else
        fputs(", once\n", out);
    print_access(&printer, finding, &accesses[0]);
    print_access(&printer, finding, &accesses[1]);
    print_memory(&printer, finding);
    if (!finding->is_race)
        fputs("  The driver may order these two, but CUDA does not promise it.\n", out);
    print_advice(out, finding->advice);
    fputc('\n', out);
}
