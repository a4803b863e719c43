/* What a GPU probe's r1 points to, word by word. */
#pragma once

#include <stddef.h>

#include "abi/launch.h"
#include "abi/probe.h"

#define CONTEXT_WORD(field) (offsetof(struct probe_context, field) / sizeof(uint32_t))

enum { CONTEXT_WORDS = sizeof(struct probe_context) / sizeof(uint32_t), SITE_TEXT_BYTES = 32 };

enum context_spread {
    SPREAD_NONE,
    SPREAD_RARE, /* lanes differ only at a generic access, or one whose size varies */
    SPREAD_LANES,
};

struct context_word {
    uint32_t max;
    enum context_spread spread;
};

/* For host probes too. */
uint32_t context_bytes(const struct probe *probe);

/* What holds for a word at every site of the probe. */
struct context_word context_word(const struct probe *probe, unsigned index);

/* A memory instruction as PTX would begin it, such as "ld.global.b32", padded with NULs. */
void site_shape_text(struct site_shape shape, char out[SITE_TEXT_BYTES]);

/* One lane's context, for the back ends on the CPU. */
void context_fill(const struct probe *probe, const struct warp *warp, unsigned lane,
                  struct probe_context *out);
