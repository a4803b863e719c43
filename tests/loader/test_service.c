#include "support/test.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "loader/service.h"
#include "loader/slots.h"

static int set_up(void **state)
{
    *state = bpf_service_new();
    return !*state;
}

static int tear_down(void **state)
{
    bpf_service_free(*state);
    return 0;
}

static int call(void **state, int command, union bpf_attr attr)
{
    return bpf_service_call(*state, command, &attr, sizeof attr, NULL);
}

static int create_array(void **state)
{
    return call(
        state, BPF_MAP_CREATE,
        (union bpf_attr){.map_type = MAP_ARRAY, .key_size = 4, .value_size = 8, .max_entries = 2});
}

static int update(void **state, int fd, uint32_t key, uint64_t value, uint64_t flags)
{
    return call(
        state, BPF_MAP_UPDATE_ELEM,
        (union bpf_attr){
            .map_fd = fd, .key = (uintptr_t)&key, .value = (uintptr_t)&value, .flags = flags});
}

static void updates_follow_linux(void **state)
{
    int fd = create_array(state);
    const uint64_t *values = mmap(NULL, 16, PROT_READ, MAP_SHARED, fd, 0);

    assert_int_equal(update(state, fd, 1, 42, BPF_ANY), 0);
    assert_int_equal(update(state, fd, 2, 1, BPF_ANY), -E2BIG);
    assert_int_equal(update(state, fd, 1, 1, BPF_NOEXIST), -EEXIST);
    assert_int_equal(update(state, fd, 1, 1, 3), -EINVAL);
    assert_int_equal(call(state, BPF_MAP_FREEZE, (union bpf_attr){.map_fd = fd}), 0);
    assert_int_equal(update(state, fd, 1, 1, BPF_ANY), -EPERM);
    assert_int_equal(values[1], 42);
}

static void descriptors_can_be_duplicated_and_reused(void **state)
{
    int first = create_array(state), duplicate = dup(first);

    close(first);
    assert_int_equal(update(state, first, 0, 1, BPF_ANY), -EBADF);
    assert_int_equal(create_array(state), first);
    assert_int_equal(bpf_service_map(*state, duplicate)->index, 0);
    assert_int_equal(bpf_service_map(*state, first)->index, 1);
    assert_null(bpf_service_program(*state, first));
}

static void attributes_past_the_given_size_are_zero(void **state)
{
    union bpf_attr attr;

    memset(&attr, 0xff, sizeof attr);
    attr.map_type = MAP_ARRAY;
    attr.key_size = attr.value_size = attr.max_entries = 4;
    int fd =
        bpf_service_call(*state, BPF_MAP_CREATE, &attr, offsetof(union bpf_attr, map_flags), NULL);

    assert_false(bpf_service_map(*state, fd)->definition.read_only);
}

static void programs_name_maps_by_index(void **state)
{
    create_array(state);
    struct ebpf_slot slots[2] = {{.opcode = BPF_LD | BPF_IMM | BPF_DW,
                                  .src = BPF_PSEUDO_MAP_VALUE,
                                  .imm = create_array(state)}};
    union bpf_attr attr = {.insns = (uintptr_t)slots, .insn_cnt = 2};
    const struct ebpf_program *program =
        &bpf_service_program(*state, call(state, BPF_PROG_LOAD, attr))->code;

    assert_int_equal(program->slots[0].src, 6);
    assert_int_equal(program->slots[0].imm, 1);
    slots[0].imm = STDOUT_FILENO;
    assert_int_equal(call(state, BPF_PROG_LOAD, attr), -EBADF);
}

enum { HASH_ENTRIES = 16, HASH_KEYS = 24 };

static int create_hash(void **state)
{
    return call(
        state, BPF_MAP_CREATE,
        (union bpf_attr){
            .map_type = MAP_GPU_HASH, .key_size = 4, .value_size = 8, .max_entries = HASH_ENTRIES});
}

static int on_key(void **state, int command, int fd, const uint32_t *key, void *out)
{
    return call(state, command,
                (union bpf_attr){.map_fd = fd, .key = (uintptr_t)key, .value = (uintptr_t)out});
}

struct batch {
    uint32_t keys[HASH_KEYS], count, token;
    uint64_t values[HASH_KEYS];
};

static int on_batch(void **state, int command, int fd, struct batch *batch)
{
    union bpf_attr attr = {.batch = {.in_batch = (uintptr_t)&batch->token,
                                     .out_batch = (uintptr_t)&batch->token,
                                     .keys = (uintptr_t)batch->keys,
                                     .values = (uintptr_t)batch->values,
                                     .count = batch->count,
                                     .map_fd = fd}};
    int status = bpf_service_call(*state, command, &attr, sizeof attr, NULL);

    batch->count = attr.batch.count;
    return status;
}

/* model holds a key's value, or 0 if it is absent. */
static void assert_holds(void **state, int fd, const uint64_t *model)
{
    uint64_t walked[HASH_KEYS] = {0}, batched[HASH_KEYS] = {0}, value = 0;
    struct batch batch = {0};
    uint32_t key = 0;

    for (uint32_t *last = NULL; !on_key(state, BPF_MAP_GET_NEXT_KEY, fd, last, &key); last = &key) {
        assert_int_equal(on_key(state, BPF_MAP_LOOKUP_ELEM, fd, &key, &value), 0);
        walked[key] += value;
    }
    for (int status = 0; status != -ENOENT;) {
        batch.count = 5;
        status = on_batch(state, BPF_MAP_LOOKUP_BATCH, fd, &batch);
        assert_true(status == -ENOENT || (!status && batch.count == 5));
        for (uint32_t i = 0; i < batch.count; i++)
            batched[batch.keys[i]] += batch.values[i];
    }
    assert_memory_equal(walked, model, sizeof walked);
    assert_memory_equal(batched, model, sizeof batched);
}

static void a_hash_map_follows_a_model(void **state)
{
    uint64_t model[HASH_KEYS] = {0}, seed = 1, taken = 0;
    int fd = create_hash(state), count = 0;

    for (uint64_t value = 1; value < 1000; value++) {
        uint32_t key = random_below(&seed, HASH_KEYS), flags = random_below(&seed, 4);
        bool exists = model[key];

        if (flags > BPF_EXIST) {
            assert_int_equal(on_key(state, BPF_MAP_LOOKUP_AND_DELETE_ELEM, fd, &key, &taken),
                             exists ? 0 : -ENOENT);
            assert_true(!exists || taken == model[key]);
            model[key] = 0;
        } else {
            int expected = exists                  ? (flags == BPF_NOEXIST ? -EEXIST : 0)
                           : flags == BPF_EXIST    ? -ENOENT
                           : count == HASH_ENTRIES ? -E2BIG
                                                   : 0;

            assert_int_equal(update(state, fd, key, value, flags), expected);
            model[key] = expected ? model[key] : value;
        }
        count += !!model[key] - exists;
        assert_holds(state, fd, model);
    }
}

static void batches_say_how_far_they_got(void **state)
{
    struct batch batch = {.count = HASH_KEYS};
    uint64_t model[HASH_KEYS] = {0};
    int fd = create_hash(state);

    for (uint32_t i = 0; i < HASH_KEYS; i++) {
        batch.keys[i] = i;
        batch.values[i] = i + 1;
        model[i] = i >= 2 && i < HASH_ENTRIES ? i + 1 : 0;
    }
    assert_int_equal(on_batch(state, BPF_MAP_UPDATE_BATCH, fd, &batch), -E2BIG);
    assert_int_equal(batch.count, HASH_ENTRIES);
    batch.keys[2] = HASH_KEYS;
    assert_int_equal(on_batch(state, BPF_MAP_DELETE_BATCH, fd, &batch), -ENOENT);
    assert_int_equal(batch.count, 2);
    assert_holds(state, fd, model);

    for (int round = 0; round < 2; round++) {
        batch.count = 10;
        assert_int_equal(on_batch(state, BPF_MAP_LOOKUP_AND_DELETE_BATCH, fd, &batch),
                         round ? -ENOENT : 0);
        for (uint32_t i = 0; i < batch.count; i++)
            model[batch.keys[i]] -= batch.values[i];
        assert_holds(state, fd, model);
    }
    assert_int_equal(batch.count, 4);
    assert_int_equal(on_batch(state, BPF_MAP_DELETE_BATCH, create_array(state), &batch), -EINVAL);
    assert_int_equal(batch.count, 0);
}

static void a_description_stays_within_its_room(void **state)
{
    struct bpf_map_info info = {.key_size = 99};
    union bpf_attr attr = {.info = {.bpf_fd = create_hash(state),
                                    .info_len = offsetof(struct bpf_map_info, key_size),
                                    .info = (uintptr_t)&info}};

    assert_int_equal(call(state, BPF_OBJ_GET_INFO_BY_FD, attr), 0);
    assert_int_equal(info.type, MAP_GPU_HASH);
    assert_int_equal(info.key_size, 99);
}

static void requests_without_a_meaning_are_refused(void **state)
{
    int ring =
        call(state, BPF_MAP_CREATE, (union bpf_attr){.map_type = MAP_RINGBUF, .max_entries = 4096});
    int array = create_array(state);
    uint32_t key = 0;

    assert_int_equal(update(state, ring, 0, 1, BPF_ANY), -ENOTSUP);
    assert_int_equal(on_key(state, BPF_MAP_LOOKUP_ELEM, array, &key, NULL), -EFAULT);
    assert_int_equal(on_key(state, BPF_MAP_DELETE_ELEM, array, NULL, NULL), -EFAULT);
    assert_int_equal(call(state, BPF_OBJ_PIN, (union bpf_attr){.bpf_fd = array}), -ENOTSUP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(updates_follow_linux, set_up, tear_down),
        cmocka_unit_test_setup_teardown(descriptors_can_be_duplicated_and_reused, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(attributes_past_the_given_size_are_zero, set_up, tear_down),
        cmocka_unit_test_setup_teardown(programs_name_maps_by_index, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hash_map_follows_a_model, set_up, tear_down),
        cmocka_unit_test_setup_teardown(batches_say_how_far_they_got, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_description_stays_within_its_room, set_up, tear_down),
        cmocka_unit_test_setup_teardown(requests_without_a_meaning_are_refused, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
