#include "shim/server.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "driver/clock.h"
#include "driver/own_thread.h"
#include "shim/attach.h"
#include "shim/meeting.h"
#include "shim/mirror.h"
#include "shim/news.h"
#include "shim/publish.h"
#include "shim/rings.h"

enum { MAX_CLIENTS = 256, BUSY_NAP_MS = 1, NAP_MS = 10, IDLE_NAP_MS = 100 };

enum client_state { CLIENT_GONE, CLIENT_SILENT, CLIENT_WAITING, CLIENT_RUNNING };

struct client {
    enum client_state state;
    int socket;
    uint64_t deadline_ms; /* for the loader to attach */
    struct file_id stderr_id;
};

/* A forked child reads these without the lock, so they never move. */
static int listener = -1;
static struct client clients[MAX_CLIENTS];

static struct meeting_reply reply;

static void drop_client(struct client *client)
{
    client->state = CLIENT_GONE;
    close(client->socket);
}

static void refuse(struct client *client, const char *why)
{
    reply.failed = true;
    snprintf(reply.text, sizeof reply.text, "%s", why);
    meeting_send_reply(client->socket, &reply);
    drop_client(client);
}

static void begin_command(struct client *client)
{
    const char *locator;
    struct error error;

    if (publish_begin(&locator, &error)) {
        shim_say("this loader cannot serve warpbee start: %s", error.text);
        refuse(client, error.text);
        return;
    }
    client->state = CLIENT_RUNNING;
    news_begin();
    mirrors_exchange();
    reply.failed = false;
    snprintf(reply.text, sizeof reply.text, "%s", locator);
    meeting_send_reply(client->socket, &reply);
}

/* By the time that `warpbee start` returns, the loader sees all that the command did. */
static void end_command(struct client *client)
{
    publish_end();
    mirrors_exchange();
    rings_pump();
    news_conclude(&reply);
    reply.failed = false;
    if (file_ids_equal(client->stderr_id, file_id_of(STDERR_FILENO)))
        *reply.text = '\0';
    meeting_send_reply(client->socket, &reply);
    drop_client(client);
}

static void hear_client(struct client *client)
{
    struct meeting_request request = {0};
    ssize_t size = recv(client->socket, &request, sizeof request, 0);

    if (size < 0 && errno == EAGAIN)
        return;
    if (client->state == CLIENT_RUNNING) {
        end_command(client); /* it says so, or has died */
    } else if (size <= 0) {
        drop_client(client);
    } else if (request.version != MEETING_VERSION || request.step != MEETING_BEGIN) {
        refuse(client, "it runs under another version of warpbee");
    } else {
        client->state = CLIENT_WAITING;
        client->deadline_ms = clock_now_ms() + request.patience_ms;
        client->stderr_id = (struct file_id){request.stderr_device, request.stderr_inode};
    }
}

static void admit_clients(void)
{
    struct client *client = clients;

    for (int socket; (socket = meeting_accept(listener)) >= 0;) {
        while (client < clients + MAX_CLIENTS && client->state != CLIENT_GONE)
            client++;
        if (client < clients + MAX_CLIENTS)
            *client = (struct client){.state = CLIENT_SILENT, .socket = socket};
        else
            close(socket);
    }
}

static bool is_ready(void)
{
    struct placed_probe probes[MAX_PROBES];

    return attach_list(probes) && attach_has_settled();
}

/* Returns how long to nap. */
static int serve_once(void)
{
    bool is_awaited = false;

    attach_reap();
    admit_clients();
    for (struct client *client = clients; client < clients + MAX_CLIENTS; client++) {
        if (client->state != CLIENT_GONE)
            hear_client(client);
        if (client->state == CLIENT_WAITING &&
            (is_ready() || clock_now_ms() >= client->deadline_ms))
            begin_command(client);
        is_awaited |= client->state == CLIENT_WAITING;
    }
    mirrors_tend();
    news_tend();
    if (rings_pump())
        return BUSY_NAP_MS;
    return is_awaited || publish_is_active() ? NAP_MS : IDLE_NAP_MS;
}

static void nap(int milliseconds)
{
    struct pollfd sockets[1 + MAX_CLIENTS] = {{.fd = listener, .events = POLLIN}};
    nfds_t count = 1;

    for (const struct client *client = clients; client < clients + MAX_CLIENTS; client++)
        if (client->state != CLIENT_GONE)
            sockets[count++] = (struct pollfd){.fd = client->socket, .events = POLLIN};
    /* Whatever stays ready, the loader gets its turn at the lock. */
    poll(NULL, 0, BUSY_NAP_MS);
    poll(sockets, count, milliseconds - BUSY_NAP_MS);
}

static void *serve(void *unused)
{
    while (!shim_enter(NULL)) {
        own_thread_work();
        int milliseconds = serve_once();

        own_thread_rest();
        shim_leave();
        nap(milliseconds);
    }
    return unused;
}

/* Else a child would hide the loader's death from `warpbee start`. */
static void close_in_child(void)
{
    if (listener >= 0)
        close(listener);
    listener = -1;
    for (struct client *client = clients; client < clients + MAX_CLIENTS; client++)
        if (client->state != CLIENT_GONE)
            drop_client(client);
}

static int start_thread(void)
{
    pthread_t thread;
    int code = own_thread_start(&thread, "warpbee-shim", serve, NULL);

    if (code)
        return code;
    pthread_detach(thread);
    pthread_atfork(NULL, NULL, close_in_child);
    return 0;
}

int server_start(struct error *error)
{
    listener = meeting_listen();
    int code = listener < 0 ? -listener : start_thread();

    if (!code)
        return 0;
    close_in_child();
    return error_set(error, code, "cannot listen for warpbee start: %s", strerror(code));
}

void server_finish(void)
{
    rings_pump();
    if (publish_has_commands())
        news_conclude(&reply);
}
