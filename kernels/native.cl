/* dst = act(alpha * lhs * rhs + beta * bias), both operands read in place.
 * Build   -DM0 (at most m) -DN0 -DK0, and the headers' options.
 * Layout  rhs is row-major, its rows padded to whole blocks.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial block is the first along m and the last along n.
 *         K's tail takes single steps. */
#include "multiply.h"

kernel void gemm_mm_native(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_last(x, N0, n);
    const int rhs_y = RHS_ROW(z, 0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0) {
        ROW(REAL, K0) a[M0];
        EACH(i, M0) a[i].v = LOAD_LHS(K0, LHS_ROW(z, rows.start + i) + p);
        EACH(q, K0) {
            const VECTOR(REAL, N0) b = LOAD_RHS(N0, rhs_y + p + q, cols.start);
            EACH(i, M0) add_scaled_row(&sums[i], a[i].s[q], b);
        }
    }
    if (!ALIGNED_K) for (; p < k; ++p) {
        const VECTOR(REAL, N0) b = LOAD_RHS(N0, rhs_y + p, cols.start);
        EACH(i, M0) add_scaled_row(&sums[i], LOAD_LHS(1, LHS_ROW(z, rows.start + i) + p), b);
    }
    FINISH_TILE(sums, z, rows, cols)
}
