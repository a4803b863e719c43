/* How `warpbee load` instructs the shim, and how `warpbee start` meets it.
 *
 * A loader listens on an abstract socket, which is in no file system and ends with its process.
 * `start` sends MEETING_BEGIN, runs its command and sends MEETING_END; each gets one reply. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/backend.h"
#include "verify/verify.h"

/* bpftime's way to keep sessions apart: loaders and commands meet if they agree on its value. */
#define MEETING_GROUP_VARIABLE "BPFTIME_GLOBAL_SHM_NAME"

/* A program for kprobe/__directly_run is attached to the kernel of this and its name, which
 * `warpbee direct` launches. */
#define MEETING_DIRECT_PREFIX "directly_run_"

enum { MEETING_VERSION = 1, MEETING_TEXT_BYTES = 32 << 10 };
enum meeting_step { MEETING_BEGIN = 1, MEETING_END };

struct meeting_request {
    uint32_t version, step;
    uint64_t patience_ms;                 /* for the loader to attach something */
    uint64_t stderr_device, stderr_inode; /* so that one terminal gets the report once */
};

struct meeting_reply {
    bool failed;
    bool saw_nothing; /* no command has used CUDA */
    /* Why it failed; else the trace's locator, or at the end the report. It is sent up to its NUL.
     */
    char text[MEETING_TEXT_BYTES];
};

/* These give a socket or a negative errno. Both ends must be of one user. None blocks. */
int meeting_listen(void);
int meeting_accept(int listener);
int meeting_connect(pid_t loader);

bool meeting_send_reply(int socket, const struct meeting_reply *reply);
/* 0, -ETIMEDOUT, or -EPIPE if the loader is gone. */
int meeting_ask(int socket, const struct meeting_request *request, int timeout_ms,
                struct meeting_reply *reply);

/* The verifier's options travel in the environment. The first is false when memory runs out. */
bool meeting_put_options(const struct verify_options *options, enum backend backend);
struct verify_options meeting_get_options(void);
enum backend meeting_get_backend(void);
