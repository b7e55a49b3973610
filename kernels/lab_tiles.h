/* A work-group that makes TILE_M x TILE_N results: where its tile lies, and how it is stored.
 * Its SLICES teams of WM x WN work-items each take K0 steps of every stage of K. A work-item's sums
 * are the rows ty + i * WM, and in each of them the vectors tx + j * WN.
 * Build   -DM0 -DCOLS (a work-item's results) -DWM -DWN -DSLICES -DK0; -DROWS_AT_ONCE, the rows
 *         that fit in local memory when teams add up; and the options of lab_output.h.
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1). */
#include "fours.h"
#include "lab_output.h"

#define TEAM (WM * WN)
#define GROUP (TEAM * SLICES)
#define TILE_M (WM * M0)
#define TILE_N (WN * COLS)
#define TILE_N4 (TILE_N / 4)
#define DEPTH (K0 * SLICES)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
/* Tiles cross the shorter side in bands of this many, so that those in flight share operands. */
#define BAND 8

/* 32 neighbours cover 4 x 8 in a zigzag: each pair reads one address of B, and the pairs beside it
 * the same of A, which halves the cycles of a 16-byte read on NVIDIA. */
#define PLACE_TILE                                                                            \
    const uint item = get_local_id(0) % GROUP, slice = item / TEAM, member = item % TEAM;     \
    const uint tx = member / 2 % 8 + member / 32 % (WN / 8) * 8;                              \
    const uint ty = member % 2 + member / 16 % 2 * 2 + member / 32 / (WN / 8) * 4;            \
    const uint tiles_m = (m + TILE_M - 1u) / TILE_M, tiles_n = (n + TILE_N - 1u) / TILE_N;    \
    const uint tile = get_group_id(0), fewer = min(tiles_m, tiles_n), line = tile / fewer;    \
    const uint band = line / BAND * BAND, in_band = tile - band * fewer;                      \
    const bool banded = band + BAND <= max(tiles_m, tiles_n), tall = tiles_m > tiles_n;       \
    const uint along = banded ? band + in_band % BAND : line;                                 \
    const uint across = banded ? in_band / BAND : tile - line * fewer;                        \
    const int tile_n = tall ? across : along;                                                 \
    const int row0 = (tall ? along : across) * TILE_M, col0 = tile_n * TILE_N;                \
    PLACE_SPLIT

#if SLICES == 1 && N0 == 4
#define OUTPUT_SIZE 0
/* It ends the kernel: leaving early is cheaper than a branch around each store. */
#define OUTPUT_TILE(sums, shared)                                                             \
    EACH(i, M0) EACH(j, COLS / 4) {                                                           \
        const int row = row0 + ty + i * WM, col = col0 + 4 * (tx + j * WN);                   \
        if (j == 0 && (row >= m || col >= n)) return;                                         \
        if (col < n) OUTPUT_CELLS(sums[i][j], split, z, row, col)                             \
    }
#else
/* Through local memory, where teams add up. With N0 = 1, neighbours then store side by side.
 * The column multiplies first: PoCL 5 and 6 can miscompile x / d and x % d of the same x and d. */
#define ROUND_SIZE (ROWS_AT_ONCE * WM * TILE_N / N0)
#define OUTPUT_SIZE (SLICES * ROUND_SIZE * N0 / 4)
#define OUTPUT_TILE(sums, shared)                                                             \
    EACH(round, (M0 + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE) {                                     \
        const int first = round * ROWS_AT_ONCE;                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                                         \
        EACH(i, ROWS_AT_ONCE) EACH(j, COLS / 4) if (first + i < M0)                           \
            shared[((slice * ROWS_AT_ONCE + i) * WM + ty) * TILE_N4 + tx + j * WN] =          \
                sums[(first + i) % M0][j];                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                         \
        local const Floats *parts = (local const Floats *)shared;                             \
        EACH(l, (ROUND_SIZE + GROUP - 1) / GROUP) {                                           \
            const uint at = item + l * GROUP, in_tile = first * WM + at / (TILE_N / N0);      \
            const int row = row0 + in_tile, col = col0 + at * N0 % TILE_N;                    \
            if (at < ROUND_SIZE && in_tile < TILE_M && row < m && col < n) {                  \
                Floats total = parts[at];                                                     \
                EACH(s, SLICES - 1) total += parts[(s + 1) * ROUND_SIZE + at];                \
                OUTPUT_CELLS(total, split, z, row, col)                                       \
            }                                                                                 \
        }                                                                                     \
    }
#endif
