#include "checker/publish.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/agent.h"

static struct shared_memory *_Atomic destination;
static pid_t checked_process;
static _Atomic bool is_unsettled;

bool publish_start(struct race_options *options)
{
    struct shared_memory *shared = agent.trace.shared;

    if (!shared || !shared->race.enabled)
        return false;
    *options = shared->race.options;
    if (!destination) {
        checked_process = getpid();
        shared->race.processes++;
        destination = shared;
    }
    return true;
}

/* The list records its own overflow. */
void publish_unchecked(uint64_t count, const char *format, ...)
{
    struct shared_memory *shared = destination;
    char line[RACE_UNCHECKED_BYTES];
    int saved_errno = errno;
    va_list args;

    if (!shared || !count)
        return;
    va_start(args, format);
    if (vsnprintf(line, sizeof line, format, args) < 0)
        snprintf(line, sizeof line, "%s", format);
    va_end(args);
    int index = shared_list_add(shared, SHARED_RACE_UNCHECKED, line, strlen(line) + 1);

    if (index >= 0)
        shared->race.unchecked_counts[index] += count;
    errno = saved_errno;
}

void publish_tally(enum race_tally tally, uint64_t count)
{
    struct shared_memory *shared = destination;

    if (shared)
        atomic_fetch_add_explicit(&shared->race.tallies[tally], count, memory_order_relaxed);
}

/* A forked child has a copy of the flag, but no share in the count. */
void publish_settled(bool settled)
{
    struct shared_memory *shared = destination;

    if (!shared || is_unsettled != settled || getpid() != checked_process)
        return;
    if (atomic_exchange(&is_unsettled, !settled) == settled)
        shared->race.unsettled += settled ? -1 : 1;
}
