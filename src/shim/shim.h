/* The library that `warpbee load` preloads. It plays the kernel for a libbpf program.
 *
 * It sleeps until its process first calls bpf(), so a shell or another wrapper in between is left
 * alone. From then on one lock guards everything in it, and one thread serves `warpbee start`. */
#pragma once

#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "abi/backend.h"
#include "loader/service.h"
#include "verify/verify.h"

struct shim {
    struct bpf_service *service;
    struct verify_options verify;
    enum backend backend;
    struct arena arena; /* for what lasts as long as the process */
};

extern struct shim shim;

/* Wakes the shim if need be, and takes the lock. Fails in the child of a fork. */
int shim_enter(struct error *error);

/* Takes the lock if the shim is awake in this process. */
bool shim_enter_if_awake(void);
void shim_leave(void);

/* Whether this thread holds the lock, so that a call comes from the shim and is meant for Linux. */
bool shim_is_caller(void);

/* Writes "warpbee: TEXT" on stderr, unless that was the last line too: libbpf repeats what fails.
 */
void shim_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What tells a descriptor from others, however it was duplicated. Zero for a bad one. */
struct file_id {
    uint64_t device, inode;
};

struct file_id file_id_of(int fd);

static inline bool file_ids_equal(struct file_id a, struct file_id b)
{
    return a.inode && a.inode == b.inode && a.device == b.device;
}
