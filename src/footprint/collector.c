#include "footprint/collector.h"

#include "base/util.h"
#include "driver/probed.h"

/* All fit on a large GPU at once, and each ends with an atomic on one word. */
enum { MAX_BLOCKS = 256, KEYS_FOR_THREAD = 6 };

_Static_assert(sizeof(struct collector_job) == 88 && sizeof(struct footprint_slot) == 1024 &&
                   KEY_TAG_SHIFT == 20 && WITNESSES_IN_PAGE == 16384 &&
                   offsetof(struct footprint_state, tallies) == 16 &&
                   offsetof(struct footprint_state, lost) == 32784 &&
                   offsetof(struct footprint_inbox, receipts) == 8 && RECORD_HEAD_WORDS == 2 &&
                   RECEIPT_RECORDS_SHIFT == 16 && RECEIPT_DROPPED_SHIFT == 38 &&
                   RECEIPT_LOST_SHIFT == 60 && RECEIPT_STRAYS_SHIFT == 61,
               "as in the kernel");

/* clang-format off */
/* A lane has eight words of the slot. */
#define EACH_WORD(X)                                                                    \
    X("0", "last") X("1", "w0") X("2", "w1") X("3", "w2")                               \
    X("4", "w3") X("5", "w4") X("6", "w5") X("7", "w6")

#define COUNT_CHANGE(n, before)                                                         \
    "  setp.ne.u32 p, w" n ", " before ";\n"                                            \
    "  @p add.u32 own, own, 1;\n"

#define SUM_LANES(distance)                                                             \
    "  shfl.sync.up.b32 t|p, sum, " distance ", 0, -1;\n"                               \
    "  @p add.u32 sum, sum, t;\n"

#define RING_PLACE(position)                                                            \
    "  and.b32 t, " position ", word_mask;\n"                                           \
    "  mad.wide.u32 at, t, 8, words;\n"

#define SEND_CHANGE(n, before)                                                          \
    "  setp.ne.u32 p, w" n ", " before ";\n"                                            \
    "  add.u32 t, first_place, " n ";\n"                                                \
    "  mov.b64 word, {w" n ", t};\n"                                                    \
    RING_PLACE("position")                                                              \
    "  @p st.volatile.global.u64 [at], word;\n"                                         \
    "  @p add.u32 position, position, 1;\n"

#define LOAD_JOB                                                                        \
    "  ld.param.u64 keys, [job];\n"                                                     \
    "  ld.param.u64 examples, [job+8];\n"                                               \
    "  ld.param.u64 slots, [job+16];\n"                                                 \
    "  ld.param.u64 state, [job+24];\n"                                                 \
    "  ld.param.u64 inbox, [job+32];\n"                                                 \
    "  ld.param.u64 words, [job+40];\n"                                                 \
    "  ld.param.u64 limit, [job+48];\n"                                                 \
    "  ld.param.u32 word_mask, [job+56];\n"                                             \
    "  ld.param.u64 page, [job+64];\n"                                                  \
    "  ld.param.u64 page_out, [job+72];\n"                                              \
    "  ld.param.u32 slot_count, [job+80];\n"                                            \
    "  ld.param.u32 tag, [job+84];\n"

/* Leaves the slot's changes in own, those up to this lane in sum, and all in total. */
#define TAKE_SLOT                                                                       \
    "  sub.u32 t, index, lane;\n"                                                       \
    "  add.u32 t, t, source;\n"                                                         \
    "  mad.lo.u32 t, t, 32, lane;\n"                                                    \
    "  mad.wide.u32 at, t, 32, slots;\n"                                                \
    "  ld.volatile.global.v4.u32 {w0, w1, w2, w3}, [at];\n"                             \
    "  ld.volatile.global.v4.u32 {w4, w5, w6, w7}, [at+16];\n"                          \
    "  st.volatile.global.v4.u32 [at], {0, 0, 0, 0};\n"                                 \
    "  st.volatile.global.v4.u32 [at+16], {0, 0, 0, 0};\n"                              \
    "  shfl.sync.up.b32 last|p, w7, 1, 0, -1;\n"                                        \
    "  selp.u32 last, last, 0, p;\n"                                                    \
    "  mov.u32 own, 0;\n"                                                               \
    EACH_WORD(COUNT_CHANGE)                                                             \
    "  mov.u32 sum, own;\n"                                                             \
    SUM_LANES("1") SUM_LANES("2") SUM_LANES("4") SUM_LANES("8") SUM_LANES("16")         \
    "  shfl.sync.idx.b32 total, sum, 31, 31, -1;\n"

/* Room is promised before it is taken, so a refusal leaves no hole. The host's own limit is read
 * only if the one in the job is too low, since warps take turns to cross the bus. */
#define RESERVE                                                                         \
    "  mov.u32 position, -1;\n"                                                         \
    "  @!leads bra reserved;\n"                                                         \
    "  add.u32 t, total, 2;\n"                                                          \
    "  cvt.u64.u32 length, t;\n"                                                        \
    "  atom.global.add.u64 word, [state], length;\n"                                    \
    "  add.u64 word, word, length;\n"                                                   \
    "  setp.gt.u64 p, word, limit;\n"                                                   \
    "  @p ld.acquire.sys.global.u64 limit, [inbox];\n"                                  \
    "  setp.gt.u64 p, word, limit;\n"                                                   \
    "  @p bra refused;\n"                                                               \
    "  atom.global.add.u64 word, [state+8], length;\n"                                  \
    "  cvt.u32.u64 position, word;\n"                                                   \
    "  and.b32 position, position, word_mask;\n"                                        \
    "  add.u64 tally, tally, 0x10000;\n"                                                \
    "  bra reserved;\n"                                                                 \
    "refused:\n"                                                                        \
    "  neg.s64 length, length;\n"                                                       \
    "  red.global.add.u64 [state], length;\n"                                           \
    "  add.u64 tally, tally, 0x4000000000;\n"                                           \
    "reserved:\n"                                                                       \
    "  shfl.sync.idx.b32 position, position, 0, 31, -1;\n"

#define SEND_RECORD                                                                     \
    "  setp.eq.u32 p, lane, source;\n"                                                  \
    RING_PLACE("position")                                                              \
    "  @p st.volatile.global.u64 [at], key;\n"                                          \
    "  add.u32 position, position, 1;\n"                                                \
    "  or.b32 t, total, 0x80000000;\n"                                                  \
    "  mov.b64 word, {site, t};\n"                                                      \
    RING_PLACE("position")                                                              \
    "  @p st.volatile.global.u64 [at], word;\n"                                         \
    "  sub.u32 t, sum, own;\n"                                                          \
    "  add.u32 position, position, t;\n"                                                \
    "  add.u32 position, position, 1;\n"                                                \
    EACH_WORD(SEND_CHANGE)

/* The fences put the witnesses before the receipt. */
#define SEND_WITNESSES                                                                  \
    "  setp.ne.u64 has_page, page, 0;\n"                                                \
    "  @!has_page bra witnessed;\n"                                                     \
    "  mov.u32 index, thread;\n"                                                        \
    "next_witness:\n"                                                                   \
    "  .pragma \"nounroll\";\n"                                                         \
    "  setp.ge.u32 p, index, 16384;\n"                                                  \
    "  @p bra witnesses_sent;\n"                                                        \
    "  mad.wide.u32 at, index, 8, page;\n"                                              \
    "  ld.volatile.global.u64 word, [at];\n"                                            \
    "  setp.ne.u64 p, word, 0;\n"                                                       \
    "  @p st.volatile.global.u64 [at], 0;\n"                                            \
    "  mad.wide.u32 at, index, 8, page_out;\n"                                          \
    "  @p st.volatile.global.u64 [at], word;\n"                                         \
    "  add.u32 index, index, threads;\n"                                                \
    "  bra next_witness;\n"                                                             \
    "witnesses_sent:\n"                                                                 \
    "  membar.sys;\n"                                                                   \
    "  bar.warp.sync -1;\n"                                                             \
    "witnessed:\n"

/* The warp that ends last sends it. */
#define SEND_RECEIPT                                                                    \
    "  @!leads ret;\n"                                                                  \
    "  mad.wide.u32 at, tag, 8, state;\n"                                               \
    "  atom.global.add.u64 word, [at+16], tally;\n"                                     \
    "  add.u64 tally, tally, word;\n"                                                   \
    "  cvt.u32.u64 t, tally;\n"                                                         \
    "  and.b32 t, t, 0xffff;\n"                                                         \
    "  shl.b32 t, t, 5;\n"                                                              \
    "  setp.ne.u32 p, t, threads;\n"                                                    \
    "  @p ret;\n"                                                                       \
    "  st.volatile.global.u64 [at+16], 0;\n"                                            \
    "  mad.wide.u32 at, tag, 4, state;\n"                                               \
    "  atom.global.exch.b32 own, [at+32784], 0;\n"                                      \
    "  atom.global.exch.b32 t, [state+32784], 0;\n"                                     \
    "  mad.lo.u32 t, t, 2, own;\n"                                                      \
    "  cvt.u64.u32 word, t;\n"                                                          \
    "  shl.b64 word, word, 60;\n"                                                       \
    "  or.b64 tally, tally, word;\n"                                                    \
    "  @has_page membar.sys;\n"                                                         \
    "  mad.wide.u32 at, tag, 8, inbox;\n"                                               \
    "  st.volatile.global.u64 [at+8], tally;\n"

/* A warp reads 32 keys at a time, and takes the launch's slots among them one by one. Another
 * launch may claim a slot as soon as its key is 0, so a fence puts the clearing first. */
const char collector_ptx[] =
    OWN_PTX_HEADER
    ".visible .entry " COLLECTOR_KERNEL "(.param .align 8 .b8 job[88])\n"
    "{\n"
    "  .reg .pred p, mine, leads, has_page;\n"
    "  .reg .b32 t, lane, thread, threads, index, slot_count, tag, todo, source, site;\n"
    "  .reg .b32 w<8>, last, own, sum, total, position, first_place, word_mask;\n"
    "  .reg .b64 keys, examples, slots, state, inbox, words, limit, page, page_out;\n"
    "  .reg .b64 key, key_at, at, word, length, tally;\n"
    LOAD_JOB
    "  mov.u32 t, %ntid.x;\n"
    "  mov.u32 index, %ctaid.x;\n"
    "  mov.u32 thread, %tid.x;\n"
    "  mad.lo.u32 thread, index, t, thread;\n"
    "  mov.u32 threads, %nctaid.x;\n"
    "  mul.lo.u32 threads, threads, t;\n"
    "  and.b32 lane, thread, 31;\n"
    "  setp.eq.u32 leads, lane, 0;\n"
    "  mad.lo.u32 first_place, lane, 8, 0x80000000;\n"
    "  mov.u64 tally, 1;\n"
    "  mov.u32 index, thread;\n"
    "next_keys:\n"
    "  .pragma \"nounroll\";\n"
    "  setp.ge.u32 p, index, slot_count;\n"
    "  @p bra keys_seen;\n"
    "  mad.wide.u32 key_at, index, 8, keys;\n"
    "  ld.volatile.global.u64 key, [key_at];\n"
    "  shr.u64 word, key, 52;\n"
    "  cvt.u32.u64 t, word;\n"
    "  setp.eq.u32 mine, t, tag;\n"
    "  vote.sync.ballot.b32 todo, mine, -1;\n"
    "  setp.eq.u32 p, todo, 0;\n"
    "  @p bra keys_done;\n"
    "  mad.wide.u32 at, index, 4, examples;\n"
    "  ld.volatile.global.u32 site, [at];\n"
    "next_slot:\n"
    "  .pragma \"nounroll\";\n"
    "  bfind.u32 source, todo;\n"
    "  shl.b32 t, 1, source;\n"
    "  xor.b32 todo, todo, t;\n"
    TAKE_SLOT
    RESERVE
    "  setp.eq.u32 p, position, -1;\n"
    "  @p bra slot_done;\n"
    SEND_RECORD
    "slot_done:\n"
    "  setp.ne.u32 p, todo, 0;\n"
    "  @p bra next_slot;\n"
    "  membar.gl;\n"
    "  bar.warp.sync -1;\n"
    "  @mine st.volatile.global.u64 [key_at], 0;\n"
    "keys_done:\n"
    "  add.u32 index, index, threads;\n"
    "  bra next_keys;\n"
    "keys_seen:\n"
    SEND_WITNESSES
    SEND_RECEIPT
    "  ret;\n"
    "}\n";
/* clang-format on */

struct collector_job collector_job_for(const struct footprint_table *table,
                                       const struct footprint_ring *ring, uint64_t inbox,
                                       uint32_t mark)
{
    struct collector_job job = {
        .keys = table->addresses[KEYS_MAP],
        .examples = table->addresses[EXAMPLES_MAP],
        .slots = table->addresses[SLOTS_MAP],
        .state = table->addresses[STATE_MAP],
        .inbox = inbox,
        .words = inbox + offsetof(struct footprint_inbox, words),
        .limit = ring->inbox->limit,
        .word_mask = ring->capacity - 1,
        .slot_count = table->slot_count,
        .tag = mark >> KEY_TAG_SHIFT,
    };

    if (mark & MARK_PAGE_MASK) {
        size_t offset = ((mark & MARK_PAGE_MASK) - 1) * sizeof *ring->inbox->witnesses;

        job.witnesses = table->addresses[WITNESSES_MAP] + offset;
        job.witnesses_out = inbox + offsetof(struct footprint_inbox, witnesses) + offset;
    }
    return job;
}

uint32_t collector_blocks(const struct footprint_table *table)
{
    return min_u64(table->slot_count / (COLLECTOR_BLOCK_THREADS * KEYS_FOR_THREAD) + 1, MAX_BLOCKS);
}
