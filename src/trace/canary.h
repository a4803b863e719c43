/* The self-test: a small kernel is compiled by the driver, given counting probes, run and checked.
 * The agent passes it before it trusts a splice on a GPU; `warpbee doctor` shows it. */
#pragma once

#include "abi/backend.h"
#include "driver/driver.h"

#define CANARY_KERNEL "warpbee_canary"

/* Runs in the current context, on a stream of its own.
 * Fails with -EILSEQ if spliced code was refused or misbehaved, and with another code if the test
 * could not be run. Its module and 2 KiB of memory stay until the context ends, since freeing
 * them would wait for the application's kernels. */
int canary_run(const struct driver *driver, enum backend backend, struct error *error);
