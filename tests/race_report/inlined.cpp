// Prints the offset in its file of a call that lies two inlined functions deep in a lambda.
#include <cstdio>

extern "C" char __executable_start;

__attribute__((noinline)) static void print_caller()
{
    std::printf("%td\n", (char *)__builtin_return_address(0) - 1 - &__executable_start);
}

static volatile int calls; // keeps tail calls away

namespace deep
{
__attribute__((always_inline)) inline void inner()
{
    print_caller(); /* mark: inner */
    calls = 1;
}

__attribute__((always_inline)) inline void middle()
{
    inner(); /* mark: middle */
}
} // namespace deep

int main()
{
    auto outer = []() __attribute__((noinline))
    {
        deep::middle(); /* mark: outer */
    };

    outer();
}
