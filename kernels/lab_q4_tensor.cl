/* lab_q4's product on NVIDIA's tensor cores. No operand is rounded: a weight less its zero point is
 * exact in bf16, and each float of lhs is cut into three bf16 parts. A work-item makes M0 rows of
 * 4 * VECTORS columns, and scales the sums of each block of K in float.
 * Build   -DM0, 2 or with WM=4 a multiple; -DN0=4 -DVECTORS; -DK0, in whole blocks;
 *         -DALIGNED_K: read lhs in aligned fours; and the options of the headers. For
 *         lab_slices.h, a team is the work-items that hold different sums.
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1).
 * Edges   loads are clamped along m and K, and lhs is zero past K; stores are guarded. */
#include "fours.h"
#include "lab_q4_layout.h"
#include "load_once.h"
#include "tensor_cores.h"

#define PANEL_VECTORS (PANEL / 4)
#define BLOCKS (K0 / BLOCK)
#define PARTS 3
/* A tensor core takes eight rows. Fewer are repeated, and each copy takes other parts. */
#define ROWS (2 * WM)
#define ROW_TILES (M0 / 2)
#define COPIES (8 / ROWS)
#define PASSES ((PARTS + COPIES - 1) / COPIES)
#define DEPTH (SLICES / COPIES * K0)
#define SUMS (M0 * VECTORS)

/* What a work-item holds of one block of K: eight steps of its columns and of its rows. */
typedef struct {
    uint4 words[VECTORS];
    float4 scales[VECTORS];
    uint zeros[VECTORS];
    float4 a[ROW_TILES][2];
} Held;

#define LOAD_BLOCK(held, p)                                                          \
    {                                                                                \
        const int at = (uint)min(p, end - 1) / BLOCK * PANEL_VECTORS;                \
        EACH(j, VECTORS) {                                                           \
            held.words[j] = LOAD_ONCE(words + at * BLOCK_WORDS + j * WN);            \
            held.scales[j] = (scales + at)[j * WN];                                  \
            held.zeros[j] = (zeros + at)[j * WN];                                    \
        }                                                                            \
        EACH(i, ROW_TILES) EACH(h, 2) {                                              \
            global const float *from = a_from[i] + (p) + 4 * h;                      \
            const int left = end - (p) - 8 * t - 4 * h;                              \
            held.a[i][h] = !ALIGNED_K ? load_some(from, left)                        \
                           : left > 0 ? LOAD_ALIGNED(4, from) : 0;                   \
        }                                                                            \
    }

/* The parts of two floats, as pairs, that this copy of their row takes in each pass. */
INLINE void cut(float low, float high, int copy, uint *taken) {
    EACH(pass, PASSES) taken[pass] = 0;
    EACH(part, PARTS) {
        if (part % COPIES == copy) taken[part / COPIES] = PAIR(low, high);
        low -= HIGH_HALF(as_uint(low)), high -= HIGH_HALF(as_uint(high));
    }
}

/* Steps `s` and `s + 4` of a word, less their zero point, divided by LEVEL_UNITS. The low byte of a
 * bf16 counts steps of 2^-133, so a mask makes a tiny number that a power of two scales exactly. */
#define LEVEL_UNITS 64
#define TWO_TO(power) ((127u + (power)) * 0x00800080u)
#define NEGATIVE 0x80008000u
INLINE uint levels(uint word, int s, uint zeros, int column) {
    const uint less = fma_pairs(BYTE_TWICE(zeros, column), TWO_TO(127) | NEGATIVE, 0);
    return fma_pairs(word >> s / 2 * 8 & 0x000F000Fu << s % 2 * 4, TWO_TO(127 - s % 2 * 4), less);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_q4_tensor(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS,
                   global const float4 *restrict scales, global const uint *restrict zeros) {
    MMA_MEMORY
    const uint item = get_local_id(0) % GROUP, group = get_group_id(0);
    const int slice = item / (4 * WN), x = item / 4 % WN, g = x % 8, t = item % 4;
    const uint panels = (n + PANEL - 1u) / PANEL;
    const int panel = group % panels, row0 = group / panels * M0 * WM;
    PLACE_SPLIT

    const int before = (RHS_BATCH(z) * panels + panel) * ((k - 1) / BLOCK + 1) * PANEL_VECTORS;
    global const uint4 *words = (global const uint4 *)rhs + before * BLOCK_WORDS;
    words += t * PANEL_VECTORS + x, scales += before + x, zeros += before + x;
    global const float *a_from[ROW_TILES];
    EACH(i, ROW_TILES) a_from[i] = lhs + (z * m + min(row0 + 8 * i + g % ROWS, m - 1)) * k + 8 * t;

    float4 sums[SUMS];
    EACH(i, SUMS) sums[i] = 0;
    /* Loads that end a turn of the loop stay in flight together, whatever the compiler moves. */
    Held held[BLOCKS];
    EACH(b, BLOCKS) LOAD_BLOCK(held[b], start + slice * K0 + b * BLOCK)
    _Pragma("nounroll") for (int p = start; p < end; p += DEPTH) EACH(b, BLOCKS) {
        uint rows[ROW_TILES][4][PASSES];
        EACH(i, ROW_TILES) EACH(q, 4)
            cut(LANE(held[b].a[i][0], q), LANE(held[b].a[i][1], q), g / ROWS, rows[i][q]);
        EACH(j, VECTORS) {
            uint columns[4][4];
            EACH(c, 4) EACH(q, 4)
                columns[c][q] = levels(LANE(held[b].words[j], c), q, held[b].zeros[j], c);
            EACH(i, ROW_TILES) {
                float4 two[2] = {(float4)0, (float4)0};
                /* The smallest parts come first, since a tensor core cuts its sums short. */
                EACH(pass, PASSES) EACH(h, 2) EACH(c, 2) {
                    const uint *left = columns[2 * c] + 2 * h, *right = columns[2 * c + 1] + 2 * h;
                    const int part = PASSES - 1 - pass;
                    two[c] = MMA((uint4)(left[0], right[0], left[1], right[1]),
                                 (uint2)(rows[i][2 * h][part], rows[i][2 * h + 1][part]), two[c]);
                }
                float4 *even = sums + 2 * i * VECTORS + j, *odd = even + VECTORS;
                *even = fma((float4)(two[0].even, two[1].even), held[b].scales[j], *even);
                *odd = fma((float4)(two[0].odd, two[1].odd), held[b].scales[j], *odd);
            }
        }
        LOAD_BLOCK(held[b], p + DEPTH + slice * K0 + b * BLOCK)
    }

    const uint adder = ((slice * COPIES + t / WM) * WN + x) * WM + t % WM;
    ADD_UP_SLICES(sums, SUMS, adder)
    if (adder < TEAM) EACH(i, M0) EACH(j, VECTORS) {
        const int row = row0 + i / 2 * 8 + 2 * t + i % 2, col = panel * PANEL + (x + j * WN) * 4;
        if (row < m && col < n)
            OUTPUT_CELLS(LEVEL_UNITS * sums[i * VECTORS + j], split, z, row, col)
    }
}
