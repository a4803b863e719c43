#include "buffer/ledger.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ledger {
    struct ledger *next;
    uint64_t token;
    int descriptor;
    size_t users;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_file own;
static uint64_t last_serial;
static struct ledger *opened;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void after_fork(void)
{
    shared_file_close(&own);
    drop_lock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, drop_lock, after_fork);
}

static struct flock byte_lock(short type, uint64_t byte)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)byte, .l_len = 1};
}

static int set_byte(short type, uint64_t byte, struct error *error)
{
    struct flock range = byte_lock(type, byte);

    if (fcntl((int)own.descriptor, F_SETLK, &range))
        return error_set(error, ENOLCK, "cannot record the buffer as shared: %s", strerror(errno));
    return 0;
}

static int begin_own(struct error *error)
{
    int status = shared_file_create(&own, 0, error);

    if (!status)
        status = set_byte(F_WRLCK, 0, error);
    if (status)
        shared_file_close(&own);
    return status;
}

int ledger_add(struct ledger_entry *out, struct error *error)
{
    take_lock();
    int status = own.token ? 0 : begin_own(error);

    if (!status)
        status = set_byte(F_WRLCK, ++last_serial, error);
    if (!status)
        *out = (struct ledger_entry){own, getpid(), last_serial};
    drop_lock();
    return status;
}

bool ledger_is_own(const struct ledger_entry *entry)
{
    take_lock();
    bool is_own = own.token && entry->file.token == own.token;

    drop_lock();
    return is_own;
}

void ledger_remove(const struct ledger_entry *entry)
{
    if (ledger_is_own(entry))
        set_byte(F_UNLCK, entry->serial, NULL);
}

static int open_new(const struct ledger_entry *entry, struct error *error)
{
    struct ledger *ledger = malloc(sizeof *ledger);
    int descriptor = ledger ? shared_file_open((pid_t)entry->process, entry->file, error)
                            : error_no_memory(error);

    if (descriptor < 0) {
        free(ledger);
        return descriptor;
    }
    *ledger = (struct ledger){opened, entry->file.token, descriptor, 0};
    opened = ledger;
    return 0;
}

int ledger_open(const struct ledger_entry *entry, struct ledger **out, struct error *error)
{
    take_lock();
    struct ledger *ledger = opened;

    while (ledger && ledger->token != entry->file.token)
        ledger = ledger->next;
    int status = ledger ? 0 : open_new(entry, error);
    if (!status) {
        *out = ledger ? ledger : opened;
        (*out)->users++;
    }
    drop_lock();
    return status;
}

void ledger_close(struct ledger *ledger)
{
    take_lock();
    if (!--ledger->users) {
        struct ledger **place = &opened;

        while (*place != ledger)
            place = &(*place)->next;
        *place = ledger->next;
        close(ledger->descriptor);
        free(ledger);
    }
    drop_lock();
}

static bool is_held(const struct ledger *ledger, uint64_t byte)
{
    struct flock range = byte_lock(F_WRLCK, byte);

    return !fcntl(ledger->descriptor, F_GETLK, &range) && range.l_type != F_UNLCK;
}

int ledger_report_removed(const struct ledger_entry *entry, struct error *error)
{
    return error_set(error, ESTALE, "the buffer's exporter, process %d, has freed it",
                     (int)entry->process);
}

int ledger_check(const struct ledger *ledger, const struct ledger_entry *entry, struct error *error)
{
    if (is_held(ledger, entry->serial))
        return 0;
    if (is_held(ledger, 0))
        return ledger_report_removed(entry, error);
    return error_set(error, EOWNERDEAD, "the buffer's exporter, process %d, has ended",
                     (int)entry->process);
}
