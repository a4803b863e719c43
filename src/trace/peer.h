/* The other processes that use a trace, and waiting for them. */
#pragma once

#include <sys/types.h>

#include "trace/client.h"

enum peer_state { PEER_RUNNING, PEER_STOPPED, PEER_DEAD };

/* The caller's id for claims. Right in the child of a fork too. */
uint32_t peer_own_pid(const struct trace_client *client);

enum peer_state process_state(pid_t pid);

/* Of a claim's owner. One in another PID namespace counts as running. */
enum peer_state peer_state(const struct trace_client *client, uint64_t claim);

struct peer_wait {
    uint64_t timeout_ms;
    uint64_t start_ns, next_check_ns, stopped_since_ns;
    enum peer_state state; /* as last seen */
};

/* Pauses a little, and at first not at all. False if it is time to give up: the claim's owner is
 * dead, stays stopped, or has used up the time. */
bool peer_wait_on(struct peer_wait *wait, const struct trace_client *client, uint64_t claim);
