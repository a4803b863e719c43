/* The probes do the work: see numbered_probes.h. */
#define SENDER(name) \
    extern "C" __global__ void name(unsigned count, unsigned thread, unsigned sequence)

SENDER(fixed)
{
}
SENDER(odd)
{
}
SENDER(mixed)
{
}
SENDER(reserved)
{
}
SENDER(discarding)
{
}

/* Blocks stay for a while, so that one launch sends over a long time. */
SENDER(fixed_paced)
{
    for (unsigned i = 0; i < 20; i++)
        __nanosleep(1000000);
}
