/* A second process, which makes, opens and ends buffers as it is told. It numbers them from 0. */
#pragma once

#include <warpbee/buffer.h>

struct peer {
    pid_t process;
    int socket;
};

struct order {
    enum { ORDER_CREATE, ORDER_OPEN, ORDER_FILL, ORDER_COMPARE, ORDER_DESTROY, ORDER_FORK } verb;
    int slot, placement;
    uint64_t seed;
    struct wbee_buffer_id id;
};

struct answer {
    int status, device;
    struct wbee_buffer_id id;
    char error[256];
};

enum { PEER_BUFFER_BYTES = 70001 };

/* Runs this program again, with one more "NAME=VALUE" unless that is NULL. */
struct peer peer_start(char *variable);
struct answer peer_ask(struct peer peer, struct order order);

/* Leaves a zombie, which peer_end collects. */
void peer_kill(struct peer peer);
void peer_end(struct peer peer);

/* What the program does when it has an argument. */
int peer_serve(void);
