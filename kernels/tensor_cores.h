/* NVIDIA's instructions on pairs of bf16 numbers, with the first of a pair in a word's low half.
 * PAIR cuts two floats to a pair, BYTE_TWICE puts a byte low in both halves, and fma_pairs is a
 * multiply-add whose results must be exact.
 * In MMA, the 32 work-items of a warp add a 16 x 16 matrix times a 16 x 8 one to their float sums.
 * A pair runs along a row of `a` or a column of `b`, and work-item 4g + t holds:
 *     a     the pairs at (g, 2t), (g + 8, 2t), (g, 2t + 8) and (g + 8, 2t + 8)
 *     b     the pairs at (2t, g) and (2t + 8, g)
 *     sums  the floats at (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1)
 * Build   -DEMULATE_MMA for the stand-in. It needs MMA_MEMORY, and the whole work-group must reach
 *         each MMA. */
#include "lab_slices.h"

#define LOW_HALF(pair) as_float((pair) << 16)
#define HIGH_HALF(pair) as_float((pair) & 0xFFFF0000u)

#if EMULATE_MMA
#define PAIR(low, high) (as_uint(low) >> 16 | (as_uint(high) & 0xFFFF0000u))
#define BYTE_TWICE(bytes, index) (((bytes) >> 8 * (index) & 255) * 0x00010001u)

/* The number in a word's low half, times 2^64: a device may flush tiny floats to zero. */
INLINE float enlarged(uint pair) {
    return pair & 0x7F80u ? LOW_HALF(pair) * 0x1p64f : (pair & 0x7Fu) * 0x1p-69f;
}
#define FMA_LOW(x, y, z) (enlarged(x) * (LOW_HALF(y) * 0x1p-64f) + LOW_HALF(z))
INLINE uint fma_pairs(uint x, uint y, uint z) {
    return PAIR(FMA_LOW(x, y, z), FMA_LOW(x >> 16, y >> 16, z >> 16));
}

#define PAIR_DOT(x, y) (LOW_HALF(x) * LOW_HALF(y) + HIGH_HALF(x) * HIGH_HALF(y))
INLINE float4 mma_stand_in(uint4 a, uint2 b, float4 sums, local uint4 *all_a, local uint2 *all_b) {
    const uint item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    all_a[item] = a, all_b[item] = b;
    barrier(CLK_LOCAL_MEM_FENCE);
    _Pragma("nounroll") for (int t = 0; t < 4; ++t) {
        const uint4 rows = all_a[item / 4 * 4 + t];
        local const uint2 *columns = all_b + item / 32 * 32 + item % 4 * 8 + t;
        const uint2 even = columns[0], odd = columns[4];
        sums += (float4)(PAIR_DOT(rows.x, even.x) + PAIR_DOT(rows.z, even.y),
                         PAIR_DOT(rows.x, odd.x) + PAIR_DOT(rows.z, odd.y),
                         PAIR_DOT(rows.y, even.x) + PAIR_DOT(rows.w, even.y),
                         PAIR_DOT(rows.y, odd.x) + PAIR_DOT(rows.w, odd.y));
    }
    return sums;
}
#define MMA_MEMORY local uint4 all_a[GROUP]; local uint2 all_b[GROUP];
#define MMA(a, b, sums) mma_stand_in(a, b, sums, all_a, all_b)

#else
INLINE uint pick_bytes(uint x, uint y, uint places) {
    uint picked;
    __asm__("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(x), "r"(y), "r"(places));
    return picked;
}
#define PAIR(low, high) pick_bytes(as_uint(low), as_uint(high), 0x7632)
#define BYTE_TWICE(bytes, index) pick_bytes(bytes, 0, 0x4040 + (index) * 0x0101)

INLINE uint fma_pairs(uint x, uint y, uint z) {
    uint sum;
    __asm__("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(sum) : "r"(x), "r"(y), "r"(z));
    return sum;
}

INLINE float4 mma(uint4 a, uint2 b, float4 sums) {
    float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
    __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    return (float4)(x, y, z, w);
}
#define MMA_MEMORY
#define MMA mma
#endif
