/* Entries that hold on another machine: they name no folder and no address. */
#include "report/race/suppressions.h"

enum { GLOB_BYTES = 1024, NO_BREAK_SPACE_END = 0xa0 };

/* What the format would read otherwise becomes ?, which still matches it. */
static void print_glob(FILE *out, const char *text)
{
    size_t length = strnlen(text, GLOB_BYTES);

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = text[i];
        bool at_edge = !i || i + 1 == length, after_space = !i || text[i - 1] == ' ';
        bool is_special = byte < ' ' || byte == 0x7f || (byte == '#' && after_space) ||
                          byte == NO_BREAK_SPACE_END || (at_edge && strchr(" \"'", byte));

        fputc(is_special ? '?' : byte, out);
    }
    if (text[length] || !length)
        fputc('*', out);
}

static void print_condition(FILE *out, const char *prefix, const char *key, const char *value,
                            uint32_t line)
{
    if (!value)
        return;
    fprintf(out, "%s%s = ", prefix, key);
    print_glob(out, value);
    if (line)
        fprintf(out, ":%u", line);
    fputc('\n', out);
}

static void print_place(FILE *out, const char *prefix, const struct code_place *place)
{
    const struct code_frame *frame = code_place_headline(place);

    if (frame->file) {
        print_condition(out, prefix, "source", path_last_part(frame->file), frame->line);
        return;
    }
    print_condition(out, prefix, "function", frame->function.brief, 0);
    if (frame->library)
        print_condition(out, prefix, "library", path_last_part(frame->library), 0);
}

static void print_access(FILE *out, const char *prefix, const struct found_pair *finding, int index)
{
    const struct found_access *access = &finding->accesses[index];

    print_condition(out, prefix, "action", action_name(access->action), 0);
    if (access_is_anonymous(finding, index))
        return;
    if (access_goes_by_launch(access)) {
        print_place(out, prefix, &access->enqueued);
        return;
    }
    print_place(out, prefix, &access->place);
    if (!access->place.count)
        print_condition(out, prefix, "kernel", access->kernel.brief, 0);
    if (!access->place.is_users)
        print_place(out, prefix, &access->enqueued);
}

void suppressions_print_for(FILE *out, const struct finding_list *findings)
{
    size_t number = 0;

    fprintf(out,
            "# For warpbee race --suppressions. Rename each entry to say why it is here.\n"
            "version = %d\n",
            SUPPRESSIONS_VERSION);
    vec_for_each (finding, &findings->all) {
        if (finding->is_suppressed)
            continue;
        if (number++ == MAX_SUPPRESSIONS) {
            fprintf(out, "\n# There were more findings, but %d entries are the limit.\n",
                    MAX_SUPPRESSIONS);
            return;
        }
        fprintf(out, "\n[%s %zu: %s and %s]\n", severity_name(finding->is_race), number,
                action_noun(finding->accesses[0].action), action_noun(finding->accesses[1].action));
        if (!finding->is_race)
            print_condition(out, "", "severity", severity_name(false), 0);
        print_access(out, "", finding, 0);
        print_access(out, "other.", finding, 1);
    }
}
