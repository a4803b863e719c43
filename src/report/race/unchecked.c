#include "report/race/unchecked.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "splice/names.h"

__attribute__((format(printf, 3, 4))) static void
add_unchecked(struct race_report *report, uint64_t count, const char *format, ...)
{
    char text[2 * RACE_UNCHECKED_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    vec_for_each (known, &report->unchecked) {
        if (!strcmp(known->what, text)) {
            known->count += count;
            return;
        }
    }
    const char *what = arena_strdup(&report->base.arena, text);

    if (!what || !vec_push(&report->unchecked, (struct unchecked){what, count}))
        report->base.out_of_memory = true;
}

static size_t symbol_length(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static const char *ellipsis(const char *name)
{
    return strlen(name) > REPORT_NAME_BYTES ? "..." : "";
}

/* The checker names a kernel by its symbol. */
static void add_published_line(struct race_report *report, uint64_t count, const char *line)
{
    const char *space = strstr(line, " _Z"), *symbol = space ? space + 1 : "";
    size_t length = symbol_length(symbol);
    char *mangled = length ? strndup(symbol, length) : NULL;
    char *name = mangled ? name_demangle(mangled) : NULL;

    if (name)
        add_unchecked(report, count, "%.*s%.*s%s%s", (int)(symbol - line), line, REPORT_NAME_BYTES,
                      name, ellipsis(name), symbol + length);
    else
        add_unchecked(report, count, "%s", line);
    free(name);
    free(mangled);
}

/* False if a record is damaged. */
static bool read_unchecked(struct race_report *report, const struct shared_memory *shared)
{
    char *line = malloc(SHARED_RECORD_BYTES);
    int size = -ENOENT;

    report->base.out_of_memory |= !line;
    for (uint32_t i = 0; line; i++) {
        size = shared_list_read(shared, SHARED_RACE_UNCHECKED, i, line);
        if (size <= 0 || line[size - 1])
            break;
        add_published_line(report, shared->race.unchecked_counts[i], line);
    }
    free(line);
    return size == -ENOENT;
}

static bool is_named(const struct race_report *report, const struct report_kernel *kernel)
{
    char words[REPORT_NAME_BYTES + 8];

    snprintf(words, sizeof words, " of %.*s", REPORT_NAME_BYTES, kernel->demangled);
    vec_for_each (line, &report->unchecked) {
        const char *found = strstr(line->what, words);

        if (found && !symbol_length(found + strlen(words)))
            return true;
    }
    return false;
}

static void add_kernel_gap(struct race_report *report, const struct report_kernel *kernel,
                           const char *what, const char *why)
{
    if (report->unchecked.count < RACE_MAX_UNCHECKED && !is_named(report, kernel))
        add_unchecked(report, 0, "%s accesses of %.*s%s: %s", what, REPORT_NAME_BYTES,
                      kernel->demangled, ellipsis(kernel->demangled), why);
}

/* The checker names these at each launch that it sees, but the agent may know of more. The driver's
 * printf, assert and malloc keep to memory of their own. */
static void add_kernel_gaps(struct race_report *report)
{
    vec_for_each (kernel, &report->base.kernels) {
        const struct site_coverage *coverage = kernel->coverage;

        if (!kernel->probed)
            add_kernel_gap(report, kernel, "all",
                           kernel->reason ? kernel->reason : "it is not probed");
        for (size_t i = 0; coverage && i < coverage->uncovered_count; i++)
            if (strcmp(coverage->uncovered[i].reason, SITE_DRIVER_CALL) != 0)
                add_kernel_gap(report, kernel, coverage->uncovered[i].opcode,
                               coverage->uncovered[i].reason);
    }
}

static void add_full_lists(struct race_report *report, const _Atomic uint32_t *overflowed)
{
    if (overflowed[SHARED_RACE_FINDINGS])
        add_unchecked(report, 0, "findings that came after the list of them was full");
    if (overflowed[SHARED_RACE_UNCHECKED])
        add_unchecked(report, 0, "more, for which this list had no room");
    if (overflowed[SHARED_PROBED] || overflowed[SHARED_UNPROBED] || overflowed[SHARED_FUNCTIONS] ||
        overflowed[SHARED_COVERAGE])
        add_unchecked(report, 0, "kernels that came after the list of them was full");
    if (overflowed[SHARED_RACE_STACKS] || overflowed[SHARED_RACE_FILES] ||
        overflowed[SHARED_RACE_LINES])
        report_add_note(&report->base, "there was no room for every stack");
}

static void add_process_gaps(struct race_report *report, const struct shared_race *race,
                             const struct trace_result *result)
{
    uint32_t unsettled = race->unsettled;

    if (!report->processes && !result->used_cuda)
        add_unchecked(report, 0, "the whole command: no use of CUDA was seen");
    else if (report->processes < max_u64(result->processes, 1))
        add_unchecked(report, max_u64(result->processes, 1) - report->processes,
                      "processes that used CUDA, but in which the checker did not start");
    if (WIFSIGNALED(report->wait_status))
        add_unchecked(report, 0, "the end of the command: signal %d (%s) ended it",
                      WTERMSIG(report->wait_status), strsignal(WTERMSIG(report->wait_status)));
    if (unsettled)
        add_unchecked(report, unsettled, "the last work of processes that died or still run");
    else if (!result->complete)
        add_unchecked(report, 0, "some of the GPU's work: the trace is incomplete");
}

void unchecked_gather(struct race_report *report, const struct shared_memory *shared,
                      const struct trace_result *result, bool is_damaged)
{
    add_process_gaps(report, &shared->race, result);
    is_damaged |= !read_unchecked(report, shared) || report->base.sites.damaged;
    if (is_damaged)
        add_unchecked(report, 0, "what was lost when the command wrote over warpbee's memory");
    add_kernel_gaps(report);
    add_full_lists(report, shared->overflowed);
}
