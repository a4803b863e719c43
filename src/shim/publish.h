/* The trace that started commands share. It is made when the first one asks, so that it has all the
 * probes, and made anew if they change between commands. The maps keep their content. */
#pragma once

#include "shim/shim.h"

/* A command is about to run. The locator is good until publish_end. */
int publish_begin(const char **locator, struct error *error);
void publish_end(void);

bool publish_is_active(void);
void publish_note_change(const struct served_program *program, bool is_attached);

/* Takes the maps out of the trace, if there is one. False while a command runs. */
bool publish_withdraw(void);

/* What the user should know of the commands so far, in lines for a terminal; NULL when memory runs
 * out. The caller frees it. */
char *publish_report(bool *saw_nothing);
