/* The footprint probe's maps with a program that does nothing. The real one takes most of a run's
 * time to compile, and the stories launch no kernel. */
#define note_access(parameter) \
    idle(parameter)            \
    {                          \
        return 0;              \
    }                          \
    __attribute__((unused)) static int unused(parameter)

#include "footprint/footprint.bpf.c" /* NOLINT(bugprone-suspicious-include) */
