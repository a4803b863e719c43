#include "shim/news.h"

#include "base/util.h"
#include "driver/clock.h"
#include "shim/publish.h"

enum { FIRST_INTERVAL_MS = 1000, LAST_INTERVAL_MS = 60000 };

static uint64_t due_ms, interval_ms, last_hash;

/* NULL when memory runs out. */
static char *write_summary(const struct report *report)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (stream) {
        report_print_summary(stream, report);
        fclose(stream);
    }
    return text;
}

static bool has_trouble(const struct report *report)
{
    vec_for_each (kernel, &report->kernels)
        if (kernel->reason)
            return true;
    vec_for_each (note, &report->notes)
        if (strcmp(*note, TRACE_NOTE_RUNNING) != 0)
            return true;
    return report->losses.count;
}

void news_begin(void)
{
    interval_ms = FIRST_INTERVAL_MS;
    due_ms = clock_now_ms() + interval_ms;
    last_hash = 0;
}

void news_tend(void)
{
    struct report report = {0};
    struct trace_result result;

    if (!publish_has_commands() || clock_now_ms() < due_ms)
        return;
    bool is_troubled = !publish_gather(&report, &result, NULL) && has_trouble(&report);

    report.clocks.count = 0; /* they change all the time */
    char *text = is_troubled ? write_summary(&report) : NULL;
    uint64_t hash = text ? hash_bytes(HASH_SEED, text, strlen(text)) : last_hash;

    if (hash != last_hash)
        fprintf(stderr, "warpbee: so far, with a command still running:\n%s", text);
    last_hash = hash;
    free(text);
    report_free(&report);
    interval_ms = min_u64(2 * interval_ms, LAST_INTERVAL_MS);
    due_ms = clock_now_ms() + interval_ms;
}

/* Returns whether there was no sign of CUDA. */
static bool gather_at_end(struct report *report)
{
    struct trace_result result;
    struct error error;

    if (publish_gather(report, &result, &error)) {
        report_add_note(report, "%s", error.text);
        return false;
    }
    if (!result.kernel_count && result.used_cuda)
        report_add_note(report, "no kernel was launched");
    if (!result.complete && !publish_has_commands())
        report_add_note(report, "incomplete: the last values of some process are missing");
    return !result.kernel_count && !result.used_cuda && !result.note_count;
}

void news_conclude(struct meeting_reply *reply)
{
    struct report report = {0};

    reply->saw_nothing = gather_at_end(&report);
    char *text = write_summary(&report);
    const char *shown = text ? text : "warpbee: out of memory for the report\n";
    const char *end = memrchr(shown, '\n', strnlen(shown, sizeof reply->text - 1));

    fputs(shown, stderr);
    snprintf(reply->text, sizeof reply->text, "%.*s", end ? (int)(end + 1 - shown) : 0, shown);
    free(text);
    report_free(&report);
}
