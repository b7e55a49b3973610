/* dst = act(alpha * lhs * rhs + beta * bias) through tiles in local memory, operands in place.
 * A work-group makes TILE_M x TILE_N results. Its SLICES teams of WM x WN work-items each take K0
 * steps of every stage of K, and their sums are added at the end.
 * Build   -DM0 -DCOLS (a work-item's results) -DN0=4 -DWM -DWN -DSLICES -DK0; -DSTAGES, 2 to
 *         double-buffer; -DROWS_AT_ONCE, the rows that fit in local memory when teams add up;
 *         -DALIGNED_K: k is a multiple of 4; and the options of lab_output.h.
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1).
 * Edges   loads are clamped along m and n and are zero past K; stores are guarded. */
#include "lab_output.h"

#define TEAM (WM * WN)
#define GROUP (TEAM * SLICES)
#define TILE_M (WM * M0)
#define TILE_N4 (WN * COLS / 4)
#define DEPTH (K0 * SLICES)
#define DEPTH4 (DEPTH / 4)
/* With an odd pitch, neighbouring rows fall on different banks. */
#define A_PITCH (DEPTH4 | 1)
#define A_SIZE (TILE_M * A_PITCH)
#define B_SIZE (DEPTH * TILE_N4)
#define A_LOADS ((TILE_M * DEPTH4 + GROUP - 1) / GROUP)
#define B_LOADS ((B_SIZE + GROUP - 1) / GROUP)
#define ROUND_SIZE (ROWS_AT_ONCE * WM * TILE_N4)
#define LANE(v, q) ((q) == 0 ? v.s0 : (q) == 1 ? v.s1 : (q) == 2 ? v.s2 : v.s3)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define LOCAL_SIZE LARGER(STAGES * (A_SIZE + B_SIZE), SLICES > 1 ? SLICES * ROUND_SIZE : 0)
/* Tiles run down a band of this many rows of tiles, so that those in flight share operands. */
#define BAND 8

/* The first `count` of four elements, then zeros. */
#define ELEMENT_OR_ZERO(i) (i < count ? (float)LOAD(1, from + i) : 0)
INLINE float4 load_some(global const T *from, int count) {
    return (float4)(ELEMENT_OR_ZERO(0), ELEMENT_OR_ZERO(1), ELEMENT_OR_ZERO(2), ELEMENT_OR_ZERO(3));
}

#define FETCH(p, whole)                                                                        \
    EACH(l, A_LOADS) {                                                                         \
        const int left = whole ? 4 : end - (p) - 4 * (int)((item + l * GROUP) % DEPTH4);       \
        global const T *from = a_from[l] + (p);                                                \
        next_a[l] = !ALIGNED_K ? load_some(from, left) : left > 0 ? LOAD_ALIGNED(4, from) : 0; \
    }                                                                                          \
    EACH(l, B_LOADS) {                                                                         \
        const int step = (p) + (item + l * GROUP) % B_SIZE / TILE_N4;                          \
        global const T *from = rhs + step * n + b_col[l];                                      \
        next_b[l] = !whole && step >= end ? 0                                                  \
                    : ALIGNED_N ? LOAD_ALIGNED(4, from) : load_some(from, n - b_col[l]);       \
    }
#define FETCH_STAGE(p) if ((p) + DEPTH <= end) { FETCH(p, true) } else { FETCH(p, false) }

#define STASH(stage)                                                                           \
    EACH(l, A_LOADS) {                                                                         \
        const uint at = item + l * GROUP;                                                      \
        if (at < TILE_M * DEPTH4) stage[at / DEPTH4 * A_PITCH + at % DEPTH4] = next_a[l];      \
    }                                                                                          \
    EACH(l, B_LOADS) if (item + l * GROUP < B_SIZE) stage[A_SIZE + item + l * GROUP] = next_b[l];

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_tiled(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    local float4 tiles[LOCAL_SIZE];
    const uint item = get_local_id(0) % GROUP, slice = item / TEAM, member = item % TEAM;
    /* 32 neighbours cover 4 x 8 in a zigzag: each pair reads one address of B, and the pairs
     * beside it the same of A, which halves the cycles of a 16-byte read on NVIDIA. */
    const uint tx = member / 2 % 8 + member / 32 % (WN / 8) * 8;
    const uint ty = member % 2 + member / 16 % 2 * 2 + member / 32 / (WN / 8) * 4;

    const uint tiles_m = (m + TILE_M - 1u) / TILE_M;
    const uint tiles_n = (n + 4 * TILE_N4 - 1u) / (4 * TILE_N4);
    const uint tile = get_group_id(0), band = tile / (BAND * tiles_n) * BAND;
    const uint height = min((uint)BAND, tiles_m - band), in_band = tile - band * tiles_n;
    const int row0 = (band + in_band % height) * TILE_M, col0 = in_band / height * 4 * TILE_N4;
    const int split = get_group_id(1), z = get_group_id(2);
    const int start = split * split_depth, end = min(k, start + split_depth);

    global const T *a_from[A_LOADS];
    int b_col[B_LOADS];
    EACH(l, A_LOADS) {
        const uint at = item + l * GROUP;
        const int row = min(row0 + (int)min(at / DEPTH4, TILE_M - 1u), m - 1);
        a_from[l] = lhs + LHS_ROW(z, row) + at % DEPTH4 * 4;
    }
    EACH(l, B_LOADS)
        b_col[l] = min(col0 + 4 * (int)((item + l * GROUP) % TILE_N4), (n - 1) / 4 * 4);
    rhs += RHS_ROW(z, 0) * n;

    float4 sums[M0][COLS / 4], next_a[A_LOADS], next_b[B_LOADS];
    EACH(i, M0) EACH(j, COLS / 4) sums[i][j] = 0;

    FETCH_STAGE(start)
    int buffer = 0;
    for (int p = start; p < end; p += DEPTH, buffer ^= STAGES - 1) {
        local float4 *stage = tiles + buffer * (A_SIZE + B_SIZE);
        if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
        STASH(stage)
        barrier(CLK_LOCAL_MEM_FENCE);
        /* The next stage is being loaded while this one is multiplied. */
        if (p + DEPTH < end) { FETCH_STAGE(p + DEPTH) }

        local const float4 *a_tile = stage + ty * A_PITCH + slice * (K0 / 4);
        local const float4 *b_tile = stage + A_SIZE + slice * K0 * TILE_N4 + tx;
        EACH(quad, K0 / 4) {
            float4 a[M0];
            EACH(i, M0) a[i] = a_tile[i * WM * A_PITCH + quad];
            EACH(q, 4) EACH(j, COLS / 4) {
                const float4 b = b_tile[(4 * quad + q) * TILE_N4 + j * WN];
                EACH(i, M0) sums[i][j] = fma((float4)LANE(a[i], q), b, sums[i][j]);
            }
        }
    }

#if SLICES == 1
    EACH(i, M0) EACH(j, COLS / 4) {
        const int row = row0 + ty + i * WM, col = col0 + 4 * (tx + j * WN);
        if (row < m && col < n) OUTPUT_CELLS(sums[i][j], split, z, row, col)
    }
#else
    EACH(round, (M0 + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE) {
        const int first = round * ROWS_AT_ONCE;
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(i, ROWS_AT_ONCE) EACH(j, COLS / 4) if (first + i < M0)
            tiles[slice * ROUND_SIZE + (ty + i * WM) * TILE_N4 + tx + j * WN] =
                sums[(first + i) % M0][j];
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH(l, (ROUND_SIZE + GROUP - 1) / GROUP) {
            const uint at = item + l * GROUP, in_tile = first * WM + at / TILE_N4;
            const int row = row0 + in_tile, col = col0 + at % TILE_N4 * 4;
            if (at < ROUND_SIZE && in_tile < TILE_M && row < m && col < n) {
                float4 total = tiles[at];
                EACH(s, SLICES - 1) total += tiles[(s + 1) * ROUND_SIZE + at];
                OUTPUT_CELLS(total, split, z, row, col)
            }
        }
    }
#endif
}
