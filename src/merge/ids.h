/* Each trace numbers its kernels, sites and ranges as it meets them. The merged report numbers them
 * anew, by name. */
#pragma once

#include "merge/document.h"
#include "report/report.h"

enum id_kind { ID_KERNEL, ID_SITE, ID_RANGE, ID_KINDS };

struct id_pair {
    uint32_t own, merged;
};

/* A zeroed one is empty. */
struct ids {
    void *known; /* a tree of struct known_name */
    VEC(struct report_kernel) unprobed;
    VEC(struct id_pair) of_file[ID_KINDS]; /* the file that is being read, sorted */
    bool met_unlisted, met_narrow_field;
};

/* Adds the file's kernels, sites and ranges to the report, unless they are there. */
void ids_read(struct ids *ids, struct document *document, struct report *report);

/* Gives each id in the value its merged number: 0 if the file does not list it. Unions stay as they
 * are, since their member in use is not known. */
void ids_translate(struct ids *ids, const struct value_type *type, uint8_t *bytes);

/* Adds the kernels that have no id, which come last. */
void ids_finish(struct ids *ids, struct report *report);
void ids_free(struct ids *ids);

/* For merge/sites.c. Records the pair, whose merged id becomes that of the name if it has one.
 * True if the name is new. */
bool ids_match(struct ids *ids, struct document *document, enum id_kind kind, const char *name,
               struct id_pair *pair);
void ids_read_sites(struct ids *ids, struct document *document, struct report *report);
