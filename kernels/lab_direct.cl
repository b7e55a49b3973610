/* dst = act(alpha * lhs * rhs + beta * bias) straight from global memory, operands in place, for
 * thin or shallow products. A work-item makes M0 x N0 sums over its share of K.
 * With SLICES = 1 it uses no local memory: K is then split only over work-groups, if at all.
 * Build   -DM0 (at most m) -DN0 -DK0 -DWM -DWN; -DSLICES, a power of two: that many work-items
 *         take turns along K, K0 steps each, and add up through local memory;
 *         -DALIGNED_K: k is a multiple of K0; and the options of lab_output.h.
 * Launch  exactly (GROUP * tiles, splits, batches), in groups of (GROUP, 1, 1).
 * Edges   loads are clamped along m and n; K's tail takes single steps; stores are guarded. */
#include "lab_slices.h"

INLINE Floats load_columns(global const T *from, int available) {
    if (ALIGNED_N) return LOAD_ALIGNED(N0, from);
    if (available >= N0) return CONVERT(float, N0, LOAD(N0, from));
    ROW(float, N0) some;
    EACH(j, N0) some.s[j] = LOAD(1, from + min(j, available - 1));
    return some.v;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void lab_direct(OPERAND_PARAMS, EPILOGUE_PARAMS, SPLIT_PARAMS) {
    const uint item = get_local_id(0) % GROUP, slice = item / TEAM;
    const uint group = get_group_id(0), groups_n = (n + WN * N0 - 1u) / (WN * N0);
    PLACE_SPLIT
    const int y = group / groups_n * WM + item % TEAM / WN;
    const int own_col = (group % groups_n * WN + item % WN) * N0;
    const int row = y * M0, col = min(own_col, (n - 1) / N0 * N0);
    const bool inside = row < m && own_col < n;
    if (SLICES == 1 && !inside) return;

    global const T *a_from[M0];
    EACH(i, M0) a_from[i] = lhs + LHS_ROW(z, min(row + i, m - 1));
    rhs += RHS_ROW(z, 0) * n + col;

    Floats sums[M0];
    EACH(i, M0) sums[i] = 0;
    int p = start + slice * K0;
    for (; p <= end - K0; p += SLICES * K0) {
        ROW(float, K0) a[M0];
        Floats b[K0];
        EACH(q, K0) b[q] = load_columns(rhs + (p + q) * n, n - col);
        EACH(i, M0) a[i].v = ALIGNED_K ? LOAD_ALIGNED(K0, a_from[i] + p)
                                       : CONVERT(float, K0, LOAD(K0, a_from[i] + p));
        EACH(q, K0) EACH(i, M0) sums[i] = fma((Floats)a[i].s[q], b[q], sums[i]);
    }
    if (!ALIGNED_K) {
        for (; p < end; ++p) {
            const Floats b = load_columns(rhs + p * n, n - col);
            EACH(i, M0) sums[i] = fma((Floats)(float)LOAD(1, a_from[i] + p), b, sums[i]);
        }
    }

    ADD_UP_SLICES(sums, M0, item)
    if (slice == 0 && inside) EACH(i, M0) if (row + i < m)
        OUTPUT_CELLS(sums[i], split, z, row + i, col)
}
