/* Accesses that the PTX back end describes or places in a way of its own. Part of accesses.cu. */
#pragma once

/* A store of the low bytes of value, which the text makes from %1 and %2 in some other way. */
#define STORE(t, text, slot, size, words, value)                                              \
    do {                                                                                      \
        (t).predict(1, GLOBAL, WRITE, (t).output(slot), size, value);                         \
        if constexpr (!Predicting)                                                            \
            asm volatile("{.reg .b16 h<4>; .reg .v2 .b32 pair; mov.b32 {h0, h1}, %1;"         \
                         "mov.b32 {h2, h3}, %2; mov.b32 pair.x, %1; mov.b32 pair.y, %2;" text \
                         ";}" ::"l"((t).output(slot)),                                        \
                         "r"((words).x), "r"((words).y)                                       \
                         : "memory");                                                         \
    } while (0)

KIND(values)
{
    uint4 w = t.data();

    STORE(t, "st.global.v4.u16 [%0], {h0, h1, h2, h3}", 0, 8, w, w);
    STORE(t, "st.global.v2.b32 [%0], pair", 1, 8, w, w);
    STORE(t, "st.global.b32 [%0], pair.y", 2, 4, w, uint4{w.y});
    STORE(t, "st.global.v4.u8 [%0], {h0, h1, h2, h3}", 3, 4, w,
          uint4{__byte_perm(w.x, w.y, 0x6420)});
    STORE(t, "st.global.v2.u16 [%0], {%1, %2}", 4, 4, w, uint4{__byte_perm(w.x, w.y, 0x5410)});
    STORE(t, "st.global.f32 [%0], 1.5", 5, 4, w, uint4{0x3fc00000});
    STORE(t, "st.global.f64 [%0], 1.5", 6, 8, w, (uint4{0, 0x3ff80000}));
    STORE(t, "st.global.s16 [%0], -2", 7, 2, w, uint4{0xfffe});
}

/* Fused and unfused, these sums differ, and the accesses lie between their two halves. */
KIND(products)
{
    unsigned x = t.noise() >> 9 | 0x3f800000, y = t.noise() >> 9 | 0x3f800000, word = t.noise();
    uint4 sums = {};

    t.predict(1, GLOBAL, READ, t.input(0), 4);
    t.predict(1, GLOBAL, WRITE, t.output(1), 4, {word});
    t.predict(1, GLOBAL, WRITE, t.output(2), 4, {word + 1});
    if constexpr (!Predicting)
        asm volatile("{.reg .b32 product, word; .reg .b64 to; mul.f32 product, %3, %4;"
                     "ld.global.u32 %0, [%5]; mov.b32 word, %7; mov.b64 to, %6;"
                     "st.global.u32 [to], word; sub.f32 %1, product, %3;"
                     "add.u32 word, word, 1; add.u64 to, to, 16; st.global.u32 [to], word;"
                     "mov.b32 word, 0; bar.sync 0; sub.f32 %2, %4, product;}"
                     : "+r"(sums.x), "+r"(sums.y), "+r"(sums.z)
                     : "r"(x), "r"(y), "l"(t.input(0)), "l"(t.output(1)), "r"(word)
                     : "memory");
    t.take(sums);
}

/* A warp's tile lies in its threads' rows, and its lanes share out each line. */
KIND(tiles)
{
    unsigned lane = threadIdx.x % 32, stride = ROW_BYTES + t.buffers.zero;
    uint64_t from = t.input(0) - lane * ROW_BYTES, to = t.output(0) - lane * ROW_BYTES;

    t.predict(1, GLOBAL, READ, from + lane / 2 * stride + lane % 2 * 16, 16);
    t.predict(1, GLOBAL, READ, from + lane * 16, 16);
    t.predict(1, GLOBAL, WRITE, to + lane / 2 * stride + lane % 2 * 32, 32);
    if constexpr (!Predicting)
        asm volatile(
            "{.reg .b32 a<8>, b<8>;"
            "wmma.load.a.sync.aligned.row.m16n16k16.f16 {a0,a1,a2,a3,a4,a5,a6,a7}, [%0], %2;"
            "wmma.load.b.sync.aligned.col.m16n16k16.global.f16 {b0,b1,b2,b3,b4,b5,b6,b7}, [%0];"
            "wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%1], {a0,a1,a2,a3,b0,b1,b2,b3}, "
            "%3;"
            "}" ::"l"(from),
            "l"(to), "r"(stride / 2), "r"(stride / 4)
            : "memory");
}

#define PTX_KINDS(X) X(values, 100) X(products, 96) X(tiles, 96) X(bulk, 100)

DEFINE_KERNELS(values, 100)
DEFINE_KERNELS(products, 96)
DEFINE_KERNELS(tiles, 96)

SCENARIO(ptx_kinds)
{
    PTX_KINDS(RUN_KIND)
}
