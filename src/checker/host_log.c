/* Each thread has a ring of words that it writes and the holder of the checker's lock reads. An
 * access is three words. Before it, if the thread's edges have changed, comes their clock. */
#include "checker/host_log.h"

#include <sys/mman.h>

#include "checker/checker.h"
#include "checker/host_steps.h"
#include "checker/publish.h"
#include "driver/clock.h"

enum {
    RING_WORDS = 1 << 16,
    ACCESS_WORDS = 3,
    /* The reader may need a lock of the allocator that the signal has interrupted. */
    PATIENCE_MS = 1000,
};

/* A record's first word. Its upper half is the place, or the number of chains. */
enum { IS_CLOCK = 1, WRITES = 2, IS_ATOMIC = 4, NUMBER_SHIFT = 32 };

struct host_log {
    _Atomic uint64_t written, read;
    uint64_t edges_logged; /* their version */
    uint64_t stuck_at;     /* 1 more than `read` when waiting for it was given up */
    _Atomic bool is_being_written;
    uint64_t words[RING_WORDS];
};

static _Atomic bool has_news;
static _Atomic uint64_t lost;

static struct host_log *log_of(struct host_thread *thread)
{
    if (thread->log)
        return thread->log;
    void *memory = mmap(NULL, sizeof *thread->log, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory != MAP_FAILED)
        thread->log = (struct host_log *)memory;
    return thread->log;
}

static bool await_room(struct host_log *log, uint64_t words)
{
    uint64_t deadline = 0;

    if (log->written - log->read > RING_WORDS / 2)
        checker_wake();
    while (log->written - log->read + words > RING_WORDS) {
        deadline = deadline ? deadline : clock_now_ms() + PATIENCE_MS;
        if (log->stuck_at == log->read + 1 || clock_now_ms() > deadline) {
            log->stuck_at = log->read + 1;
            return false;
        }
        clock_nap();
    }
    return true;
}

static bool append(struct host_log *log, const struct edge_clock *edges, struct host_access access)
{
    uint64_t version = edges->version, at = log->written;
    uint64_t chains = version == log->edges_logged ? 0 : edges->count;

    if (!await_room(log, 1 + 2 * chains + ACCESS_WORDS))
        return false;
    if (chains)
        log->words[at++ % RING_WORDS] = chains << NUMBER_SHIFT | IS_CLOCK;
    for (uint64_t chain = 0; chain < chains; chain++) {
        log->words[at++ % RING_WORDS] = edges->chains[chain].guaranteed;
        log->words[at++ % RING_WORDS] = edges->chains[chain].possible;
    }
    log->edges_logged = version;
    log->words[at++ % RING_WORDS] = (uint64_t)access.place << NUMBER_SHIFT |
                                    (access.writes ? WRITES : 0) |
                                    (access.is_atomic ? IS_ATOMIC : 0);
    log->words[at++ % RING_WORDS] = access.address;
    log->words[at++ % RING_WORDS] = access.size;
    log->written = at;
    return true;
}

static bool add_to_log(struct host_thread *thread, struct host_access access)
{
    struct host_log *log = log_of(thread);

    if (!log || atomic_exchange(&log->is_being_written, true))
        return false;
    thread->is_known_to_checker = true;
    thread_follow_trusted(thread);
    bool added = append(log, &thread->edges, access);

    log->is_being_written = false;
    return added;
}

void host_log_add(struct host_access access)
{
    struct host_thread *thread = thread_self();
    int saved_errno = errno;

    if (!access.size || !checker_is_running() ||
        (thread && !thread->is_applications && !thread->in_function))
        return;
    if (!thread || !add_to_log(thread, access))
        lost++;
    has_news = true;
    errno = saved_errno;
}

void host_log_note_end(void)
{
    has_news = true;
}

static uint64_t take_word(const struct host_log *log, uint64_t *at)
{
    return log->words[(*at)++ % RING_WORDS];
}

static void take_clock(struct host_thread *thread, uint64_t *at, size_t count)
{
    static struct race_ticks chains[RACE_MAX_CHAINS];

    for (size_t i = 0; i < count; i++) {
        chains[i].guaranteed = take_word(thread->log, at);
        chains[i].possible = take_word(thread->log, at);
    }
    if (!thread->in_function)
        race_order_join(checker.order, &thread->timeline.clock,
                        &(struct race_clock){{chains, count, count}}, RACE_GUARANTEED);
}

static void drain_thread(struct host_thread *thread)
{
    static struct host_access accesses[RING_WORDS / ACCESS_WORDS];
    struct host_log *log = thread->log;
    uint64_t at = log->read, end = log->written;
    size_t count = 0;

    thread_show_to_leak_checker(thread);
    while (at < end) {
        uint64_t head = take_word(log, &at);

        if (head & IS_CLOCK) {
            host_steps_report(thread, accesses, count);
            count = 0;
            take_clock(thread, &at, head >> NUMBER_SHIFT);
            continue;
        }
        uint64_t address = take_word(log, &at);

        accesses[count++] = (struct host_access){address, take_word(log, &at), head >> NUMBER_SHIFT,
                                                 head & WRITES, head & IS_ATOMIC};
    }
    log->read = end;
    host_steps_report(thread, accesses, count);
}

void host_log_drain(void)
{
    if (!has_news || !atomic_exchange(&has_news, false))
        return;
    for (struct host_thread *thread = threads_first(); thread; thread = thread->next) {
        bool has_ended = thread->has_ended;

        if (thread->log)
            drain_thread(thread);
        if (has_ended)
            thread_recycle(thread);
    }
    if (lost)
        publish_unchecked(atomic_exchange(&lost, 0), "host accesses that could not be logged");
}
