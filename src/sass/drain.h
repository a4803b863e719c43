/* Makes a thread's registers safe to reuse at an EXIT or another site.
 *
 * A compiler gives no barrier to an instruction whose registers it never touches again, or that a
 * later one in the same in-order queue covers. Such an instruction can still read or write
 * registers long after it was issued. Sending one with a barrier down each queue brings them all
 * in. */
#pragma once

#include <stdbool.h>

#include "sass/word.h"

/* What can be in flight beside global, local and shared accesses, which are always drained. */
struct stragglers {
    bool tensor_result, math_result;
};

/* Looks at the first count words, and gives a barrier to those that no drain can follow. */
struct stragglers sass_find_stragglers(sass_text *text, size_t count);

/* Whatever follows must wait for all barriers. False when memory runs out. */
bool sass_append_drain(sass_text *text, struct stragglers found);
