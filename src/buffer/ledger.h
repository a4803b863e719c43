/* How an importer knows that a shared buffer still exists.
 *
 * An exporter has one empty file, and holds a record lock on byte 0 and on the byte of each shared
 * buffer's serial number. The kernel drops the locks when the process ends or calls exec, and a
 * child does not inherit them. An importer only tests them, so it can hold up nobody. */
#pragma once

#include <stdbool.h>

#include "buffer/shared_file.h"

struct ledger_entry {
    struct shared_file file;
    int64_t process;
    uint64_t serial;
};

/* The exporter's side. Serial numbers are not used again. */
int ledger_add(struct ledger_entry *out, struct error *error);
void ledger_remove(const struct ledger_entry *entry);
bool ledger_is_own(const struct ledger_entry *entry);

/* The importer's side. All buffers of one exporter share a descriptor. */
struct ledger;

int ledger_open(const struct ledger_entry *entry, struct ledger **out, struct error *error);
void ledger_close(struct ledger *ledger);

/* -ESTALE if the entry was removed, and -EOWNERDEAD if the exporter has ended. Takes no lock. */
int ledger_check(const struct ledger *ledger, const struct ledger_entry *entry,
                 struct error *error);
int ledger_report_removed(const struct ledger_entry *entry, struct error *error);
