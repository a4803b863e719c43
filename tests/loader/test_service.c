#include "support/test.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(updates_follow_linux, set_up, tear_down),
        cmocka_unit_test_setup_teardown(descriptors_can_be_duplicated_and_reused, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(attributes_past_the_given_size_are_zero, set_up, tear_down),
        cmocka_unit_test_setup_teardown(programs_name_maps_by_index, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
