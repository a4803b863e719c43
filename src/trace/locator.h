/* How agents find the shared memory: "PID:FD:TOKEN" leads to /proc/PID/fd/FD. Only warpbee's user
 * can open that, it vanishes with warpbee, and it needs no inherited descriptor. */
#pragma once

#include <stdbool.h>

enum { LOCATOR_BYTES = 64, LOCATOR_TOKEN_DIGITS = 32 };

struct locator {
    char path[LOCATOR_BYTES];
    char token[LOCATOR_TOKEN_DIGITS + 1];
};

bool locator_parse(const char *text, struct locator *out);

/* Whether the link leads to some trace's memfd. token has room as in struct locator. */
bool locator_read_token(const char *path, char *token);

/* Whether the path leads to the memfd with the token. */
bool locator_is_live(const struct locator *locator);

/* A descriptor of the memfd, or a negative errno. */
int locator_open(const struct locator *locator);
