/* dst = act(alpha * lhs * rhs + beta * bias) for CPUs: a microkernel of M0 rows by VECTORS
 * machine vectors of N0, over panels of rhs that lab_pack has made contiguous.
 * One work-item takes one panel and a run of row tiles. It goes through K in blocks, so that a
 * block of the panel stays in the cache while every tile of the run passes over it.
 * Build   -DM0 (at most m) -DN0 -DVECTORS -DRUN (the most tiles in a run); -DFEW_ROWS: there
 *         is one tile of several rows; and the options of lab_output.h.
 * Layout  packed, rhs[p][j] is at (j / PANEL * k + p) * PANEL + j % PANEL, zero for j >= n.
 * Launch  exactly (panels * runs, 1, batches), in groups of one.
 * Edges   the last tile moves back along m; stores are guarded along n. */
#include "lab_output.h"
#include "prefetch.h"

/* Where a loop is already unrolled, clang would print a warning in the user's terminal. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define PANEL (N0 * VECTORS)
#define LINE (LINE_BYTES / (int)sizeof(T))

kernel void lab_panels(OPERAND_PARAMS, EPILOGUE_PARAMS, int runs, int block_depth,
                       int panels_first) {
    const int panels = (n + PANEL - 1) / PANEL, tiles = (m + M0 - 1) / M0;
    const int id = get_global_id(0), z = get_global_id(2);
    const int panel = panels_first ? id % panels : id / runs, col = panel * PANEL;
    const int run = panels_first ? id / panels : id % runs;
    const int first = (long)run * tiles / runs, count = (long)(run + 1) * tiles / runs - first;
    rhs += (RHS_BATCH(z) * panels + panel) * k * PANEL;

    Floats kept[RUN][M0][VECTORS];
    for (int start = 0; start < k; start += block_depth) {
        const int depth = min(block_depth, k - start);
        /* While the tiles use this block, each fetches its share of the next into the cache.
         * A single tile reads in order: the hardware keeps up with one row, but not with a few. */
        const int share = (depth * PANEL / LINE + count - 1) / count;
        const int spread = min((share * LINE_BYTES + depth - 1) / depth, LINE_BYTES);
        const int stride = count > 1 ? spread : 0;
        global const char *ahead = (global const char *)(rhs + (start + depth) * PANEL);

        for (int t = 0; t < count; ++t) {
            const int row = min((first + t) * M0, m - M0);
            Floats sums[M0][VECTORS];
            global const T *a[M0];
            EACH(i, M0) a[i] = lhs + LHS_ROW(z, row + i) + start;
            EACH(i, M0) EACH(j, VECTORS) sums[i][j] = 0;
            if (start) EACH(i, M0) EACH(j, VECTORS) sums[i][j] = kept[t][i][j];

            global const T *b = rhs + start * PANEL;
            _Pragma("unroll 2")
            for (int p = 0; p < depth; ++p, b += PANEL, ahead += stride) {
                Floats step[VECTORS];
                if (FEW_ROWS) EACH(j, VECTORS) PREFETCH(b + j * N0 + PAGE_BYTES / sizeof(T));
                else PREFETCH(ahead);
                EACH(j, VECTORS) step[j] = LOAD_ALIGNED(N0, b + j * N0);
                EACH(i, M0) {
                    const Floats scale = (float)LOAD(1, a[i] + p);
                    EACH(j, VECTORS) sums[i][j] = fma(scale, step[j], sums[i][j]);
                }
            }

            const bool last = start + depth == k;
            if (last && col + PANEL <= n) {
                EACH(i, M0) EACH(j, VECTORS)
                    FINISH_CELLS(sums[i][j], z, row + i, col + j * N0, true)
                continue;
            }
            EACH(i, M0) EACH(j, VECTORS) kept[t][i][j] = sums[i][j];
            if (last) {
                _Pragma("nounroll") for (int i = 0; i < M0; ++i)
                    _Pragma("nounroll") for (int j = 0; col + j * N0 < n; ++j)
                        FINISH_CELLS(kept[t][i][j], z, row + i, col + j * N0, false)
            }
        }
    }
}
