/* Copies between one ring and staging memory. They take effect in the order of the calls. */
#pragma once

#include <stdbool.h>

#include "driver/driver.h"

struct ring_port {
    uint8_t *memory; /* the ring, or NULL if it is at address on a device */
    const struct driver *driver;
    cu_address address;
    cu_stream stream;
    uint8_t *staging;
    cu_result failure; /* of a copy; sticks */
};

int ring_port_allocate(struct ring_port *port, size_t staging_bytes, struct error *error);
void ring_port_free(struct ring_port *port, bool context_lives);

void ring_port_read(struct ring_port *port, void *to, uint32_t offset, size_t size);
void ring_port_write(struct ring_port *port, uint32_t offset, const void *from, size_t size);

/* After -ETIMEDOUT the copies still go on, so wait again before touching the staging memory. */
int ring_port_wait(struct ring_port *port, struct error *error);
