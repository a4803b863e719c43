/* From an access in watched memory to the host's log, and to the count that ends a watch. */
#pragma once

#include "hostwatch/hostwatch.h"

/* Starts the watch. */
enum hostwatch_method faults_start(void);

/* For a hook of the C library: logs the access if it is the program's and is watched. */
void faults_log_call(uint64_t start, uint64_t size, bool writes, bool is_atomic);

/* Why the log may lack something. */
enum doubt { DOUBT_NONE, DOUBT_UNDECODED, DOUBT_INEXACT, DOUBT_CONTENDED, DOUBTS };

/* Gives each access since the last call. If many came, one stands for several. Needs the lock. */
void faults_take(void (*count)(uint64_t address, uint64_t accesses, enum doubt doubt));
