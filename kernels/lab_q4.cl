/* dst = act(alpha * lhs * weights + beta * bias), where a weight is (4 bits - zero point) * scale.
 * A work-item makes M0 rows of VECTORS vectors of N0 sums, over its share of K. It turns each
 * weight into a float in a register, once for all its rows.
 * Build   -DM0 (at most m) -DN0 -DVECTORS; -DK0, the steps of K in one pass;
 *         -DMANTISSA, the way to make floats, and -DSCALE_LATE; both are explained below;
 *         -DCHAINS, how many parts of a sum grow side by side, 1 unless SCALE_LATE;
 *         -DLOAD_EARLY: load the weights of each pass during the one before;
 *         -DALIGNED_K: read lhs in aligned fours; -DRAGGED_K: k is no multiple of K0;
 *         and the options of lab_q4_layout.h, lab_slices.h, lab_output.h and load_once.h.
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1).
 * Edges   the last tile moves back along m; K's tail takes single steps; stores are guarded. */
#include "lab_q4_layout.h"
#include "lab_slices.h"
#include "load_once.h"
#include "prefetch.h"

typedef VECTOR(uint, N0) Words;
typedef VECTOR(ZERO, N0) Zeros;
#define AS_FLOATS PASTE(as_, VECTOR(float, N0))
#define PANEL_VECTORS (PANEL / N0)
#define PASS_WORDS ((K0 + WORD_STEPS - 1) / WORD_STEPS)
/* The steps of K in a page of words. A CPU does not prefetch into the next page by itself. */
#define AHEAD ((PAGE_BYTES / (PANEL * BLOCK / 2) + 1) * BLOCK)

#if MANTISSA
/* Four bits within the mantissa of the right power of two add their value to it, so one logical
 * operation and one exact subtraction make a float. NVIDIA converts integers slowly. */
INLINE Floats weight(Words word, int step, Floats scale, Floats zero, uint k) {
    /* k adds nothing, but keeps the power in a register: an instruction holds only one constant. */
    const uint shift = step % 4 * 4, power = ((127 + 23 - shift) << 23) + (k >> 31);
    const Words bits = (word >> step / 4 * 16 & 15u << shift) | power;
    const Floats level = AS_FLOATS(bits) - (zero + as_float(power));
    return SCALE_LATE ? level : level * scale;
}
#else
/* A Mali converts any byte of a register in one instruction, so there this takes fewer. */
INLINE Floats weight(Words word, int step, Floats scale, Floats zero, uint k) {
    const Words bytes = word >> step % 2 * 4 & 0x0F0F0F0Fu;
    return fma(CONVERT(float, N0, bytes >> step / 2 * 8 & 255u), scale, -zero * scale);
}
#endif

#define WORD_AT(p, w, j) \
    AT(words, first_word + (uint)(p) / WORD_STEPS * PANEL_VECTORS)[(w) * PANEL_VECTORS + (j) * WN]
#define SCALE_AT(from, p, j) AT(from, first_scale + (uint)(p) / BLOCK * PANEL_VECTORS)[(j) * WN]
#define LHS_AT(i, p) AT(lhs, first_row + (p) + (i) * k)

/* The weights that one pass multiplies by, as they are held. */
typedef struct {
    Words words[PASS_WORDS][VECTORS];
    Floats scales[VECTORS];
    Zeros zeros[VECTORS];
} Pass;

#define LOAD_PASS(pass, p)                                                \
    EACH(j, VECTORS) {                                                    \
        EACH(w, PASS_WORDS) {                                             \
            pass.words[w][j] = LOAD_ONCE(&WORD_AT(p, w, j));              \
            PREFETCH(&WORD_AT((p) + AHEAD, w, j));                        \
        }                                                                 \
        if (K0 < WORD_STEPS) pass.words[0][j] >>= (uint)(p) % WORD_STEPS * 4; \
        pass.scales[j] = SCALE_AT(scales, p, j);                          \
        pass.zeros[j] = SCALE_AT(zeros, p, j);                            \
        PREFETCH(&SCALE_AT(scales, (p) + AHEAD, j));                      \
    }

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_q4(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS, global const Floats *restrict scales,
            global const Zeros *restrict zeros) {
    const uint item = get_local_id(0) % GROUP, slice = item / TEAM;
    const uint group = get_group_id(0), panels = (n + PANEL - 1u) / PANEL;
    PLACE_SPLIT
    const int panel = group % panels;
    const int own_row = (group / panels * WM + item % TEAM / WN) * M0;
    const int row = min(own_row, m - M0), col = panel * PANEL + item % WN * N0;
    if (SLICES == 1 && (own_row >= m || col >= n)) return;

    /* Offsets take half the registers that pointers would. */
    const int before = (RHS_BATCH(z) * panels + panel) * ((k - 1) / BLOCK + 1) * PANEL_VECTORS;
    const int first_scale = before + item % WN, first_word = before * BLOCK_WORDS + item % WN;
    const int first_row = (z * m + row) * k;
    global const Words *words = (global const Words *)rhs;

    Floats sums[M0 * VECTORS];
    EACH(i, M0 * VECTORS) sums[i] = 0;
    int p = start + slice * K0;
    Pass next;
    if (LOAD_EARLY && p <= end - K0) LOAD_PASS(next, p)
    for (; p <= end - K0; p += SLICES * K0) {
        if (!LOAD_EARLY) LOAD_PASS(next, p)
        const Pass pass = next;
        if (LOAD_EARLY && p + SLICES * K0 <= end - K0) LOAD_PASS(next, p + SLICES * K0)

        /* With few rows it is cheaper to scale the sums of a pass than its weights. */
        Floats parts[CHAINS][M0 * VECTORS];
        EACH(c, CHAINS) EACH(i, M0 * VECTORS) parts[c][i] = SCALE_LATE ? 0 : sums[i];
        EACH(quad, K0 / 4) {
            Floats b[4][VECTORS];
            EACH(j, VECTORS) {
                const Floats zero = CONVERT(float, N0, pass.zeros[j]);
                EACH(q, 4) b[q][j] =
                    weight(pass.words[quad / 2][j], quad % 2 * 4 + q, pass.scales[j], zero, k);
            }
            EACH(i, M0) {
                global const float *from = LHS_AT(i, p) + 4 * quad;
                ROW(float, 4) a;
                if (ALIGNED_K) a.v = LOAD_ALIGNED(4, from);
                EACH(q, 4) EACH(j, VECTORS) {
                    Floats *part = &parts[q % CHAINS][i * VECTORS + j];
                    *part = fma((Floats)(ALIGNED_K ? a.s[q] : from[q]), b[q][j], *part);
                }
            }
        }
        EACH(c, CHAINS) EACH(i, M0 * VECTORS) sums[i] =
            SCALE_LATE ? fma(parts[c][i], pass.scales[i % VECTORS], sums[i]) : parts[c][i];
    }
    _Pragma("nounroll") for (; RAGGED_K && p < end; ++p) EACH(j, VECTORS) {
        const Floats level = CONVERT(float, N0, WORD_AT(p, 0, j) >> (uint)p % WORD_STEPS * 4 & 15u);
        const Floats zero = CONVERT(float, N0, SCALE_AT(zeros, p, j));
        const Floats b = (level - zero) * SCALE_AT(scales, p, j);
        EACH(i, M0) sums[i * VECTORS + j] += *LHS_AT(i, p) * b;
    }

    ADD_UP_SLICES(sums, M0 * VECTORS, item)
    if (slice == 0) EACH(i, M0) EACH(j, VECTORS) if (row + i >= own_row && col + j * WN * N0 < n)
        OUTPUT_CELLS(sums[i * VECTORS + j], split, z, row + i, col + j * WN * N0)
}
