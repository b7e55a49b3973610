/* dst = act(alpha * lhs * rhs + beta * bias), both operands packed and exactly one transposed.
 * Build   -DM0 -DN0 -DK0 -DV0 -DH0, the four layout flags of packed.h, and the headers' options.
 * Layout  packed.h; rhs may be an image.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   packing pads with zeros, so K has no tail; the partial blocks are the last. */
#include "multiply.h"
#include "cursors.h"
#include "packed.h"

#define A(i, q) a[i].s[q]
#define COLUMN(j) LOAD_COLUMN_PAST(RHS_STEPS(RHS_AT(0, j)))

kernel void gemm_mm_reshaped(OPERAND_PARAMS, EPILOGUE_PARAMS, STRIDE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
#if RHS_IMAGE
    START_RHS(RHS_ROW(z, STRIP_ROW(x)), RHS_AT(STRIP(x), 0))
#define RHS_WALKER rhs_at
#else
    /* In this kernel ACL moves the pointers themselves. */
    START_RHS(0, 0)
    rhs += RHS_ROW(z, STRIP_ROW(x)) * rhs_pitch + RHS_AT(STRIP(x), 0);
#define RHS_WALKER rhs
#endif
    lhs += PACKED_LHS_ROW(z, y) + LHS_AT(y % V0, 0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += K0, lhs += LHS_STEP, RHS_WALKER += RHS_STEP) {
#if LHS_TRANSPOSE
        EACH(q, K0) {
            const ROW(REAL, M0) a = {LOAD_LHS(M0, LHS_AT(0, q))};
            const VECTOR(REAL, N0) b = LOAD_RHS_PAST(N0, RHS_STEPS(RHS_AT(0, q)));
            EACH(i, M0) add_scaled_row(&sums[i], a.s[i], b);
        }
#else
        ROW(REAL, K0) a[M0];
        EACH(i, M0) a[i].v = LOAD_LHS(K0, LHS_AT(0, i));
        ADD_DOT_PRODUCTS(K0, COLUMN)
#endif
    }
    const Span rows = span_last(y, M0, m), cols = span_last(x, N0, n);
    FINISH_TILE(sums, z, rows, cols)
}
