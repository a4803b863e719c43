/* The trace that started commands share. It is made when the first one asks, so that it has all the
 * probes, and made anew if they change between commands. The maps keep their content. */
#pragma once

#include "report/report.h"
#include "shim/shim.h"
#include "trace/trace.h"

/* A command is about to run. The locator is good until publish_end. */
int publish_begin(const char **locator, struct error *error);
void publish_end(void);

bool publish_is_active(void);
bool publish_has_commands(void);
void publish_note_change(const struct served_program *program, bool is_attached);

/* Takes the maps out of the trace, if there is one. False while a command runs. */
bool publish_withdraw(void);

/* While it is active: what all its commands have seen so far. */
int publish_gather(struct report *report, struct trace_result *result, struct error *error);
