/* Hands findings, and what went unchecked, to warpbee as they arise, so that they outlive a crash.
 */
#pragma once

#include "abi/race_shared.h"

/* Reads the options. False if the process is not under `warpbee race`. */
bool publish_start(struct race_options *options);

/* Publishes what is new in the engine's findings and gaps. Cheap if nothing is. Needs the lock. */
void publish_findings(void);

/* Adds to the count of a line in the report's list of what went unchecked, such as "launches whose
 * footprint did not fit". Any such line keeps the report from saying "no races". Needs no lock. */
void publish_unchecked(uint64_t count, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* What the report says was checked. Needs no lock. */
void publish_tally(enum race_tally tally, uint64_t count);

/* Whether everything that the process has done so far has been judged. One that ends otherwise
 * leaves the report incomplete. Needs no lock. */
void publish_settled(bool settled);
