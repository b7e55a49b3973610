/* dst = act(alpha * lhs * rhs + beta * bias), both operands packed and exactly one transposed.
 * Build   -DM0 -DN0 -DK0 -DV0 -DH0, the four layout flags of packed.h, and the headers' options.
 * Layout  packed.h; rhs may be an image.
 * Launch  at least (ceil(n / N0), ceil(m / M0), batches).
 * Edges   packing pads with zeros, so K has no tail; the partial blocks are the last. */
#include "multiply.h"
#include "packed.h"

#define A(i, q) a[i].s[q]
#define COLUMN(j) LOAD_RHS_ALONG_K(rhs_y, rhs_x + RHS_AT(0, j))

kernel void gemm_mm_reshaped(OPERAND_PARAMS, EPILOGUE_PARAMS) {
    const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (OUTSIDE_GRID(x, y, z)) return;
    const int rhs_y = RHS_ROW(z, x / H0);
    int rhs_x = RHS_AT(x % H0, 0);
    lhs += PACKED_LHS_ROW(z, y) + LHS_AT(y % V0, 0);

    Sums sums[M0];
    EACH(i, M0) sums[i].v = 0;

    for (int p = 0; p < k; p += K0, lhs += LHS_STEP, rhs_x += RHS_STEP) {
#if LHS_TRANSPOSE
        EACH(q, K0) {
            const ROW(REAL, M0) a = {LOAD_LHS(M0, LHS_AT(0, q))};
            const VECTOR(REAL, N0) b = LOAD_RHS(N0, rhs_y, rhs_x + RHS_AT(0, q));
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
