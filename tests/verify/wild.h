/* Seeded random probes that may well be unsafe. */
#pragma once

#include "conformance/trial.h"

/* Fills in a trial that lives in the arena. Most are short programs with jumps to anywhere; the
 * rest are the safe programs of tests/random with a few fields changed. */
int wild_trial(struct arena *arena, uint64_t seed, struct trial *out, struct error *error);

/* Mostly small numbers and those near a power of two. */
uint64_t wild_number(uint64_t *state);

/* The same for programs with records, prints and a hash map. They are safe unless damaged. */
int wild_events_trial(struct arena *arena, uint64_t seed, bool damaged, struct trial *out,
                      struct error *error);
