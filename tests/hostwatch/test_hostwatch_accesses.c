/* Real instructions on watched pages: what they are seen to touch, and that they still run right.
 */
#include <string.h>

#include "base/util.h"
#include "watched.h"

enum { READ = 0, WRITE = 1, ATOMIC = 2 };

struct expected {
    uint64_t offset, size;
    int how;
};

static void check(const struct expected *expected, size_t count, int line)
{
    struct seen found = seen;

    seen = (struct seen){0};
    if (found.count != count || found.undecoded)
        fail_msg("line %d: %u accesses, %u undecoded", line, found.count, found.undecoded);
    for (size_t i = 0; i < count; i++) {
        struct x86_access access = found.list[i];
        int how = (access.writes ? WRITE : READ) | (access.is_atomic ? ATOMIC : 0);

        if (access.address != address_of(expected[i].offset) || access.size != expected[i].size ||
            how != expected[i].how)
            fail_msg("line %d: access %zu is {%ld, %u, %d}", line, i,
                     (long)(access.address - address_of(0)), access.size, how);
    }
}

#define SAW(...)                                  \
    check((const struct expected[]){__VA_ARGS__}, \
          ARRAY_COUNT(((const struct expected[]){__VA_ARGS__})), __LINE__)

/* NOLINTBEGIN(bugprone-macro-parentheses): the text is a literal. rbx holds the memory's address.
 */
#define RUN(text)                                                                                 \
    __asm__ volatile(text                                                                         \
                     :                                                                            \
                     : "b"(memory)                                                                \
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r9", "xmm0", "xmm1", "xmm2", "memory", \
                       "cc")

/* NOLINTEND(bugprone-macro-parentheses) */

static void test_general_instructions(void **state)
{
    (void)state;
    watch_all();
    RUN("movl $7, 8(%%rbx)");
    SAW({8, 4, WRITE | ATOMIC});
    RUN("movq %%rax, 17(%%rbx)");
    SAW({17, 8, WRITE});
    RUN("mov $3, %%r9d; movzwl 2(%%rbx,%%r9,8), %%eax");
    SAW({26, 2, READ | ATOMIC});
    RUN("addl $1, 8(%%rbx)");
    SAW({8, 4, WRITE});
    RUN("lock addl $1, 8(%%rbx)");
    SAW({8, 4, WRITE | ATOMIC});
    RUN("add 8(%%rbx), %%eax");
    SAW({8, 4, READ});
    RUN("cmpb $0, 9(%%rbx)");
    SAW({9, 1, READ | ATOMIC});
    RUN("xchg %%al, 33(%%rbx)");
    SAW({33, 1, WRITE | ATOMIC});
    RUN("lock cmpxchg16b 48(%%rbx)");
    SAW({48, 16, WRITE | ATOMIC});
    RUN("mov $-33, %%ecx; btsl %%ecx, 128(%%rbx)");
    SAW({120, 4, WRITE});
    RUN("fldz; fstpt 200(%%rbx)");
    SAW({200, 10, WRITE});
    RUN("mov %%rbx, %%rcx; sub %%fs:0, %%rcx; movw %%fs:6(%%rcx), %%ax");
    SAW({6, 2, READ | ATOMIC});
    RUN("lea 1f(%%rip), %%rax; mov %%rax, 64(%%rbx); jmp *64(%%rbx); ud2; 1:");
    SAW({64, 8, WRITE | ATOMIC}, {64, 8, READ});
    RUN("clflush (%%rbx)");
    assert_int_equal(seen.count + seen.undecoded, 0);
    assert_int_equal(*byte_at(8), 9);
    assert_int_equal(*byte_at(123), 0x80);
}

static void test_an_access_across_pages_is_seen_once(void **state)
{
    (void)state;
    watch_all();
    RUN("movq $-1, 4093(%%rbx)");
    SAW({4093, 8, WRITE});
    assert_int_equal(*byte_at(4093) & *byte_at(4100), 0xff);
    SAW({4093, 1, READ | ATOMIC}, {4100, 1, READ | ATOMIC});
}

static void test_strings_go_in_bulk(void **state)
{
    (void)state;
    watch_all();
    RUN("lea 96(%%rbx), %%rdi; mov $0x01020304, %%eax; mov $1500, %%ecx; rep stosl");
    SAW({96, 4000, WRITE}, {4096, 2000, WRITE});
    RUN("lea 96(%%rbx), %%rsi; lea 8192(%%rbx), %%rdi; mov $5000, %%ecx; rep movsb");
    SAW({96, 4000, READ}, {8192, 4000, WRITE}, {4096, 96, READ}, {12192, 96, WRITE},
        {4192, 904, READ}, {12288, 904, WRITE});
    RUN("lea 8(%%rbx), %%rdi; mov $2, %%ecx; std; rep stosw; cld");
    SAW({8, 2, WRITE}, {6, 2, WRITE});
    /* An overlap repeats the first byte. */
    RUN("lea 20000(%%rbx), %%rsi; movb $5, (%%rsi); lea 1(%%rsi), %%rdi; mov $99, %%ecx; rep "
        "movsb");
    unwatch_all();
    assert_memory_equal(memory + 96, memory + 8192, 5000);
    assert_int_equal(memory[6095], 1);
    assert_int_equal(memory[6096] | memory[13192] | memory[20100], 0);
    assert_int_equal(memory[20099], 5);
}

static void test_vectors(void **state)
{
    (void)state;
    if (!__builtin_cpu_supports("avx2"))
        return;
    for (int i = 0; i < 8; i++)
        ((int32_t *)memory)[i] = (int32_t[]){-1, -1, 0, 5, -1, 1100, 0, -3}[i];
    watch_all();
    RUN("movups %%xmm0, 100(%%rbx)");
    SAW({100, 16, WRITE});
    RUN("movss 4(%%rbx), %%xmm0");
    SAW({4, 4, READ | ATOMIC});
    RUN("vpmovzxbd 3(%%rbx), %%ymm0");
    SAW({3, 8, READ});
    RUN("vmovdqu (%%rbx), %%ymm1; vmaskmovps %%ymm0, %%ymm1, 256(%%rbx)");
    SAW({0, 32, READ}, {256, 8, WRITE}, {272, 4, WRITE}, {284, 4, WRITE});
    RUN("vmovdqu 12(%%rbx), %%xmm1; vpcmpeqd %%xmm2, %%xmm2, %%xmm2;"
        "vpgatherdd %%xmm2, 512(%%rbx,%%xmm1,4), %%xmm0; vzeroupper");
    assert_in_range(seen.count, 5, 8); /* the rest may be seen again after a page's end */
    seen.count = 5;
    SAW({12, 16, READ}, {532, 4, READ}, {508, 4, READ}, {4912, 4, READ}, {512, 4, READ});
}

static void test_masked_vectors(void **state)
{
    (void)state;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
        return;
    for (int i = 0; i < 8; i++)
        ((int64_t *)memory)[i] = 10 * i;
    watch_all();
    RUN("vmovups %%zmm0, 128(%%rbx)");
    SAW({128, 64, WRITE});
    RUN("vaddpd 24(%%rbx)%{1to8%}, %%zmm1, %%zmm0");
    SAW({24, 8, READ});
    RUN("movabs $0x8000000000000f01, %%rax; kmovq %%rax, %%k3; vmovdqu8 %%zmm0, "
        "128(%%rbx)%{%%k3%}");
    SAW({128, 1, WRITE}, {136, 4, WRITE}, {191, 1, WRITE});
    RUN("mov $0xff06, %%eax; kmovw %%eax, %%k2; vaddps 64(%%rbx), %%ymm1, %%ymm0%{%%k2%}");
    SAW({68, 8, READ});
    RUN("mov $0x91, %%eax; kmovw %%eax, %%k1; vpcompressd %%zmm0, 200(%%rbx)%{%%k1%}");
    SAW({200, 12, WRITE});
    RUN("mov $6, %%eax; kmovw %%eax, %%k1; vpmovdb %%zmm0, 320(%%rbx)%{%%k1%}");
    SAW({321, 2, WRITE});
    RUN("vmovdqu64 (%%rbx), %%zmm20; mov $0x82, %%eax; kmovw %%eax, %%k1;"
        "vpscatterqd %%ymm0, 400(%%rbx,%%zmm20,2)%{%%k1%}; vzeroupper");
    SAW({0, 64, READ}, {420, 4, WRITE}, {540, 4, WRITE});
}

static void test_an_unknown_instruction_still_runs(void **state)
{
    uint8_t found = 3;

    (void)state;
    memory[3] = 42;
    watch_all();
    __asm__ volatile("xlat" : "+a"(found) : "b"(memory) : "memory");
    assert_int_equal(found, 42);
    assert_int_equal(seen.undecoded, 1);
    assert_int_equal(seen.count, 0);
    (void)*byte_at(1);
    assert_int_equal(seen.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_general_instructions),
        cmocka_unit_test(test_an_access_across_pages_is_seen_once),
        cmocka_unit_test(test_strings_go_in_bulk),
        cmocka_unit_test(test_vectors),
        cmocka_unit_test(test_masked_vectors),
        cmocka_unit_test(test_an_unknown_instruction_still_runs),
    };

    return run_watched_tests(tests, ARRAY_COUNT(tests));
}
