#include "hostwatch/keys.h"

#include <sys/mman.h>

#include "hostwatch/system.h"
#include "hostwatch/xsave.h"

/* Linux starts threads and signal handlers without any right to a key. A thread may read under the
 * key for writes only from its first step on. */
static int keys[HOSTWATCH_ACCESSES + 1];

static uint32_t bits_of(enum hostwatch_level level, uint32_t denied)
{
    return denied << 2 * keys[level];
}

static uint32_t our_bits(void)
{
    return bits_of(HOSTWATCH_WRITES, 3) | bits_of(HOSTWATCH_ACCESSES, 3);
}

static uint32_t read_rights(void)
{
    uint32_t rights = 0;

#if defined(__x86_64__)
    __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
#endif
    return rights;
}

static void write_rights(uint32_t rights)
{
#if defined(__x86_64__)
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
#else
    (void)rights;
#endif
}

bool keys_allocate(void)
{
    keys[HOSTWATCH_WRITES] = (int)system_call(SYS_pkey_alloc, 0, PKEY_DISABLE_WRITE, 0, 0);
    keys[HOSTWATCH_ACCESSES] = (int)system_call(SYS_pkey_alloc, 0, PKEY_DISABLE_ACCESS, 0, 0);
    if (keys[HOSTWATCH_WRITES] > 0 && keys[HOSTWATCH_ACCESSES] > 0)
        return true;
    keys_free();
    return false;
}

void keys_free(void)
{
    for (int level = HOSTWATCH_WRITES; level <= HOSTWATCH_ACCESSES; level++) {
        if (keys[level] > 0)
            system_call(SYS_pkey_free, keys[level], 0, 0, 0);
        keys[level] = 0;
    }
}

int keys_for(enum hostwatch_level level)
{
    return keys[level];
}

uint32_t keys_open(void)
{
    uint32_t rights = read_rights();

    write_rights(rights & ~our_bits());
    return rights;
}

void keys_restore(uint32_t rights)
{
    write_rights((read_rights() & ~our_bits()) | (rights & our_bits()));
}

bool keys_set_saved(void *state, bool open)
{
    uint32_t closed = bits_of(HOSTWATCH_WRITES, PKEY_DISABLE_WRITE) |
                      bits_of(HOSTWATCH_ACCESSES, PKEY_DISABLE_ACCESS);

    return xsave_change_rights(state, our_bits(), open ? 0 : closed);
}
