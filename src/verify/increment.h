/* Repairs "*shared += n". Made by every thread, its loads and stores queue on one cache line and
 * most of them are lost. An atomic add is what the threads would give if they took turns. */
#pragma once

#include "verify/facts.h"

/* Rewrites the steps and uses of each increment whose old and new value nothing else sees. */
int facts_repair_increments(struct facts *facts, const struct machine *machine);
