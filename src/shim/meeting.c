#include "shim/meeting.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/util.h"

#define OPTIONS_VARIABLE "WARPBEE_LOAD_OPTIONS"

enum { SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

static socklen_t name_socket(pid_t loader, struct sockaddr_un *address)
{
    const char *group = getenv(MEETING_GROUP_VARIABLE);

    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return offsetof(struct sockaddr_un, sun_path) + 1 +
           snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                    "warpbee-loader-%u-%d-%" PRIx64, geteuid(), loader,
                    hash_bytes(HASH_SEED, group, group ? strlen(group) : 0));
}

static int give_up(int fd, int code)
{
    if (fd >= 0)
        close(fd);
    return -code;
}

/* An abstract socket has no permissions of its own. */
static int check_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid())
        return give_up(fd, EACCES);
    return fd;
}

int meeting_listen(void)
{
    struct sockaddr_un address;
    socklen_t size = name_socket(getpid(), &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN))
        return give_up(fd, errno);
    return fd;
}

int meeting_accept(int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCKET_FLAGS);

    return fd < 0 ? -errno : check_peer(fd);
}

int meeting_connect(pid_t loader)
{
    struct sockaddr_un address;
    socklen_t size = name_socket(loader, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS, 0);

    if (fd < 0 || connect(fd, (struct sockaddr *)&address, size))
        return give_up(fd, errno);
    return check_peer(fd);
}

bool meeting_send_reply(int socket, const struct meeting_reply *reply)
{
    size_t size = offsetof(struct meeting_reply, text) + strlen(reply->text) + 1;

    return send(socket, reply, size, MSG_NOSIGNAL) == (ssize_t)size;
}

int meeting_ask(int socket, const struct meeting_request *request, int timeout_ms,
                struct meeting_reply *reply)
{
    struct pollfd wait = {.fd = socket, .events = POLLIN};

    memset(reply, 0, sizeof *reply);
    if (send(socket, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        return -EPIPE;
    if (!TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms)))
        return -ETIMEDOUT;
    ssize_t size = recv(socket, reply, sizeof *reply, 0);

    reply->text[sizeof reply->text - 1] = '\0';
    return size > 0 ? 0 : -EPIPE;
}

bool meeting_put_options(const struct verify_options *options, enum backend backend)
{
    char text[64];

    snprintf(text, sizeof text, "%" PRIu64 "%s%s,%s", options->budget,
             options->strict ? ",strict" : "", options->no_repair ? ",no-repair" : "",
             backend_name(backend));
    return !setenv(OPTIONS_VARIABLE, text, true);
}

struct verify_options meeting_get_options(void)
{
    const char *given = getenv(OPTIONS_VARIABLE), *text = given ? given : "";

    return (struct verify_options){
        .destructive = true, /* bpftime allows helper 507 */
        .hazards = true,
        .budget = strtoull(text, NULL, 10),
        .strict = strstr(text, ",strict"),
        .no_repair = strstr(text, ",no-repair"),
    };
}

enum backend meeting_get_backend(void)
{
    const char *given = getenv(OPTIONS_VARIABLE), *last = given ? strrchr(given, ',') : NULL;
    enum backend backend = BACKEND_BY_GPU;

    if (last)
        backend_parse(last + 1, &backend, NULL);
    return backend;
}
