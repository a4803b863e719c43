#include "sass/listing.h"

#include <ctype.h>
#include <string.h>

#include "support/test.h"

enum { INSN_BYTES = 16, MAX_COLUMNS = 300, REGISTER_PANEL = 0, PREDICATE_PANEL = 1 };

/* A panel's heading has its registers' numbers written downwards, a digit in each line. */
struct panel {
    int index; /* among the panels, or -1 */
    int numbers[MAX_COLUMNS];
};

static const char *panel_text(const char *line, int index)
{
    const char *at = index < 0 ? NULL : strstr(line, "// |");

    for (int i = 0; at && i <= index; i++)
        if ((at = strchr(at, '|')))
            at++;
    return at;
}

static void read_heading(const char *line, struct panel panels[2])
{
    static const char *const titles[] = {" GPR ", " PRED "};

    for (int i = 0; i < 2; i++) {
        const char *title = strstr(line, titles[i]), *text = panel_text(line, panels[i].index);

        if (title) {
            panels[i].index = -1;
            for (const char *at = line; at < title; at++)
                panels[i].index += *at == '|';
            memset(panels[i].numbers, -1, sizeof panels[i].numbers);
        } else if (text) {
            for (int *number = panels[i].numbers; *text != '|'; text++, number++)
                if (isdigit(*text))
                    *number = (*number < 0 ? 0 : *number * 10) + *text - '0';
        }
    }
}

static void add(struct sass_set *set, int panel, int number)
{
    if (panel == PREDICATE_PANEL)
        set->predicates |= 1 << number;
    else
        sass_set_add(set, number);
}

/* The life ranges leave out PR, and show a load's source predicate as a result too. */
static void correct(struct listed_insn *insn)
{
    const char *last = strrchr(insn->text, ',');
    uint8_t mask = last ? strtoul(last + 1, NULL, 16) & SASS_ALL_PREDICATES : 0;

    if (strstr(insn->text, "P2R") && strstr(insn->text, " PR,"))
        insn->read.predicates |= mask;
    if (strstr(insn->text, "R2P") && strstr(insn->text, " PR,"))
        insn->written.predicates |= mask;
    if (strstr(insn->text, "], P") || strstr(insn->text, "], !P"))
        insn->written.predicates = 0;
}

static void read_insn(const char *line, const char *text, const struct panel panels[2],
                      struct listed_insn *insn)
{
    text += strspn(text, " ");
    snprintf(insn->text, sizeof insn->text, "%.*s", (int)strcspn(text, ";"), text);
    for (int i = 0; i < 2; i++) {
        const char *mark = panel_text(line, panels[i].index);

        for (const int *number = panels[i].numbers; mark && *mark != '|'; mark++, number++) {
            if (*number >= 0 && strchr("vx", *mark))
                add(&insn->read, i, *number);
            if (*number >= 0 && strchr("^x", *mark))
                add(&insn->written, i, *number);
            if (*number >= 0 && strchr("vx:", *mark))
                add(&insn->live_before, i, *number);
        }
    }
    correct(insn);
}

bool listing_next(struct listing *listing)
{
    static const char section[] = "\t.section\t", address[] = "        /*";
    struct panel panels[2] = {{.index = -1}, {.index = -1}};
    bool started = false, in_heading = true;

    listing->insns.count = 0;
    while (listing->holds_line || getline(&listing->line, &listing->line_size, listing->file) > 0) {
        const char *line = listing->line;

        listing->holds_line = false;
        if (!strncmp(line, section, strlen(section))) {
            if (started)
                return listing->holds_line = true;
            free(listing->section);
            line += strlen(section);
            listing->section = strndup(line, strcspn(line, ","));
            started = true;
        } else if (!strncmp(line, address, strlen(address))) {
            size_t at = strtoul(line + strlen(address), NULL, 16) / INSN_BYTES;

            assert_non_null(vec_extend(&listing->insns, at + 1 - listing->insns.count));
            read_insn(line, strstr(line, "*/") + 2, panels, &listing->insns.items[at]);
        } else if (in_heading && strstr(line, "// |")) {
            read_heading(strstr(line, "// |"), panels);
            in_heading = !strchr(line, '#');
        }
    }
    if (started)
        return true;
    free(listing->line);
    free(listing->section);
    vec_free(&listing->insns);
    return false;
}
