/* Events that say who sent them and when, and whose other bytes follow from that and their size.
 * For probes and for the host. */
#pragma once

struct numbered {
    unsigned thread, sequence;
    unsigned long long words[8]; /* as many bytes as the size leaves */
};

/* The one value of the map 'tally'. What a probe discards is not sent. */
struct tally {
    unsigned long long sent, refused;
};

enum { NUMBERED_THREADS = 1 << 22, NUMBERED_HEAD_BYTES = 8 };

static inline unsigned long long numbered_word(unsigned thread, unsigned sequence, unsigned size,
                                               unsigned index)
{
    unsigned bits = (thread * 0x9e3779b1u ^ sequence) * 0x85ebca6bu + size * 131 + index;

    return (unsigned long long)~bits << 32 | bits;
}
