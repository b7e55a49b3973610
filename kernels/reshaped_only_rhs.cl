/* dst = act(alpha * lhs * rhs + beta * bias), with rhs packed by reshape_rhs.
 * Build   -DM0 (at most m) -DN0 -DK0 -DH0 -DRHS_INTERLEAVE -DRHS_TRANSPOSE,
 *         and the headers' options.
 * Layout  packed.h; rhs may be an image.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   the partial block is the first along m and the last along n.
 *         K's tail takes single steps. A transposed image has no single elements, so there the
 *         tail takes one more whole step. */
#include "multiply.h"
#include "cursors.h"
#include "packed.h"

#define A(i, q) a[i].s[q]
#define COLUMN(j) LOAD_COLUMN_PAST(RHS_STEPS(RHS_AT(0, j)))
#if RHS_TRANSPOSE
#define MULTIPLY_STEP ADD_DOT_PRODUCTS(K0, COLUMN)
#else
#define MULTIPLY_STEP                                                          \
    EACH(q, K0) {                                                              \
        const VECTOR(REAL, N0) b = LOAD_RHS_PAST(N0, RHS_STEPS(RHS_AT(0, q))); \
        EACH(i, M0) add_scaled_row(&sums[i], A(i, q), b);                      \
    }
#endif

kernel void gemm_mm_reshaped_only_rhs(OPERAND_PARAMS, EPILOGUE_PARAMS, STRIDE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const Span rows = span_first(y, M0, m), cols = span_last(x, N0, n);
    START_LHS(z, rows.start)
    START_RHS(RHS_ROW(z, STRIP_ROW(x)), RHS_AT(STRIP(x), 0))

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    int p = 0;
    for (; p <= k - K0; p += K0, lhs_at += CURSOR(K0), rhs_at += RHS_STEPS(RHS_STEP)) {
        ROW(REAL, K0) a[M0];
        EACH(i, M0) a[i].v = LOAD_LHS_ROW(K0, z, rows.start, i);
        MULTIPLY_STEP
    }
#if RHS_TRANSPOSE && RHS_IMAGE
    if (!ALIGNED_K && p < k) {
        ROW(REAL, K0) a[M0];
        EACH(q, K0) EACH(i, M0) {
            const REAL element = LOAD_LHS(1, LHS_ROW(z, rows.start + i) + min(p + q, k - 1));
            a[i].s[q] = p + q < k ? element : 0;
        }
        MULTIPLY_STEP
    }
#else
    const int rhs_single_step = RHS_TRANSPOSE ? 1 : RHS_AT(0, 1);
    if (!ALIGNED_K) for (; p < k; ++p, lhs_at += CURSOR(1), rhs_at += RHS_STEPS(rhs_single_step)) {
        REAL a[M0];
        RowN b;
        EACH(i, M0) a[i] = LOAD_LHS_ROW(1, z, rows.start, i);
#if RHS_TRANSPOSE
        EACH(j, N0) b.s[j] = LOAD_RHS_PAST(1, RHS_STEPS(RHS_AT(0, j)));
#else
        b.v = LOAD_RHS_PAST(N0, 0);
#endif
        EACH(i, M0) add_scaled_row(&sums[i], a[i], b.v);
    }
#endif
    FINISH_TILE(sums, z, rows, cols)
}
