/* Past any of these, the verifier refuses a probe. The call depth is EBPF_MAX_FRAMES. */
#pragma once

enum {
    VERIFY_MAX_SLOTS = 1 << 16,   /* instructions; a 64-bit load counts twice */
    VERIFY_MAX_STEPS = 1 << 17,   /* instructions once every call is inlined */
    VERIFY_MAX_LOOP_DEPTH = 32,   /* loops within loops, through calls too */
    VERIFY_MAX_FORMATS = 64,      /* that one call may print */
    VERIFY_MAX_VISITS = 1000000,  /* steps followed, counting every round of every loop */
    VERIFY_WORK_PER_VISIT = 4,    /* on average, counting each path kept apart and its upkeep */
    VERIFY_MAX_BYTES = 256 << 20, /* held for the paths that wait to be followed */
};
