/* Moving __managed__ variables in cubins of variables.cu. */
#include "support/test.h"

#include "base/util.h"
#include "checker/variable_symbols.h"
#include "splice/cubin.h"

static _Alignas(4096) uint8_t store[4096];

static struct bytes read_image(const char *path)
{
    struct bytes image;

    assert_int_equal(file_read(path, 1 << 20, &image, NULL), 0);
    return image;
}

static const struct variable *find(const struct variable_list *list, const char *name)
{
    vec_for_each (variable, &list->all)
        if (!strcmp(variable->name, name))
            return variable;
    fail_msg("no variable is called %s", name);
    abort();
}

/* Checks each of the original's relocations that names the variable, and counts them. */
static unsigned count_applied(const struct cubin *original, const uint8_t *moved,
                              const struct variable *variable)
{
    uint64_t address = (uintptr_t)store + variable->offset;
    unsigned count = 0;

    for (uint32_t i = 0; i < original->section_count; i++) {
        Elf64_Shdr table = cubin_section(original, i);
        Elf64_Rela entry;

        for (size_t at = 0; table.sh_type == SHT_RELA && at < table.sh_size; at += sizeof entry) {
            Elf64_Shdr target = cubin_section(original, table.sh_info);
            uint64_t before, after;

            memcpy(&entry, original->data + table.sh_offset + at, sizeof entry);
            if (ELF64_R_SYM(entry.r_info) != variable->symbol || !(target.sh_flags & SHF_ALLOC))
                continue;
            memcpy(&before, original->data + target.sh_offset + entry.r_offset, sizeof before);
            memcpy(&after, moved + target.sh_offset + entry.r_offset, sizeof after);
            if (!(target.sh_flags & SHF_EXECINSTR))
                assert_int_equal(after, address);
            else if (ELF64_R_TYPE(entry.r_info) == 56)
                assert_int_equal(after, before | address << 32);
            else
                assert_int_equal(after, before | address >> 32 << 32);
            count++;
        }
    }
    return count;
}

static void assert_moves(const char *path)
{
    struct bytes original = read_image(path), moved = read_image(path);
    struct variable_list list, afterwards;
    struct cubin cubin;

    memset(store, 0, sizeof store);
    assert_int_equal(cubin_open(original.data, original.size, &cubin, NULL), 0);
    assert_int_equal(variable_list_read(&list, moved, NULL), 0);
    assert_int_equal(list.all.count, 4);
    assert_true(find(&list, "pointer")->is_managed && !find(&list, "pointer")->is_movable);
    assert_false(find(&list, "plain")->is_managed || find(&list, "plain")->is_movable);
    assert_int_equal(find(&list, "samples")->offset % 256, 0);
    assert_in_range(list.movable_bytes, 2404, sizeof store);

    variable_list_move(&list, moved, store);
    assert_memory_equal(store + find(&list, "total")->offset, &(int){5}, sizeof(int));
    assert_int_equal(variable_list_read(&afterwards, moved, NULL), 0);
    vec_for_each (variable, &list.all) {
        const struct variable *now = find(&afterwards, variable->name);

        assert_true(variable->is_reached);
        assert_int_equal(now->is_reached, !variable->is_movable);
        assert_int_equal(now->is_managed, variable->is_managed && !variable->is_movable);
        assert_true(!variable->is_movable || count_applied(&cubin, moved.data, variable));
    }
    variable_list_free(&list);
    variable_list_free(&afterwards);
    free(original.data);
    free(moved.data);
}

static void addresses_in_a_constant_bank_are_filled_in(void **state)
{
    (void)state;
    assert_moves(HERE "/variables.cubin");
}

static void addresses_in_instructions_are_filled_in(void **state)
{
    (void)state;
    assert_moves(HERE "/variables_debug.cubin");
}

static void damaged_cubins_are_refused_or_moved_within_bounds(void **state)
{
    struct bytes original = read_image(HERE "/variables.cubin");
    struct bytes image = read_image(HERE "/variables.cubin");
    uint64_t seed = 1;
    unsigned moves = 0, refusals = 0;
    (void)state;

    for (int round = 0; round < 20000; round++) {
        struct variable_list list;

        memcpy(image.data, original.data, original.size);
        for (int i = 0; i < 4; i++)
            image.data[random_below(&seed, image.size)] = random_next(&seed);
        if (variable_list_read(&list, image, NULL)) {
            refusals++;
        } else if (list.movable_bytes <= sizeof store) {
            variable_list_move(&list, image, store);
            moves++;
        }
        variable_list_free(&list);
    }
    assert_true(moves && refusals);
    free(original.data);
    free(image.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_in_a_constant_bank_are_filled_in),
        cmocka_unit_test(addresses_in_instructions_are_filled_in),
        cmocka_unit_test(damaged_cubins_are_refused_or_moved_within_bounds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
