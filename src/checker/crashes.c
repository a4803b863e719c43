#include "checker/crashes.h"

#include "agent/agent.h"
#include "agent/snapshots.h"
#include "checker/checker.h"
#include "checker/libc_next.h"

/* From inside, the thread may hold a lock that the judging needs. */
void crashes_settle(void)
{
    if (checker_is_running() && !thread_depth_inside && !agent_is_inside())
        snapshots_settle();
}

/* The C library's own calls of abort get past any hook, so its failed assertions need theirs. */
#define DEATHS(X) X(abort) X(__assert_fail) X(__assert_perror_fail)

#define DEATH_HOOK(name)                                             \
    LIBC_FUNCTION(next_##name, name);                                \
    LIBC_HOOK(void, name, (LIBC_WORDS))                              \
    {                                                                \
        crashes_settle();                                            \
        ((libc_call *)libc_find(&next_##name))(LIBC_WORD_VALUES, 0); \
        __builtin_trap();                                            \
    }
DEATHS(DEATH_HOOK)
