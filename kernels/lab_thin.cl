/* dst = act(alpha * lhs * rhs + beta * bias) for a few rows, from rhs packed in panels.
 * A group reads its panel in order: its SLICES teams of WN work-items take turns along K, a step
 * each, and every work-item has K0 loads in flight.
 * Build   -DM0 (at most m) -DN0 -DK0 -DWM=1, and the options of lab_slices.h and lab_output.h.
 * Layout  rhs is (batches, panels, k rounded up to 4, PANEL).
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1).
 * Edges   loads are clamped along m and skipped past n and K; stores are guarded. */
#include "lab_slices.h"

#define PANEL (WN * N0)

#define LOAD_PASS(p)                                                                       \
    EACH(q, K0) b[q] = (p) + q * SLICES < last                                             \
                           ? LOAD_ALIGNED(N0, rhs + (p) * PANEL + q * SLICES * PANEL) : 0; \
    EACH(q, K0) EACH(i, M0)                                                                \
        a[q][i] = (p) + q * SLICES < last ? (float)LOAD(1, a_from[i] + (p) + q * SLICES) : 0;

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_thin(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    const uint item = get_local_id(0) % GROUP, slice = item / WN, group = get_group_id(0);
    PLACE_SPLIT
    /* The first loads wait for all this, so it reads few arguments and divides only if it must. */
    const int panels = (n + PANEL - 1u) / PANEL;
    const int y = m > M0 ? group / panels : 0, panel = group - y * panels;
    const int row = y * M0, col = panel * PANEL + item % WN * N0, last = col < n ? end : 0;

    global const T *a_from[M0];
    EACH(i, M0) a_from[i] = lhs + LHS_ROW(z, min(row + i, m - 1));
    rhs += (RHS_BATCH(z) * panels + panel) * ((k + 3u) / 4 * 4 * PANEL) + item % WN * N0;

    float a[K0][M0];
    Floats sums[M0], b[K0];
    EACH(i, M0) sums[i] = 0;
    int p = start + slice;
    /* Loads that end a turn of the loop stay in flight together, whatever the compiler moves. */
    LOAD_PASS(p)
    _Pragma("nounroll") while (true) {
        EACH(q, K0) EACH(i, M0) sums[i] = fma((Floats)a[q][i], b[q], sums[i]);
        if ((p += K0 * SLICES) >= last) break;
        LOAD_PASS(p)
    }

    ADD_UP_SLICES(sums, M0, item)
    if (slice == 0 && col < n) EACH(i, M0) if (row + i < m)
        OUTPUT_CELLS(sums[i], split, z, row + i, col)
}
