/* dst = act(alpha * lhs * rhs + beta * bias) through tiles in local memory, operands in place.
 * Build   -DN0=4; -DSTAGES, 2 to double-buffer; -DALIGNED_K: k is a multiple of 4; and the options
 *         of lab_tiles.h, which also gives the launch.
 * Edges   loads are clamped along m and n and are zero past K; stores are guarded. */
#include "lab_tiles.h"

#define DEPTH4 (DEPTH / 4)
/* With an odd pitch, neighbouring rows fall on different banks. */
#define A_PITCH (DEPTH4 | 1)
#define A_SIZE (TILE_M * A_PITCH)
#define B_SIZE (DEPTH * TILE_N4)
#define A_LOADS ((TILE_M * DEPTH4 + GROUP - 1) / GROUP)
#define B_LOADS ((B_SIZE + GROUP - 1) / GROUP)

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
    local float4 tiles[LARGER(STAGES * (A_SIZE + B_SIZE), OUTPUT_SIZE)];
    PLACE_TILE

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
    int p = start, buffer = 0;
    /* A share of K is never empty. PoCL can miscompile a loop of barriers that might not run. */
    do {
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
        p += DEPTH, buffer ^= STAGES - 1;
    } while (p < end);
    OUTPUT_TILE(sums, tiles)
}
