/* Arrays shared with Linux: against a stand-in for bpf(), and the real one where it is allowed. */
#include "loader/source.h"

#include <fcntl.h>

#include "loader/linux_array.h"

#define PIN "/sys/fs/bpf/shared"

static struct {
    struct bpf_map_info array; /* id 0 until it is made */
    bool pinned;
    enum bpf_cmd refused;
    int refusal;
    int last_fd;
} linux_state;

static int new_descriptor(void)
{
    return linux_state.last_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static int standin_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
    if (linux_state.refusal && command == linux_state.refused)
        return linux_state.refusal;
    switch (command) {
    case BPF_MAP_CREATE:
        linux_state.array = (struct bpf_map_info){
            attributes->map_type,   linux_state.array.id + 1, attributes->key_size,
            attributes->value_size, attributes->max_entries,  .map_flags = attributes->map_flags};
        return new_descriptor();
    case BPF_OBJ_GET:
        assert_string_equal((const char *)(uintptr_t)attributes->pathname, PIN);
        return linux_state.pinned ? new_descriptor() : -ENOENT;
    case BPF_OBJ_PIN:
        linux_state.pinned = true;
        return 0;
    case BPF_OBJ_GET_INFO_BY_FD:
        memcpy((void *)(uintptr_t)attributes->info.info, &linux_state.array,
               sizeof linux_state.array);
        return 0;
    case BPF_MAP_GET_FD_BY_ID:
        return attributes->map_id == linux_state.array.id ? dup(linux_state.last_fd) : -ENOENT;
    default:
        return -EINVAL;
    }
}

static int reset(void **state)
{
    (void)state;
    memset(&linux_state, 0, sizeof linux_state);
    return 0;
}

/* The array's id, or a negative errno. */
static int id_of(uint32_t entries, const char *pin_path, struct error *error)
{
    struct map map = {"shared", MAP_GPU_KERNEL_ARRAY, 4, 8, .max_entries = entries};
    int fd = linux_array_open(standin_bpf, &map, pin_path, error);

    if (fd < 0) {
        assert_int_equal(map.linux_id, 0);
        assert_true(!linux_state.last_fd || fcntl(linux_state.last_fd, F_GETFD) < 0);
        return fd;
    }
    close(fd);
    return (int)map.linux_id;
}

static void only_a_pinned_array_is_reused(void **state)
{
    struct error error;

    (void)state;
    assert_int_equal(id_of(4, NULL, &error), 1);
    assert_false(linux_state.pinned);
    assert_int_equal(id_of(4, PIN, &error), 2);
    assert_int_equal(id_of(4, PIN, &error), 2);
    assert_int_equal(id_of(5, PIN, &error), -EINVAL);
    assert_contains(error.text, PIN " is not a BPF_F_MMAPABLE array of 5 values");
    linux_state.array.map_flags = 0;
    assert_int_equal(id_of(4, PIN, &error), -EINVAL);
}

static void missing_privilege_is_told_from_failure(void **state)
{
    static const struct {
        enum bpf_cmd command;
        int refusal, result;
        const char *text;
    } cases[] = {
        {BPF_OBJ_GET, -ENOSYS, -ENOSYS, "plain host memory"},
        {BPF_OBJ_GET, -EACCES, -ENOSYS, "plain host memory"},
        {BPF_MAP_CREATE, -EPERM, -ENOSYS, "plain host memory"},
        {BPF_MAP_GET_FD_BY_ID, -EPERM, -ENOSYS, "plain host memory"},
        {BPF_MAP_CREATE, -ENOMEM, -ENOMEM, "cannot make"},
        {BPF_OBJ_PIN, -EPERM, -EINVAL, "cannot pin"},
    };
    struct error error;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        reset(state);
        linux_state.refused = cases[i].command;
        linux_state.refusal = cases[i].refusal;
        assert_int_equal(id_of(4, PIN, &error), cases[i].result);
        assert_contains(error.text, cases[i].text);
        assert_false(linux_state.pinned);
    }
}

static void this_kernel_gives_an_array_or_a_note(void **state)
{
    struct probe_set set = {0};

    (void)state;
    source_add(&set, "a.bpf.o",
               PROBE_H
               "WBEE_MAP(shared, BPF_MAP_TYPE_GPU_KERNEL_SHARED_ARRAY_MAP, u32, u64, 4);\n"
               "struct { __uint(type, 2); __uint(max_entries, 1); __type(key, u32);\n"
               "  __type(value, u64); __uint(pinning, 1); } named SEC(\".maps\");\n" EMPTY_PROBE);
    assert_null(set.views[0].pin_path);
    assert_string_equal(set.views[1].pin_path, "/sys/fs/bpf/named");
    assert_int_equal(probe_set_share_with_linux(&set, NULL), 0);
    assert_int_equal(!set.maps.maps[0].linux_id, set.views[0].note != NULL);
    assert_true(!set.maps.maps[1].linux_id && !set.views[1].note);
    print_message("%s\n", set.views[0].note ? set.views[0].note : "made a real Linux array");
    probe_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_a_pinned_array_is_reused, reset),
        cmocka_unit_test(missing_privilege_is_told_from_failure),
        cmocka_unit_test(this_kernel_gives_an_array_or_a_note),
    };

    return clang_is_usable() ? cmocka_run_group_tests(tests, NULL, NULL) : TEST_SKIPPED;
}
