#include "trace/locator.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "abi/shared.h"

bool locator_parse(const char *text, struct locator *out)
{
    char pid[11], fd[11];
    int end = 0;

    if (sscanf(text, "%10[0-9]:%10[0-9]:%32[0-9a-f]%n", pid, fd, out->token, &end) != 3)
        return false;
    snprintf(out->path, sizeof out->path, "/proc/%s/fd/%s", pid, fd);
    return !text[end] && strlen(out->token) == LOCATOR_TOKEN_DIGITS;
}

bool locator_read_token(const char *path, char *token)
{
    static const char prefix[] = "/memfd:" SHARED_NAME_PREFIX;
    char target[sizeof prefix - 1 + LOCATOR_TOKEN_DIGITS];

    if (readlink(path, target, sizeof target) != sizeof target ||
        memcmp(target, prefix, sizeof prefix - 1) != 0)
        return false;
    memcpy(token, target + sizeof prefix - 1, LOCATOR_TOKEN_DIGITS);
    token[LOCATOR_TOKEN_DIGITS] = '\0';
    return true;
}

static bool link_has_token(const char *path, const char *token)
{
    char found[LOCATOR_TOKEN_DIGITS + 1];

    return locator_read_token(path, found) && !strcmp(found, token);
}

bool locator_is_live(const struct locator *locator)
{
    return link_has_token(locator->path, locator->token);
}

/* Checks before, so as not to open a stranger's file, and after, in case it changed between. */
int locator_open(const struct locator *locator)
{
    char ours[LOCATOR_BYTES];

    if (!locator_is_live(locator))
        return -ENOENT;
    int fd = open(locator->path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    snprintf(ours, sizeof ours, "/proc/thread-self/fd/%d", fd);
    if (link_has_token(ours, locator->token))
        return fd;
    close(fd);
    return -ENOENT;
}
