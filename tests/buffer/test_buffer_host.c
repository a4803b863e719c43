/* Buffers where there is no GPU. */
#include <dlfcn.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "buffer/rig.h"

TEST(host_buffers_and_pointers_leave_the_driver_alone)
{
    struct wbee_buffer *buffer = created(100, 0), *view = wrapped(wbee_buffer_address(buffer), 10);
    int device = 5;

    assert_int_equal(wbee_pointer_classify(&device, &device), WBEE_MEMORY_HOST);
    assert_int_equal(device, -1);
    assert_int_equal(wbee_pointer_classify(NULL, NULL), WBEE_MEMORY_HOST);
    assert_null(dlerror());
    assert_null(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
    wbee_buffer_destroy(view);
    wbee_buffer_destroy(buffer);
}

TEST(a_buffer_is_zeroed_and_bound_to_its_node)
{
    struct wbee_buffer *buffer = created(MIB + 1, 0), *anywhere = created(1, WBEE_ON_ANY_NODE);
    uint8_t *bytes = wbee_buffer_address(buffer);
    unsigned long nodes[16] = {0};
    int mode = -1;

    assert_int_equal(bytes[0] | bytes[MIB], 0);
    assert_int_equal(wbee_buffer_size(buffer), MIB + 1);
    assert_string_equal(wbee_memory_type_name(wbee_buffer_memory_type(buffer)), "host");
    assert_int_equal(wbee_buffer_device(buffer), -1);
    assert_string_equal(wbee_buffer_fallback_reason(buffer), "");
    assert_int_equal(wbee_buffer_node(anywhere), -1);
    if (syscall(SYS_get_mempolicy, &mode, nodes, sizeof nodes * 8, bytes + MIB, MPOL_F_ADDR)) {
        assert_int_equal(wbee_buffer_node(buffer), -1);
    } else {
        assert_int_equal(wbee_buffer_node(buffer), 0);
        assert_int_equal(mode, MPOL_BIND);
        assert_int_equal(nodes[0], 1);
    }
    wbee_buffer_destroy(buffer);
    wbee_buffer_destroy(anywhere);
}

TEST(bad_arguments_name_their_fault)
{
    struct wbee_buffer *buffer = NULL;

    assert_refused(wbee_buffer_create(0, 0, 0, &buffer), EINVAL, "not 0 bytes");
    assert_refused(wbee_buffer_create(SIZE_MAX, -1, 0, &buffer), EINVAL, "256 TiB");
    assert_refused(wbee_buffer_create(1ULL << 47, 0, 0, &buffer), ENOMEM, "bytes");
    assert_refused(wbee_buffer_create(1, 1023, 0, &buffer), ENODEV, "no NUMA node 1023");
    assert_refused(wbee_buffer_create(1, 1 << 30, 0, &buffer), ENODEV, "no NUMA node");
    assert_refused(wbee_buffer_create(1, 0, 4, &buffer), EINVAL, "flags 0x4");
    assert_refused(wbee_buffer_create(1, 0, WBEE_BUFFER_DEVICE_ONLY, &buffer), EINVAL, "host");
    assert_refused(wbee_buffer_create_device(1, -1, &buffer), EINVAL, "not -1");
    assert_refused(wbee_buffer_create(1, 0, 0, NULL), EINVAL, "NULL");
    assert_refused(wbee_buffer_wrap(NULL, 1, &buffer), EINVAL, "NULL");
    assert_refused(wbee_buffer_wrap(&buffer, 0, &buffer), EINVAL, "not 0 bytes");
    assert_refused(wbee_buffer_open(NULL, &buffer), EINVAL, "NULL");
    assert_refused(wbee_buffer_check(NULL), EINVAL, "NULL");
    assert_null(buffer);
    assert_null(wbee_buffer_address(NULL));
    wbee_buffer_destroy(NULL);
    wbee_buffer_destroy_later(NULL);
    wbee_region_release(NULL);
}

TEST(copies_stay_inside_the_buffer)
{
    struct wbee_buffer *buffer = created(100, 0);
    char text[8] = "";

    assert_done(wbee_buffer_write(buffer, 96, "abc", 4));
    assert_done(wbee_buffer_read(buffer, 97, text, 3));
    assert_string_equal(text, "bc");
    assert_done(wbee_buffer_read(buffer, 100, text, 0));
    assert_refused(wbee_buffer_write(buffer, 97, "abc", 4), ERANGE, "outside a buffer of 100");
    assert_refused(wbee_buffer_read(buffer, SIZE_MAX, text, 2), ERANGE, "outside");
    assert_refused(wbee_buffer_export_dmabuf(buffer, &(size_t){0}), ENOTSUP, "only device");
    wbee_buffer_destroy(buffer);
}

TEST(wrapping_refuses_what_is_not_memory)
{
    size_t page = getpagesize();
    uint8_t *pages = mmap(NULL, 4 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct wbee_buffer *buffer = wrapped(pages + 1, 4 * page - 1);

    assert_refused(wbee_buffer_get_id(buffer, &(struct wbee_buffer_id){0}), ENOTSUP, "wrapped");
    wbee_buffer_destroy(buffer);
    assert_int_equal(pages[1], 0);
    mprotect(pages + 3 * page, page, PROT_NONE);
    munmap(pages + page, page);
    assert_refused(wbee_buffer_wrap(pages, 3 * page, &buffer), EFAULT, "not memory");
    assert_refused(wbee_buffer_wrap(pages + 2 * page, page + 1, &buffer), EFAULT, "not memory");
    assert_refused(wbee_buffer_wrap((void *)-8L, 16, &buffer), EFAULT, "not an address");
    munmap(pages, 4 * page);
}

static void assert_falls_back(const char *cause)
{
    struct wbee_buffer *buffer = created(KIB, WBEE_ON_DEVICE(3)), *none;

    assert_false(wbee_device_is_available());
    assert_non_null(strstr(wbee_last_error(), cause));
    assert_int_equal(wbee_device_count(), 0);
    assert_int_equal(wbee_buffer_memory_type(buffer), WBEE_MEMORY_HOST);
    assert_non_null(strstr(wbee_buffer_fallback_reason(buffer), cause));
    assert_refused(wbee_buffer_create_device(KIB, 0, &none), ENODEV, cause);

    /* What a program does with a GPU's buffer works with this one. */
    struct wbee_buffer *again = opened(id_of(buffer));
    struct wbee_region *pin = acquired(buffer, USE(PINNED));
    struct wbee_region *mapping = acquired(buffer, USE(MAPPED, .offset = 7));

    assert_done(fill(again, 1));
    assert_true(holds(buffer, 1));
    assert_int_equal(info_of(pin).method, WBEE_METHOD_NONE);
    assert_ptr_equal(info_of(mapping).cpu_address, (uint8_t *)wbee_buffer_address(buffer) + 7);
    wbee_region_release(pin);
    wbee_region_release(mapping);
    wbee_buffer_destroy(again);
    wbee_buffer_destroy(buffer);
}

TEST(without_a_gpu_the_policy_decides)
{
    struct wbee_buffer *buffer;

    assert_falls_back("no ");
    setenv("WARPBEE_GDR_ENABLED", "0", 1);
    setenv("WARPBEE_GDR_FALLBACK", "", 1);
    assert_falls_back("WARPBEE_GDR_ENABLED is 0");
    setenv("WARPBEE_GDR_FALLBACK", "host", 1);
    assert_falls_back("WARPBEE_GDR_ENABLED is 0");
    setenv("WARPBEE_GDR_FALLBACK", "fail", 1);
    assert_refused(wbee_buffer_create(1, WBEE_ON_DEVICE(0), 0, &buffer), ENODEV, "ENABLED is 0");
    wbee_buffer_destroy(created(1, 0));
}

TEST(bad_variables_are_errors)
{
    struct wbee_buffer *buffer;

    setenv("WARPBEE_GDR_ENABLED", "off", 1);
    assert_refused(wbee_buffer_create(1, -1, 0, &buffer), EINVAL,
                   "ENABLED is 'off'; it takes 0 or");
    assert_refused(wbee_device_count(), EINVAL, "WARPBEE_GDR_ENABLED");
    assert_false(wbee_device_is_available());
    setenv("WARPBEE_GDR_ENABLED", "0", 1);
    setenv("WARPBEE_GDR_FALLBACK", "\033[2J\xff", 1);
    assert_refused(wbee_buffer_create(1, -1, 0, &buffer), EINVAL, "'?[2J?'; it takes auto, host");
}

static void assert_usable_without_id(struct wbee_buffer *buffer, const char *cause)
{
    assert_done(fill(buffer, 2));
    assert_true(holds(buffer, 2));
    assert_refused(wbee_buffer_get_id(buffer, &(struct wbee_buffer_id){0}), ENOTSUP, cause);
    assert_int_equal(count_descriptors(), descriptors_at_start);
    wbee_buffer_destroy(buffer);
}

static struct wbee_buffer *created_under_limit(int resource)
{
    struct wbee_buffer *buffer = NULL;
    struct rlimit old;

    getrlimit(resource, &old);
    setrlimit(resource, &(struct rlimit){0, old.rlim_max});
    int status = wbee_buffer_create(KIB, 0, 0, &buffer);

    setrlimit(resource, &old);
    assert_done(status);
    return buffer;
}

TEST(a_buffer_that_cannot_be_shared_is_still_made)
{
    struct wbee_buffer *buffer;

    assert_done(wbee_buffer_create(KIB, 0, WBEE_BUFFER_PRIVATE, &buffer));
    assert_usable_without_id(buffer, "private");
    assert_usable_without_id(created_under_limit(RLIMIT_NOFILE), "Too many open files");
    assert_usable_without_id(created_under_limit(RLIMIT_FSIZE), "size of files");
}

static bool use_after_fork(void *inherited)
{
    struct wbee_buffer_id id;
    struct wbee_buffer *again;

    memcpy(&id, wbee_buffer_address(inherited), sizeof id);
    if (wbee_buffer_check(inherited) != -EBADF)
        return false;
    wbee_buffer_destroy(inherited);
    return !wbee_buffer_open(&id, &again) && !fill(again, 3);
}

TEST(a_child_opens_the_id_and_cannot_end_its_parents_buffer)
{
    struct wbee_buffer *buffer = created(KIB, 0);
    struct wbee_buffer_id id = id_of(buffer);

    assert_done(wbee_buffer_write(buffer, 0, &id, sizeof id));
    assert_in_child(use_after_fork, buffer);
    assert_true(holds(buffer, 3));
    assert_done(wbee_buffer_write(buffer, 0, &id, sizeof id));
    assert_in_child(use_after_fork, buffer);
    wbee_buffer_destroy(buffer);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, begin_test, require_no_leak)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(host_buffers_and_pointers_leave_the_driver_alone),
        CASE(a_buffer_is_zeroed_and_bound_to_its_node),
        CASE(bad_arguments_name_their_fault),
        CASE(copies_stay_inside_the_buffer),
        CASE(wrapping_refuses_what_is_not_memory),
        CASE(without_a_gpu_the_policy_decides),
        CASE(bad_variables_are_errors),
        CASE(a_buffer_that_cannot_be_shared_is_still_made),
        CASE(a_child_opens_the_id_and_cannot_end_its_parents_buffer),
    };

    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
