/* dst = act(alpha * lhs * rhs + beta * bias), both operands read in place.
 * Build   -DM0 (at most m) -DN0 -DK0, and the headers' options.
 * Layout  rhs is row-major, its rows padded to whole blocks.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial block is the first along m and the last along n.
 *         K's tail takes single steps. */
#define OWN_COLUMN (get_global_id(0) * N0 & UINT_MAX) /* 32 bits, as in ACL */
#include "multiply.h"
#include "cursors.h"

kernel void gemm_mm_native(OPERAND_PARAMS, EPILOGUE_PARAMS, STRIDE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_last(x, N0, n);
    START_LHS(z, rows.start)
    START_RHS(RHS_ROW(z, 0), cols.start)

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0, lhs_at += CURSOR(K0), rhs_at += K0 * RHS_STRIDE) {
        ROW(REAL, K0) a[M0];
        VECTOR(REAL, N0) b[K0];
        EACH(i, M0) a[i].v = LOAD_LHS_ROW(K0, z, rows.start, i);
        EACH(q, K0) b[q] = LOAD_RHS_PAST(N0, q * RHS_STRIDE);
        EACH(q, K0) EACH(i, M0) add_scaled_row(&sums[i], a[i].s[q], b[q]);
    }
    if (!ALIGNED_K) for (; p < k; ++p, lhs_at += CURSOR(1), rhs_at += RHS_STRIDE) {
        REAL a[M0];
        EACH(i, M0) a[i] = LOAD_LHS_ROW(1, z, rows.start, i);
        const VECTOR(REAL, N0) b = LOAD_RHS_PAST(N0, 0);
        EACH(i, M0) add_scaled_row(&sums[i], a[i], b);
    }
    FINISH_TILE(sums, z, rows, cols)
}
