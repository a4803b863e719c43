/* Files that name the findings to leave out. docs/race.md gives the format. */
#pragma once

#include "report/race/finding.h"

enum {
    SUPPRESSIONS_VERSION = 1,
    SUPPRESSIONS_FILE_BYTES = 1 << 20,
    SUPPRESSIONS_LINE_BYTES = 4096,
    MAX_SUPPRESSIONS = 1000, /* in all files */
    MAX_CONDITIONS = 16,     /* in one entry */
};

enum condition_subject { ABOUT_FINDING, ABOUT_ONE, ABOUT_OTHER, ABOUT_ALLOCATION };

enum condition_field {
    FIELD_SEVERITY,
    FIELD_ACTION,
    FIELD_KERNEL,
    FIELD_FUNCTION,
    FIELD_SOURCE,
    FIELD_LIBRARY,
    FIELD_VARIABLE,
};

struct condition {
    enum condition_subject subject;
    enum condition_field field;
    const char *glob;
};

struct suppression {
    const char *name, *path;
    uint32_t line;
    struct condition conditions[MAX_CONDITIONS];
    size_t condition_count;
    uint64_t matches;
};

/* Zeroed, it is empty. */
struct suppressions {
    VEC(struct suppression) entries;
    struct arena arena;
};

/* Adds a file's entries. Errors read "PATH:LINE: cause". The path must outlast them. */
int suppressions_load(struct suppressions *suppressions, const char *path, struct error *error);
void suppressions_free(struct suppressions *suppressions);

/* Marks the findings that some entry matches, and counts each entry's matches. False when memory
 * runs out. */
bool suppressions_apply(struct suppressions *suppressions, struct finding_list *findings);

/* A file with an entry for each finding that is not suppressed yet. */
void suppressions_print_for(FILE *out, const struct finding_list *findings);
