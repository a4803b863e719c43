/* What the agent does on the program's threads neither stalls nor crashes it. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/stage.h"
#include "trace/mailbox.h"
#include "trace/peer.h"

TEST(no_module_is_loaded_once_a_kernel_may_run)
{
    puppet_tell(puppet_start(NULL), ORDER_PAIR);
    assert_int_equal(stage_collect().contexts, 1);
}

TEST(nor_by_a_thread_that_another_overtakes)
{
    puppet_tell(puppet_start(NULL), ORDER_RACING_PAIR);
    assert_int_equal(stage_collect().contexts, 1);
}

TEST(a_context_or_library_outlasts_a_first_launch_in_it)
{
    static const enum puppet_order races[] = {ORDER_RACING_RESET, ORDER_RACING_UNLOAD};

    for (size_t i = 0; i < ARRAY_COUNT(races); i++) {
        struct puppet *puppet = puppet_start(NULL);

        puppet_tell(puppet, races[i]);
        puppet_finish(puppet);
    }
    assert_true(stage_collect().complete);
}

/* Small numbers get past more checks than large ones. The high words make claims and letters. */
static void scribble(void *memory, size_t size, uint64_t *seed)
{
    uint32_t *words = memory;

    for (size_t i = 0; i < size / sizeof *words; i += 1 + random_below(seed, 8))
        words[i] = random_below(seed, 4) ? random_below(seed, 5) : random_next(seed);
}

TEST(damaged_shared_memory_leaves_the_program_alone)
{
    enum { ROUNDS = 12, MAP_START_BYTES = 512 };
    const struct trace_client *client = trace_client_of(stage.trace);
    struct shared_memory *shared = client->shared;
    struct puppet *puppet = puppet_start(NULL);
    uint64_t seed = 7;
    uint8_t *slot;

    assert_ok(trace_client_map_slot(client, 0, &slot, &stage.error), &stage.error);
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t *mailboxes = slot + SLOT_IMAGES * client->layout.image_bytes;

        puppet_tell(puppet, ORDER_LAUNCH);
        for (uint32_t map = 0; map < client->plan.maps->count; map++)
            for (unsigned image = 0; image < SLOT_IMAGES; image++) {
                size_t at = image * client->layout.image_bytes + client->layout.in_image[map];

                scribble(slot + at, MAP_START_BYTES, &seed);
                if (image < STORE_IMAGES)
                    scribble(client->store + at, MAP_START_BYTES, &seed);
            }
        for (unsigned i = 0; i < SHARED_MAILBOXES; i++)
            scribble(mailboxes + i * client->layout.mailbox_bytes, MAP_START_BYTES, &seed);
        scribble(shared->slots, 2 * sizeof *shared->slots, &seed);
        scribble(&shared->store, sizeof shared->store, &seed);
        /* A holder that seems to live costs each new context a second. */
        shared->store.holder = 0;
        doorbell_ring(doorbell_of(client, puppet->pid));
        puppet_tell(puppet, ORDER_LAUNCH);
        puppet_tell(puppet, ORDER_END_CONTEXT);
    }
    puppet_finish(puppet);
    assert_int_equal(stage_collect().kernel_count, 1);
}

TEST(a_program_that_locks_its_memory_does_not_fill_the_shared_file)
{
    enum { MOST_BYTES = 8 << 20, NOT_ALLOWED = 77 };
    struct trace_client client;
    struct stat file;
    int status;

    if (!fork())
        _exit(mlockall(MCL_FUTURE) || trace_client_open(&client, trace_locator(stage.trace), NULL)
                  ? NOT_ALLOWED
                  : 0);
    assert_true(wait(&status) > 0 && WIFEXITED(status));
    if (WEXITSTATUS(status))
        skip();
    assert_int_equal(fstat(trace_client_of(stage.trace)->fd, &file), 0);
    assert_in_range(file.st_blocks * S_BLKSIZE, 0, MOST_BYTES);
}

static void *ask_with_cancellation_pending(void *state)
{
    pthread_cancel(pthread_self());
    *(enum peer_state *)state = process_state(getpid());
    return NULL;
}

/* A host probe asks while it holds its ring's lock. */
TEST(asking_about_a_peer_is_no_cancellation_point)
{
    enum peer_state seen = PEER_DEAD;
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, ask_with_cancellation_pending, &seen), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(seen, PEER_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(no_module_is_loaded_once_a_kernel_may_run),
        STAGED(nor_by_a_thread_that_another_overtakes),
        STAGED(a_context_or_library_outlasts_a_first_launch_in_it),
        STAGED(damaged_shared_memory_leaves_the_program_alone),
        STAGED(a_program_that_locks_its_memory_does_not_fill_the_shared_file),
        cmocka_unit_test(asking_about_a_peer_is_no_cancellation_point),
    };

    return cmocka_run_group_tests(tests, stage_compile, stage_free);
}
