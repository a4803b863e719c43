#include "buffer/peer.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "buffer/rig.h"

struct peer peer_start(char *variable)
{
    int sockets[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);
    pid_t process = fork();

    if (!process) {
        if (variable)
            putenv(variable);
        dup2(sockets[1], STDIN_FILENO);
        execl("/proc/self/exe", "peer", "serve", NULL);
        _exit(1);
    }
    close(sockets[1]);
    return (struct peer){process, sockets[0]};
}

struct answer peer_ask(struct peer peer, struct order order)
{
    struct answer answer;

    assert_int_equal(send(peer.socket, &order, sizeof order, MSG_NOSIGNAL), sizeof order);
    assert_int_equal(read(peer.socket, &answer, sizeof answer), sizeof answer);
    return answer;
}

void peer_kill(struct peer peer)
{
    siginfo_t ending;

    assert_int_equal(kill(peer.process, SIGKILL), 0);
    assert_int_equal(waitid(P_PID, peer.process, &ending, WEXITED | WNOWAIT), 0);
}

void peer_end(struct peer peer)
{
    int status = -1;

    close(peer.socket);
    waitpid(peer.process, &status, 0);
    assert_true(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

/* Like a data loader's worker: it has all its parent's descriptors, and lasts as the socket does.
 */
static int leave_child(void)
{
    pid_t child = fork();

    if (child)
        return child < 0;
    poll(&(struct pollfd){STDIN_FILENO, POLLRDHUP, 0}, 1, -1);
    _exit(0);
}

static int obey(const struct order *order, struct wbee_buffer **buffer)
{
    switch (order->verb) {
    case ORDER_CREATE:
        return wbee_buffer_create(PEER_BUFFER_BYTES, order->placement, 0, buffer);
    case ORDER_OPEN:
        return wbee_buffer_open(&order->id, buffer);
    case ORDER_FILL:
        return fill(*buffer, order->seed);
    case ORDER_COMPARE:
        return holds(*buffer, order->seed) ? 0 : wbee_buffer_check(*buffer) ?: 1;
    case ORDER_DESTROY:
        wbee_buffer_destroy(*buffer);
        *buffer = NULL;
        return 0;
    default:
        return leave_child();
    }
}

int peer_serve(void)
{
    struct wbee_buffer *buffers[4] = {0};
    struct order order;

    while (read(STDIN_FILENO, &order, sizeof order) == sizeof order) {
        struct answer answer = {.status = obey(&order, &buffers[order.slot])};

        snprintf(answer.error, sizeof answer.error, "%s", wbee_last_error());
        answer.device = wbee_buffer_device(buffers[order.slot]);
        wbee_buffer_get_id(buffers[order.slot], &answer.id);
        if (write(STDIN_FILENO, &answer, sizeof answer) < 0)
            return 1;
    }
    for (size_t i = 0; i < ARRAY_COUNT(buffers); i++)
        wbee_buffer_destroy(buffers[i]);
    return 0;
}
