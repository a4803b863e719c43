/* ring_perf: times a file ring against the plain ways to do its work. */
#pragma once

#include <warpbee/buffer.h>

#include "base/error.h"

enum { MIB = 1 << 20, BLOCK_BYTES = 4 * MIB, SMALL_BYTES = 64 << 10 };
enum { MAX_CHOICES = 16, MAX_ROUNDS = 99, BASELINE_THREADS = 16 };

struct path {
    const char *name;
    enum wbee_file_engine engine;
    enum wbee_cufile_use cufile;
    uint32_t flags;
    bool is_in_stream;
};

/* The first is what a ring does by default. */
extern const struct path paths[];

struct choices {
    uint64_t values[MAX_CHOICES];
    size_t count;
};

struct perf_options {
    uint64_t size, rounds;
    const char *folder; /* or NULL */
    struct choices threads, chunks, paths;
    bool is_on_host, sweeps, wants_help;
};

int perf_parse(int argc, char **argv, struct perf_options *options, struct error *error);
void perf_print_usage(void);

/* What is moved: a file without a name, and a buffer of its size. */
struct load {
    uint64_t size, write_size, small_count;
    int source, target; /* to read, and to write */
    struct wbee_buffer *buffer;
    int device;     /* or -1 */
    uint8_t *block; /* BLOCK_BYTES of pageable memory */
};

/* Close it even after a failure. */
int load_open(struct load *load, const struct perf_options *options, struct error *error);
void load_close(struct load *load);

/* Small read `index` takes the file's bytes from here, and puts them at index * SMALL_BYTES. */
uint64_t load_small_offset(const struct load *load, uint64_t index);

int load_clear_buffer(struct load *load, struct error *error);
int load_clear_target(struct load *load, struct error *error);
int load_check_buffer(struct load *load, struct error *error);
int load_check_small(struct load *load, struct error *error);
int load_check_target(struct load *load, struct error *error);

/* One pread or pwrite, which must be whole. */
int transfer_whole(int file, bool writes, void *memory, size_t size, uint64_t offset,
                   struct error *error);

/* Takes libwarpbee's text for a negative status, and yields 0 for any other. */
int library_status(int status, struct error *error);

enum job { JOB_READ, JOB_SMALL_READS, JOB_WRITE };

/* These need a visit to the load's GPU, and store how long the job took. */
int time_loop(struct load *load, enum job job, uint64_t *ns, struct error *error);
int time_threads(struct load *load, uint64_t *ns, struct error *error);
int time_ring(struct load *load, struct wbee_file_ring *ring, const struct path *path, enum job job,
              uint64_t *ns, struct error *error);
